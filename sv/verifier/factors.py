"""Factor analysis in a verifier. A model is its enrolment data by session, as the scoring functions take it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sv.arrays import FloatArray
from sv.corpus.trials import Trials, make_trials
from sv.records import Record
from sv.scoring.jfa import score_jfa
from sv.scoring.vectors import score_cosine, score_plda
from sv.subspace.ivector import Extractor
from sv.subspace.jfa import Jfa
from sv.subspace.plda import Plda
from sv.verifier.recordings import Items, Recording
from sv.verifier.store import Background
from sv.verifier.systems import Person, System

Rows = Mapping[str, FloatArray]
Enrolment = Mapping[str, Sequence[FloatArray]]


class Factors(Record, tag="factor-extractor"):
    extractor: Extractor

    def __call__(self, frames: FloatArray) -> FloatArray:
        return dict(self.extractor.extract({"": frames}, [""]))[""]


class _BySession(System):
    items: Items

    def score(self, enrolment: Enrolment, tests: Rows, trials: Trials) -> FloatArray:
        raise NotImplementedError

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        sessions: dict[object, list[Recording]] = {}
        for recording in recordings:
            sessions.setdefault(recording.session or recording, []).append(recording)
        return tuple(np.vstack(self.items.of_enrolment(own)) for own in sessions.values())

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        enrolment = {str(index): model for index, model in enumerate(models)}
        return self.score(enrolment, {"": self.items.of_test(recording)}, make_trials((name, "") for name in enrolment))


class VectorSystem(_BySession, tag="vector-system"):
    plda: Plda | None = None

    def score(self, enrolment: Enrolment, tests: Rows, trials: Trials) -> FloatArray:
        return score_plda(self.plda, enrolment, tests, trials) if self.plda else score_cosine(enrolment, tests, trials)


class JfaSystem(_BySession, tag="jfa-system"):
    jfa: Jfa
    integrate_speaker: bool

    def score(self, enrolment: Enrolment, tests: Rows, trials: Trials) -> FloatArray:
        return score_jfa(self.jfa, enrolment, tests, trials, self.integrate_speaker)
