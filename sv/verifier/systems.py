"""What a packed system does, and the systems that are made of others."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sv.arrays import FloatArray
from sv.errors import SettingError
from sv.records import Record
from sv.verifier.recordings import Recording
from sv.verifier.store import Background


class Person(NamedTuple):
    """Who is being enrolled. If the background has this speaker, they are not their own impostor."""

    speaker: str
    gender: str | None = None


class System(Record):
    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        """Return a model, in a form that an archive can store."""
        raise NotImplementedError

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        """Return each model's score for one recording."""
        raise NotImplementedError


class Fused(System, tag="fused-system"):
    members: tuple[System, ...]
    weights: FloatArray
    offset: float

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        return tuple(member.enrol(background, person, recordings) for member in self.members)

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        parts = [
            member.scores(background, [model[index] for model in models], recording)
            for index, member in enumerate(self.members)
        ]
        return self.weights @ np.array(parts) + self.offset


class ByGender(System, tag="gender-system"):
    """A system for each gender. A trial follows its model's."""

    members: dict[str, System]

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        if person.gender not in self.members:
            raise SettingError(f"this system depends on gender. Give --gender {' or '.join(self.members)}.")
        return person.gender, self.members[person.gender].enrol(background, person, recordings)

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        scores = np.empty(len(models))
        for gender, member in self.members.items():
            if chosen := [index for index, model in enumerate(models) if model[0] == gender]:
                scores[chosen] = member.scores(background, [models[index][1] for index in chosen], recording)
        return scores
