"""Adapted GMMs in a verifier."""

from collections.abc import Sequence
from typing import Any

from sv.arrays import FloatArray
from sv.gmm.adaptation import adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation
from sv.gmm.targets import coefficients, log_likelihood_ratios, side_by_side
from sv.records import Record
from sv.verifier.recordings import Items, Recording
from sv.verifier.store import Background
from sv.verifier.systems import Person, System


class Adapter(Record, tag="adapter"):
    ubm: Gmm
    settings: Adaptation

    def __call__(self, *utterances: FloatArray) -> Gmm:
        return adapt(self.ubm, utterances, self.settings)


class GmmSystem(System, tag="gmm-system"):
    items: Items
    adapter: Adapter
    top: int

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        return coefficients(self.adapter.ubm, self.adapter(*self.items.of_enrolment(recordings)))

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        ubm = self.adapter.ubm
        return log_likelihood_ratios(ubm, side_by_side(ubm, models), self.items.of_test(recording), self.top)
