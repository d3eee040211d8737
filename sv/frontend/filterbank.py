"""Triangular filterbanks, laid out as HTK does."""

import numpy as np

from sv.arrays import FloatArray
from sv.errors import SettingError
from sv.frontend.settings import Filtered

SCALES = {
    "mel": (lambda hertz: 1127 * np.log1p(hertz / 700), lambda mel: 700 * np.expm1(mel / 1127)),
    "bark": (lambda hertz: 6 * np.arcsinh(hertz / 600), lambda bark: 600 * np.sinh(bark / 6)),
}


def _warp(hertz: FloatArray, settings: Filtered) -> FloatArray:
    """Scale frequencies between two knees, and join those to the band's edges by straight lines."""
    scale = 1 / settings.vtln_warp
    knees = np.array([settings.vtln_low, settings.vtln_high]) * 2 / (1 + scale)
    before, after = ([settings.low_freq, *points, settings.high_freq] for points in (knees, scale * knees))
    if (np.diff(before) <= 0).any() or (np.diff(after) <= 0).any():
        raise SettingError("--vtln-low and --vtln-high must lie well inside the band.")
    return np.interp(hertz, before, after)


def filterbank(settings: Filtered, size: int) -> tuple[FloatArray, FloatArray]:
    """Return the weights (filters, size/2 + 1) on the bins of a power spectrum, and the centres in Hz."""
    to_scale, to_hertz = SCALES[settings.scale]
    points = np.linspace(to_scale(settings.low_freq), to_scale(settings.high_freq), settings.filters + 2)
    if settings.vtln_warp != 1:
        points = to_scale(_warp(to_hertz(points), settings))
    width = settings.sample_rate / size
    bins = np.arange(size // 2 + 1)
    place = to_scale(bins * width)
    rising = (place - points[:-2, None]) / np.diff(points)[:-1, None]
    falling = (points[2:, None] - place) / np.diff(points)[1:, None]
    last = min(int(settings.high_freq / width - 0.5), size // 2 - 1)
    weights = np.maximum(0, np.minimum(rising, falling)) * (
        (bins >= int(settings.low_freq / width + 1.5)) & (bins <= last)
    )
    if not weights.any(axis=1).all():
        raise SettingError(
            "some filters are narrower than a bin of the spectrum. Use fewer --filters or a longer --window."
        )
    return weights, to_hertz(points[1:-1])


def equal_loudness(hertz: FloatArray) -> FloatArray:
    """Return the ear's relative sensitivity (Hermansky, 1990)."""
    square = hertz**2
    return (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
