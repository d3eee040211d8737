"""Score normalisation in a verifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sv.arrays import FloatArray
from sv.corpus.scores import Scores
from sv.corpus.trials import make_trials
from sv.errors import SettingError
from sv.records import Record
from sv.scoring.normalisation import Cohort, Normalisation, normalise
from sv.threads import ordered_map
from sv.verifier.recordings import Recording
from sv.verifier.store import Background
from sv.verifier.systems import Person, System

TEST = "the test"


class CohortModels(Record, tag="cohort-models"):
    """Each cohort model and its speaker, and its scores for the cohort's utterances, where the method uses those."""

    models: tuple[Any, ...]
    speakers: tuple[str, ...]
    scores: FloatArray | None = None


class CohortFrames(Record, tag="cohort-frames"):
    """Each cohort utterance's frames, under each front end."""

    frames: tuple[dict[str, FloatArray], ...]


class Normalised(System, tag="normalised-system"):
    member: System
    settings: Normalisation
    models: str
    utterances: str
    # The speaker of each cohort utterance and, for H-norm, its channel.
    speakers: tuple[str, ...]
    handsets: tuple[str, ...]

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        model = self.member.enrol(background, person, recordings)

        def score(frames: dict[str, FloatArray]) -> float:
            return float(self.member.scores(background, [model], Recording("a cohort utterance", frames))[0])

        cohort = background.get(self.utterances, CohortFrames).frames
        return person.speaker, model, np.fromiter(ordered_map(score, cohort), np.float64)

    def _channels(self, utterances: Sequence[str], recording: Recording) -> dict[str, str] | None:
        if not self.handsets:
            return None
        if recording.handset not in self.handsets:
            raise SettingError(f"this system uses H-norm. Give --handset: {', '.join(sorted(set(self.handsets)))}.")
        return {**dict(zip(utterances, self.handsets, strict=True)), TEST: recording.handset}

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        cohort = background.get(self.models, CohortModels)
        enrolled, members, utterances = (
            [f"{role} {index}" for index in range(len(each))]
            for role, each in (("model", models), ("cohort model", cohort.models), ("cohort utterance", self.speakers))
        )
        raw = self.member.scores(background, [*(model[1] for model in models), *cohort.models], recording)
        values = {(name, TEST): value for name, value in zip([*enrolled, *members], raw, strict=True)}
        rows = [(name, model[0], model[2]) for name, model in zip(enrolled, models, strict=True)]
        if cohort.scores is not None:
            rows += zip(members, cohort.speakers, cohort.scores, strict=True)
        for name, speaker, row in rows:
            for utterance, other, value in zip(utterances, self.speakers, row, strict=True):
                if other != speaker:
                    values[name, utterance] = value
        own = {
            name: {member for member, speaker in zip(members, cohort.speakers, strict=True) if speaker == model[0]}
            for name, model in zip(enrolled, models, strict=True)
        }
        scores = Scores(make_trials(values, Path(recording.name)), np.array(list(values.values())))
        found = normalise(
            scores, Cohort(members, utterances, own), self.settings, self._channels(utterances, recording)
        )
        return found.of(make_trials((name, TEST) for name in enrolled))
