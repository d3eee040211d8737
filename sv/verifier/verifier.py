"""Enrolling and verifying speakers with a packed system."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sv.errors import DataError, SettingError
from sv.frontend.settings import Reading
from sv.records import Record
from sv.scoring.costs import Costs
from sv.verifier import store
from sv.verifier.calibration import Calibration
from sv.verifier.recordings import FrontEnd, Heard, Sound, TooLittleSpeech
from sv.verifier.systems import Person, System

LEAST_SPEECH = 1.0
LONGEST_NAME = 200


class Packed(Record, tag="packed-system"):
    """`meter` is the front end that measures speech, and `aliases` maps names as typed to the task's speaker ids."""

    name: str
    system: System
    meter: FrontEnd
    calibration: Calibration
    aliases: dict[str, str]


class Speaker(Record, tag="enrolled-speaker"):
    model: Any
    seconds: float
    recordings: int
    gender: str | None = None


class Verdict(NamedTuple):
    """`llr` is the natural logarithm of the likelihood ratio, and `score` is the system's, before calibration."""

    speaker: str | None
    audio: str
    llr: float
    accept: bool
    threshold: float
    score: float
    speech_seconds: float
    warnings: list[str]


def _name(name: str) -> str:
    if not name.strip() or len(name) > LONGEST_NAME or any(unicodedata.category(each) in ("Cc", "Cs") for each in name):
        raise SettingError(f"{name[:50]!r} is no name. Give 1 to {LONGEST_NAME} printable characters.")
    # The same letter has two encodings, and file names on macOS use the other.
    return unicodedata.normalize("NFC", name.strip())


class Verifier:
    """A file from `sv verifier pack`. A sound is a path, or a pair of samples and their rate.

    `channel` picks from audio that has several, and `costs` sets the decision's threshold.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        costs: Costs | None = None,
        channel: int | str | None = None,
        allow_upsampling: bool = False,
    ) -> None:
        self._store = store.Store(Path(path))
        self._background = self._store.background
        self._speakers: dict[str, Speaker] = {}
        self._reading = Reading(channel=None if channel is None else str(channel), allow_upsampling=allow_upsampling)
        self.packed, self.costs = self._store.load("system", Packed), costs or Costs()

    @property
    def speakers(self) -> list[str]:
        return list(self._store.places)

    def speaker(self, name: str) -> Speaker:
        if (name := _name(name)) not in self._speakers:
            self._speakers[name] = self._store.speaker(name, Speaker)
        return self._speakers[name]

    def _hear(self, sounds: Sequence[Sound], handset: str | None = None) -> Heard:
        if not sounds:
            raise SettingError("give at least one recording.")
        recording = Heard(sounds, self._reading, handset)
        if (seconds := recording.speech(self.packed.meter)) < LEAST_SPEECH:
            raise TooLittleSpeech(
                f"{recording.name}: it holds {seconds:.2f} s of speech, and {LEAST_SPEECH:g} s is the least that "
                "anything can be said of. Give a longer recording."
            )
        recording.refuse_steady()
        return recording

    def _model(self, name: str, gender: str | None, recordings: Sequence[Heard]) -> Speaker:
        person = Person(self.packed.aliases.get(name, name), gender)
        seconds = sum(recording.speech(self.packed.meter) for recording in recordings)
        return Speaker(self.packed.system.enrol(self._background, person, recordings), seconds, len(recordings), gender)

    def enrol(self, name: str, *sounds: Sound, gender: str | None = None, replace: bool = False) -> list[str]:
        """Add a speaker to the file, from one or more recordings, and return any warnings."""
        name = _name(name)

        def check(current: store.Store) -> None:
            if name in current.places and not replace:
                raise DataError(
                    f"{current.path} has a speaker '{name}' already. To enrol them again, pass --replace with all "
                    "their recordings."
                )

        check(self._store)
        files = [os.path.realpath(sound) for sound in sounds if isinstance(sound, str | os.PathLike)]
        if len(set(files)) < len(files):
            raise SettingError(f"{max(files, key=files.count)} is given twice. Give each recording once.")
        speaker = self._model(name, gender, [self._hear([sound]) for sound in sounds] or [self._hear([])])
        self._store, self._speakers = store.change(self._store, name, speaker, check), {}
        return list(self.packed.calibration.doubts(0.0, [speaker.seconds], []))

    def remove(self, name: str) -> None:
        """Remove a speaker from the file."""
        name = _name(name)
        self._store, self._speakers = store.change(self._store, name, None, lambda now: now.require(name)), {}

    def _scores(self, speakers: Sequence[Speaker], recording: Heard) -> list[float]:
        return list(self.packed.system.scores(self._background, [each.model for each in speakers], recording).tolist())

    def _verdict(
        self, name: str | None, audio: str, score: float, enrolment: list[float], test: list[float]
    ) -> Verdict:
        calibration, threshold = self.packed.calibration, -self.costs.log_odds
        llr = calibration(score)
        warnings = list(calibration.doubts(llr, enrolment, test))
        if calibration.highest < threshold:
            warnings.append("the calibration data is too small to accept anyone at these costs")
        # A ratio at the lower bound may truly be any lower, so it never accepts.
        accept = llr >= threshold and llr > calibration.lowest
        if llr >= threshold and not accept:
            warnings.append("the calibration data is too small for these costs, so the lowest ratio is rejected")
        return Verdict(name, audio, llr, accept, threshold, score, min(test), warnings)

    def _verdicts(self, names: Sequence[str], sounds: Sequence[Sound], handset: str | None) -> list[Verdict]:
        speakers, recording = [self.speaker(name) for name in names], self._hear(sounds, handset)
        seconds = [recording.speech(self.packed.meter)]
        return [
            self._verdict(name, recording.name, score, [speaker.seconds], seconds)
            for name, speaker, score in zip(names, speakers, self._scores(speakers, recording), strict=True)
        ]

    def verify(self, name: str, *sounds: Sound, handset: str | None = None) -> Verdict:
        """Weigh whether an enrolled speaker is the one who speaks in all of these sounds."""
        return self._verdicts([name], sounds, handset)[0]

    def identify(self, *sounds: Sound, handset: str | None = None) -> list[Verdict]:
        """Return a verdict for each enrolled speaker, the likeliest first."""
        if not self.speakers:
            raise DataError(f"{self._store.path} has no speakers. Add some with 'sv verifier enrol'.")
        return sorted(self._verdicts(self.speakers, sounds, handset), key=lambda verdict: -verdict.score)

    def compare(self, first: Sound, second: Sound, gender: str | None = None, handset: str | None = None) -> Verdict:
        """Weigh whether two recordings have one speaker. Each is enrolled and tested on the other."""
        a, b = self._hear([first], handset), self._hear([second], handset)
        score = sum(self._scores([self._model("", gender, [one])], other)[0] for one, other in ((a, b), (b, a))) / 2
        seconds = sorted(each.speech(self.packed.meter) for each in (a, b))
        return self._verdict(None, " and ".join(sorted([a.name, b.name])), score, seconds[1:], seconds[:1])
