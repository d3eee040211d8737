"""Energy-based speech detection that silence around the speech cannot move."""

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.errors import DataError

# Frames quieter than this mean square, in steps of 16-bit audio, are rounding noise.
QUIETEST = 1.0
# So many of the loudest frames may be clicks, and do not set the level.
CLICKS = 20


def sounding(samples: FloatArray, window: int, shift: int) -> tuple[int, int]:
    """Return the span of samples without digital silence at its ends. It starts on a frame boundary."""
    if len(samples) < window:
        raise DataError(f"it is shorter than one window ({len(samples)} of {window} samples)")
    if samples[0] and samples[-1]:
        return 0, len(samples)
    heard = samples != 0
    start, end = -(-int(heard.argmax()) // shift) * shift, len(samples) - int(heard[::-1].argmax())
    if not heard.any() or end - start < window:
        raise DataError("it holds no speech, only digital silence")
    return start, end


def detect(power: FloatArray, decibels: float) -> BoolArray:
    """Mark the frames within `decibels` of the 95th percentile of the marked frames' power.

    The level is found from the top down, so frames below the threshold, however many, have no say in it.
    """
    ordered = np.sort(power)
    if ordered[-1] < QUIETEST:
        raise DataError("it holds no speech: every frame is silent")
    level, start = ordered[-min(CLICKS, len(ordered))], len(ordered)
    while True:
        threshold = max(level * 10 ** (-decibels / 10), QUIETEST)
        lowest = int(np.searchsorted(ordered, threshold))
        if lowest >= start:
            return power >= ordered[start]
        start = lowest
        level = ordered[start + int(0.95 * (len(ordered) - 1 - start))]
