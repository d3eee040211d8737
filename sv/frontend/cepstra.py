"""PLP, MFCC and LPCC features of a signal."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, IntArray, single
from sv.digests import digest
from sv.errors import DataError, SettingError
from sv.frontend import speech
from sv.frontend.filterbank import equal_loudness, filterbank
from sv.frontend.settings import Cepstra, Filtered, Lpcc, Plp, Speech
from sv.records import Record

_spectra = compiled.load("sv.frontend._spectra")
RASTA_POLE = 0.98


class Extracted(NamedTuple):
    """An utterance's frames (frames, dim), and the place of each among all the frames of its audio."""

    frames: FloatArray
    frame_index: IntArray | None


class Extractor(Record, tag="extractor"):
    """Turns samples, at the configured rate and 16-bit scale, into features."""

    cepstra: Cepstra
    speech: Speech

    @property
    def sample_rate(self) -> int:
        return self.cepstra.sample_rate

    @property
    def highest_frequency(self) -> float:
        return self.cepstra.high_freq

    @property
    def frame_shift(self) -> float:
        return self._samples(self.cepstra.shift) / self.sample_rate

    def signature(self) -> str:
        """Name the feature space. Speech detection picks frames, but does not change what a frame means."""
        return digest(self.cepstra)

    def _samples(self, milliseconds: float) -> int:
        return round(milliseconds * self.sample_rate / 1000)

    @cached_property
    def _plan(self) -> tuple[Any, FloatArray]:
        """Return the analyser, and the matrix that takes its compressed outputs to cepstra or autocorrelations."""
        settings = self.cepstra
        window = self._samples(settings.window)
        matrix: FloatArray
        if isinstance(settings, Lpcc):
            bank, matrix = _autocorrelation_bank(settings, window), np.zeros(0)
        else:
            assert isinstance(settings, Filtered)
            bank, centres = filterbank(settings, 1 << (window - 1).bit_length())
            matrix = _plp_matrix(settings, centres) if isinstance(settings, Plp) else _cosine_matrix(settings)
        shift = self._samples(settings.shift)
        analyser = _spectra.Analyser(np.hamming(window), shift, settings.preemphasis, settings.remove_dc, bank)
        return analyser, single(matrix)

    @cached_property
    def _lifter(self) -> FloatArray:
        orders, length = np.arange(1, self.cepstra.cepstra + 1)[:, None], self.cepstra.lifter
        return single(1 + length / 2 * np.sin(np.pi * orders / (length or 1)))

    def _statics(self, outputs: FloatArray, count: int) -> FloatArray:
        """Return the cepstra and then C0, as (cepstra + 1, padded frames)."""
        settings, matrix = self.cepstra, self._plan[1]
        if isinstance(settings, Lpcc):
            # A floor of white noise keeps the prediction of silence, tones and narrow bands well posed.
            outputs[0] = outputs[0] * np.float32(1 + 1e-5) + 1
            return _spectra.predict(outputs, settings.cepstra)
        assert isinstance(settings, Filtered)
        power = settings.compression if isinstance(settings, Plp) else 0
        _spectra.compress(outputs, 0 if settings.rasta else power)
        if settings.rasta:
            outputs = _rasta(outputs, count)
            outputs = np.exp(np.float32(power) * outputs) if power else outputs
        return _spectra.predict(matrix @ outputs, settings.cepstra) if power else matrix @ outputs

    def __call__(self, samples: FloatArray) -> Extracted:
        settings = self.cepstra
        window, shift = self._samples(settings.window), self._samples(settings.shift)
        start, end = speech.sounding(samples, window, shift) if self.speech.vad else (0, len(samples))
        if end < window:
            raise DataError(f"it is shorter than one window ({end} of {window} samples)")
        outputs, energy, variation = self._plan[0].analyse(samples[start:end])
        count, order = len(energy), settings.cepstra
        statics = self._statics(outputs, count)[:, :count]
        statics[:order] *= self._lifter
        if settings.energy == "log":
            statics[order] = np.log(np.maximum(energy, 1))

        width = order + (settings.energy != "none")
        values = np.empty((count, width * (settings.deltas + 1)), np.float32)
        values[:, :width] = statics[:width].T
        for first in range(0, width * settings.deltas, width):
            source, target = values[:, first : first + width], values[:, first + width : first + 2 * width]
            _spectra.deltas(source, target, settings.delta_window)
        if width > order and not settings.static_energy:
            # Moving the cepstra over the energy is cheaper than closing the gap from the other side.
            values[:, 1:width] = statics[:order].T
            values = values[:, 1:]
        kept = (
            np.flatnonzero(speech.detect(variation / window, self.speech.vad_range))
            if self.speech.vad
            else np.arange(count)
        )
        return Extracted(values[kept], (kept + start // shift).astype(np.int32))


def _cosine_matrix(settings: Filtered) -> FloatArray:
    orders = np.array([*range(1, settings.cepstra + 1), 0])
    return np.sqrt(2 / settings.filters) * np.cos(
        np.pi * np.outer(orders, np.arange(settings.filters) + 0.5) / settings.filters
    )


def _plp_matrix(settings: Plp, centres: FloatArray) -> FloatArray:
    """Weight by loudness, repeat the first and last filter, and take the inverse cosine transform."""
    span = settings.filters + 1
    cosines = np.cos(np.pi * np.outer(np.arange(settings.lp_order + 1), np.arange(span + 1)) / span) / span
    matrix = cosines[:, 1:-1].copy()
    matrix[:, 0] += cosines[:, 0] / 2
    matrix[:, -1] += cosines[:, -1] / 2
    return matrix * equal_loudness(centres) ** settings.compression


def _autocorrelation_bank(settings: Lpcc, window: int) -> FloatArray:
    """Return the autocorrelation of the band alone, stretched to fill the spectrum (Makhoul, 1975)."""
    if settings.lp_order >= window:
        raise SettingError(f"--lp-order ({settings.lp_order}) must be less than the window's {window} samples.")
    # Long enough that no lag wraps around, so the full band gives the frame's exact autocorrelation.
    size = 1 << (window + settings.lp_order - 1).bit_length()
    first, last = (round(edge * size / settings.sample_rate) for edge in (settings.low_freq, settings.high_freq))
    if last - first <= settings.lp_order:
        raise SettingError("the band is too narrow for this --lp-order. Widen it, or lengthen --window.")
    bank = np.zeros((settings.lp_order + 1, size // 2 + 1))
    bank[:, first : last + 1] = np.cos(
        np.outer(np.arange(settings.lp_order + 1), np.linspace(0, np.pi, last - first + 1))
    )
    bank[:, [first, last]] /= 2
    return bank * 2 / size


def _rasta(logs: FloatArray, count: int) -> FloatArray:
    """Filter by 0.1 (2z² + z - z⁻¹ - 2z⁻²) / (1 - 0.98 z⁻¹) (Hermansky and Morgan, 1994)."""
    # The signal is taken to rest at its mean outside the utterance, so there is no transient to wait out.
    centred = logs[:, :count] - logs[:, :count].mean(axis=1, keepdims=True)
    padded = np.pad(centred, ((0, 0), (4, 2 + logs.shape[1] - count)))
    slopes = np.float32(0.1) * (2 * (padded[:, 4:] - padded[:, :-4]) + padded[:, 3:-1] - padded[:, 1:-3])
    _spectra.leak(slopes, RASTA_POLE)
    return single(slopes[:, 2:])
