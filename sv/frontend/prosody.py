"""Duration, pitch and energy of pseudo-syllables (Dehak, Dumouchel and Kenny, 2007)."""

from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sv import compiled
from sv.arrays import BoolArray, FloatArray, IntArray, offsets_of, runs, single
from sv.digests import digest
from sv.errors import DataError, SettingError
from sv.frontend import speech
from sv.frontend.cepstra import Extracted
from sv.records import Settings, setting

_pitch = compiled.load("sv.frontend._pitch")
RATE, HOP = 8000, 80
# Mains hum would pass for a voice, so all below this many Hz goes. A lower voice keeps its period in its harmonics.
HUM = 150
# A multiple of the period fits about as well as the period, so a shorter one wins if it is this close.
OCTAVE_MARGIN = 0.1
# A minimum of the energy is a boundary if it is the lowest within this many frames on both sides.
REACH = 5
SHORTEST, LONGEST_PAUSE = 5, 100
COLUMNS = (
    *("duration", "pause"),
    *("pitch-mean", "pitch-min", "pitch-max", "pitch-range", "pitch-slope", "pitch-curvature", "pitch-rising"),
    *("energy-mean", "energy-range", "energy-slope", "energy-curvature", "aperiodicity"),
)


def _windows(values: FloatArray, reach: int) -> FloatArray:
    return sliding_window_view(np.pad(values, reach, "edge"), 2 * reach + 1)


def syllables(energy: FloatArray, voiced: BoolArray) -> tuple[IntArray, IntArray]:
    """Return the starts and lengths of the voiced stretches between minima of the energy, less the shortest."""
    near = _windows(energy, REACH)
    valley = (energy < near[:, :REACH].min(axis=1)) & (energy <= near[:, REACH:].min(axis=1))
    starts = np.flatnonzero(valley | np.diff(voiced, prepend=~voiced[0]))
    lengths = np.diff(starts, append=len(voiced))
    kept = voiced[starts] & (lengths >= SHORTEST)
    return starts[kept], lengths[kept]


def _contours(values: FloatArray, lengths: IntArray) -> dict[str, FloatArray]:
    """Describe runs of values. The slope and curvature are those of the best parabola over times from -1 to 1."""
    first = offsets_of(lengths)[:-1]
    time = 2 * runs(0 * lengths, lengths) / np.repeat(lengths - 1, lengths) - 1

    def mean(each: FloatArray) -> FloatArray:
        return np.add.reduceat(each, first, dtype=np.float64) / lengths

    bend = time**2 - np.repeat(mean(time**2), lengths)
    low, high = np.minimum.reduceat(values, first), np.maximum.reduceat(values, first)
    rising = (np.diff(values, prepend=0) > 0) & (time > -1)
    return {
        "mean": mean(values),
        "min": low,
        "max": high,
        "range": high - low,
        "slope": mean(values * time) / mean(time**2),
        "curvature": mean(values * bend) / mean(bend**2),
        "rising": mean(1.0 * rising) * lengths / (lengths - 1),
    }


class Syllables(Settings, tag="prosody-extractor"):
    """Turns samples at 8 kHz and 16-bit scale into a row of COLUMNS for each pseudo-syllable."""

    min_pitch: float = setting(60.0, "Lowest pitch, in Hz.", least=30)
    max_pitch: float = setting(400.0, "Highest pitch, in Hz.", most=1000)
    voicing: float = setting(0.35, "A frame is voiced if less than this share is aperiodic.", above=0, most=0.9)
    vad_range: float = setting(30.0, "Speech lies within this many dB of the 95th percentile of its energy.", above=0)

    sample_rate: ClassVar[int] = RATE
    frame_shift: ClassVar[float] = HOP / RATE

    def check(self) -> None:
        if self.min_pitch >= self.max_pitch:
            raise SettingError(f"--min-pitch ({self.min_pitch:g}) must be below --max-pitch ({self.max_pitch:g}).")

    @property
    def highest_frequency(self) -> float:
        return self.max_pitch

    def signature(self) -> str:
        return digest(self)

    def track(self, samples: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return the pitch in Hz, the aperiodicity and the power of each frame."""
        samples = _pitch.high_pass(single(samples), HUM / RATE)
        # A gentle low-pass, since the upper harmonics fall out of step as soon as the pitch moves.
        smooth = np.convolve(samples, single(np.hanning(9)[1:-1] / 4), "same")
        limits = int(RATE / self.max_pitch), int(np.ceil(RATE / self.min_pitch))
        periods, aperiodicity = _pitch.periods(smooth, HOP, *limits, OCTAVE_MARGIN)
        hops = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
        power = sliding_window_view(np.einsum("ij,ij->i", hops, hops) / HOP, _pitch.HOPS).mean(axis=1, dtype=np.float64)
        return np.median(_windows(RATE / periods, 2), axis=1), aperiodicity, power

    def __call__(self, samples: FloatArray) -> Extracted:
        start, end = speech.sounding(samples, _pitch.HOPS * HOP, HOP)
        pitch, aperiodicity, power = self.track(samples[start:end])
        voiced = speech.detect(power, self.vad_range) & (np.median(_windows(aperiodicity, 1), axis=1) < self.voicing)
        energy = 10 * np.log10(np.maximum(power, speech.QUIETEST))
        starts, lengths = syllables(energy, voiced)
        if not len(starts):
            raise DataError("it holds no voiced syllable")
        inside = runs(starts, lengths)
        pauses = np.append(starts[1:] - (starts + lengths)[:-1], LONGEST_PAUSE)
        found = {"duration": lengths * self.frame_shift, "pause": np.minimum(pauses, LONGEST_PAUSE) * self.frame_shift}
        found["aperiodicity"] = _contours(aperiodicity[inside], lengths)["mean"]
        # The level of a recording says nothing of its speaker.
        for name, values in (("pitch", np.log(pitch[inside])), ("energy", energy[inside] - energy[inside].mean())):
            found |= {f"{name}-{key}": each for key, each in _contours(values, lengths).items()}
        return Extracted(
            single(np.transpose([found[name] for name in COLUMNS])), (starts + start // HOP).astype(np.int32)
        )
