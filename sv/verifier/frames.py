"""Frame-level SVMs in a verifier."""

from collections.abc import Sequence
from typing import Any

from sv.arrays import FloatArray
from sv.classifiers.frame_svm import Averaged, FrameBackground
from sv.verifier.recordings import Items, Recording
from sv.verifier.store import Background
from sv.verifier.systems import Person, System


class FrameSystem(System, tag="frame-system"):
    items: Items
    opponents: FrameBackground

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        model = self.opponents.train(person.speaker, self.items.of_enrolment(recordings), {person.speaker})
        return tuple(self.opponents.averaged(model))

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        return self.opponents.scores([Averaged(*model) for model in models], self.items.of_test(recording))
