"""Recordings, and the stored chains of front end and adaptation that turn them into what a system reads."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from sv.arrays import FloatArray
from sv.corpus.audio import RATES, Audio, read_audio, to_sixteen_bit_scale
from sv.digests import digest
from sv.errors import DataError, SettingError
from sv.frontend.cepstra import Extractor
from sv.frontend.extract import signal_of
from sv.frontend.rewrite import share
from sv.frontend.settings import Reading
from sv.records import Record

# A file, or samples (frames, or frames × channels) with their rate. Floating-point samples have full scale 1.
Sound = str | os.PathLike[str] | tuple[np.ndarray, int]
# Between its loud and its quiet tenths of a second, the power of speech changes by far more than this factor.
LEAST_SWING = 2.0


class BadRecording(DataError):
    """One recording cannot be used, though others may."""


class TooLittleSpeech(BadRecording):
    """A recording holds too little speech for a model or a verdict."""


class FrontEnd(Record, tag="front-end"):
    """An analysis of the signal, and the functions that are then applied to its frames."""

    analysis: Any
    steps: tuple[Any, ...]

    @cached_property
    def key(self) -> str:
        return digest(self)

    def seconds(self, rows: int, duration: float) -> float:
        """Return the speech behind some rows. Only cepstra come at a fixed rate; for the rest it is the duration."""
        return rows * self.analysis.frame_shift if isinstance(self.analysis, Extractor) else duration


class Recording:
    """Frames under each front end. `handset` and `session` are its labels in utt2channel and utt2session."""

    def __init__(
        self, name: str, known: Mapping[str, FloatArray], handset: str | None = None, session: str | None = None
    ) -> None:
        self.name, self.known, self.handset, self.session, self.duration = name, known, handset, session, 0.0

    def frames(self, frontend: FrontEnd) -> FloatArray:
        return self.known[frontend.key]

    def speech(self, frontend: FrontEnd) -> float:
        return frontend.seconds(len(self.frames(frontend)), self.duration)


def audio_of(sound: Sound) -> Audio:
    """Decode a file, or check and scale an array."""
    if not isinstance(sound, tuple):
        return read_audio(Path(sound))
    samples, rate = np.asarray(sound[0]), sound[1]
    if (
        samples.ndim not in (1, 2)
        or 0 in samples.shape[1:]
        or (samples.dtype.kind != "f" and samples.dtype != np.int16)
    ):
        raise DataError("samples must be floating point or int16, as (frames) or (frames, channels), with their rate")
    if not isinstance(rate, Real) or not RATES.start <= float(rate) < RATES.stop:
        raise DataError(f"their rate is {rate!r}, and must be from {RATES.start} to {RATES.stop - 1} Hz")
    samples = samples[:, None] if samples.ndim == 1 else samples
    if samples.shape[1] > max(len(samples), 8):
        raise DataError(f"the samples have the shape {samples.shape}; transpose them to (frames, channels)")
    return Audio(samples if samples.dtype == np.int16 else to_sixteen_bit_scale(samples), int(rate))


class Heard(Recording):
    """One or more sounds, analysed when a front end first asks. Several are normalised apart and then joined."""

    def __init__(self, sounds: Sequence[Sound], reading: Reading, handset: str | None = None) -> None:
        for sound in sounds:
            if not (len(sound) == 2 if isinstance(sound, tuple) else isinstance(sound, str | os.PathLike)):
                raise SettingError("a sound is a path or a tuple (samples, rate). Give several as separate arguments.")
        self._names = ["the samples" if isinstance(sound, tuple) else os.fspath(sound) for sound in sounds]
        self._frames: dict[str, FloatArray] = {}
        super().__init__(" + ".join(self._names), self._frames, handset)
        self._reading, self._audio = reading, []
        for name, sound in zip(self._names, sounds, strict=True):
            try:
                self._audio.append(audio_of(sound))
            except DataError as error:
                raise BadRecording(
                    f"{name}: {error}." + ("" if isinstance(sound, tuple) else " Give a whole audio file.")
                ) from None
        self.duration = sum(len(audio.samples) / audio.rate for audio in self._audio)

    def refuse_steady(self) -> None:
        """Refuse hiss, hum and tones. The speech detector goes by level and keeps them, and any two then match."""
        for name, (samples, rate) in zip(self._names, self._audio, strict=True):
            size = rate // 10
            windows = samples[: len(samples) // size * size].reshape(-1, size, samples.shape[1])
            power = windows.var(axis=1, dtype=np.float32).sum(axis=1)
            power = np.sort(power[power > 0])
            if len(power) >= 10 and power[-1 - len(power) // 20] < LEAST_SWING * power[len(power) // 20]:
                raise TooLittleSpeech(f"{name}: its level is steady, as that of noise is. Give a recording of speech.")

    def _analyse(self, name: str, audio: Audio, frontend: FrontEnd) -> FloatArray:
        try:
            signal = signal_of(audio, None, frontend.analysis, self._reading)
        except DataError as error:
            raise BadRecording(f"{name}: {error}.") from None
        try:
            frames = frontend.analysis(signal).frames
        except DataError as error:
            raise TooLittleSpeech(f"{name}: {error}. Give a recording of speech.") from None
        for step in frontend.steps:
            frames = step(frames)
        return frames

    def frames(self, frontend: FrontEnd) -> FloatArray:
        if frontend.key not in self._frames:
            pieces = [self._analyse(*each, frontend) for each in zip(self._names, self._audio, strict=True)]
            self._frames[frontend.key] = np.concatenate(pieces)
        return self._frames[frontend.key]


class Items(Record, tag="items"):
    """What a system reads of a recording: its frames, or the GMM or vector that `convert` makes of them."""

    frontend: FrontEnd
    convert: Any = None
    # Enrolment recordings are cut into each of these numbers of parts.
    parts: tuple[int, ...] = (1,)

    def _item(self, frames: FloatArray) -> Any:
        return frames if self.convert is None else self.convert(frames)

    def of_test(self, recording: Recording) -> Any:
        return self._item(recording.frames(self.frontend))

    def of_enrolment(self, recordings: Sequence[Recording]) -> list[Any]:
        return [
            self._item(frames[share(len(frames), part + 1, count)])
            for frames in (recording.frames(self.frontend) for recording in recordings)
            for count in self.parts
            for part in range(count)
        ]
