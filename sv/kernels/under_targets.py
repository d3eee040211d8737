"""Mapping utterances under each target's model, several targets at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sv import memory
from sv.arrays import FloatArray, batches, single
from sv.gmm.model import Gmm, Shortlist
from sv.gmm.shortlists import Shortlists
from sv.gmm.targets import SIDE_BY_SIDE, Targets, coefficients
from sv.kernels import gram
from sv.kernels.base import Examples, Fitting, TargetKernel
from sv.kernels.explicit import Explicit, FeatureMap
from sv.kernels.metrics import Metric, unit_variance
from sv.threads import for_each

Pieces = Iterable[tuple[FloatArray, Shortlist]]


class TargetMap(FeatureMap):
    """Turns an utterance into a point under each of several models."""

    ubm: Gmm
    top: int

    @property
    def scaled_per_target(self) -> int:
        """How many leading features are constant under the UBM, and so take their deviation under each target."""
        return 0

    def prepare(self, gmm: Gmm) -> Any:
        """Return what `write` needs to know about one model."""
        return gmm

    def write(self, pieces: Pieces, targets: Targets, outputs: Sequence[tuple[int, Any, Any, int]]) -> None:
        """Map one utterance. For each (lane, prepared model, points, row), set that row of the points."""
        raise NotImplementedError

    def empty(self, count: int) -> Any:
        return np.empty((count, self.size), np.float32)

    def under(self, examples: Examples, models: Sequence[Gmm], wanted: Sequence[Sequence[str]]) -> list[Any]:
        """Return, for each model, the points of the utterances wanted for it. Each utterance is read once."""
        if examples.shortlists is None:
            examples.shortlists = Shortlists(self.ubm, self.top)
        shortlists = examples.shortlists
        targets = Targets(self.ubm, [coefficients(self.ubm, gmm) for gmm in models])
        size = 4 * self.size * sum(map(len, wanted))
        memory.require(size, "holding the feature vectors", "Lower --max-impostors or the model's size.")
        results = [self.empty(len(names)) for names in wanted]
        outputs: dict[str, list[tuple[int, Any, Any, int]]] = {}
        for lane, (gmm, names) in enumerate(zip(models, wanted, strict=True)):
            prepared = self.prepare(gmm)
            for row, name in enumerate(names):
                outputs.setdefault(name, []).append((lane, prepared, results[lane], row))

        def fill(names: Sequence[str]) -> None:
            for name in names:
                self.write(shortlists.of(name, examples.items[name]), targets, outputs[name])

        for_each(fill, batches(list(outputs), 4))
        return results

    def vectors(self, examples: Examples, names: Sequence[str]) -> Any:
        return self.under(examples, [self.ubm], [names])[0]

    def map_under(self, examples: Examples, wanted: Mapping[str, Sequence[str]]) -> dict[str, Any]:
        models = [examples.models[model] for model in wanted]
        return dict(zip(wanted, self.under(examples, models, list(wanted.values())), strict=True))


class ExplicitUnderTargets(Explicit, TargetKernel, tag="explicit-target-kernel"):
    """The dot product of feature vectors that depend on the target."""

    features: TargetMap
    centre: bool = True
    own_deviations: int = 0
    signed: bool = False

    def map_under(self, examples: Examples, wanted: Mapping[str, Sequence[str]]) -> dict[str, FloatArray]:
        return self.features.map_under(examples, wanted)

    def at(self, model: str, examples: Examples, impostors: FloatArray | None) -> "ExplicitUnderTargets":
        mean, scale = np.zeros_like(self.metric.mean), self.metric.scale.copy()
        if impostors is not None:
            own_mean, variance = gram.moments(impostors)
            if self.centre:
                mean = own_mean
            if count := self.own_deviations:
                scale[:count] = unit_variance(own_mean[:count], variance[:count]) * np.sqrt(count / len(scale))
        if self.signed:
            scale *= np.sign(examples.models[model].means - self.features.ubm.means).ravel()
        return replace(self, metric=Metric(single(mean), scale))


def pooled_scale(features: TargetMap, fitting: Fitting) -> FloatArray:
    """Return the scale of unit variance over all targets' training examples together, a few targets at a time."""
    means, squares = np.zeros(features.size), np.zeros(features.size)
    for models in batches(fitting.models, models_at_once(4 * features.size * len(fitting.impostors))):
        for vectors in features.map_under(fitting.examples, dict.fromkeys(models, fitting.impostors)).values():
            mean, variance = gram.moments(vectors)
            means += mean / len(fitting.models)
            squares += (variance + mean**2) / len(fitting.models)
    return unit_variance(means, np.maximum(squares - means**2, 0))


def models_at_once(bytes_per_model: int) -> int:
    """Return how many targets' points are held together: as many as one vector serves, within 800 MB."""
    fitting = max(1, min(SIDE_BY_SIDE, 800 * 2**20 // bytes_per_model))
    return fitting if fitting < 4 else fitting // 4 * 4
