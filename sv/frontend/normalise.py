"""Normalising an utterance's frames by its own statistics."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, single
from sv.frontend.settings import Warping
from sv.records import Settings, setting

_warp = compiled.load("sv.frontend._warp")


@lru_cache(maxsize=512)
def _deviates(size: int) -> FloatArray:
    quantile = NormalDist().inv_cdf
    lower = [0.0, *(quantile(place / (2 * size)) for place in range(1, size))]
    return single([*lower, 0.0, *(-each for each in reversed(lower))])


class Warp(Warping, tag="warp"):
    """Feature warping (Pelecanos and Sridharan, 2001): rank r of N becomes the normal deviate of (r - ½) / N."""

    def __call__(self, frames: FloatArray) -> FloatArray:
        return _warp.warp(single(frames), _deviates(min(self.window, len(frames))))


class Standardise(Settings, tag="standardise"):
    """Cepstral mean and variance normalisation, over the utterance or a sliding window."""

    variance: bool = setting(True, "Normalise the variance as well as the mean.")
    window: int = setting(0, "Frames in a sliding window; 0 for the whole utterance.", least=0)

    def __call__(self, frames: FloatArray) -> FloatArray:
        centred = frames - frames.mean(axis=0, dtype=np.float64)
        if 0 < self.window < len(frames):
            starts = np.clip(np.arange(len(frames)) - self.window // 2, 0, len(frames) - self.window)

            def average(values: FloatArray) -> FloatArray:
                sums = np.concatenate([np.zeros((1, values.shape[1])), np.cumsum(values, axis=0)])
                return (sums[starts + self.window] - sums[starts]) / self.window

            mean = average(centred)
            variances = average(centred**2) - mean**2
            centred -= mean
        else:
            variances = np.einsum("td,td->d", centred, centred) / len(frames)
        if self.variance:
            centred /= np.sqrt(np.maximum(variances, 1e-12))
        return single(centred)
