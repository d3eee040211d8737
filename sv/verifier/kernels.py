"""SVMs and RVMs in a verifier. Scoring a linear one needs only its weight vector, and reads no impostor."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from sv.arrays import FloatArray, single
from sv.kernels.base import Examples, TargetKernel
from sv.kernels.explicit import Explicit
from sv.kernels.fitted import Fitted
from sv.kernels.operations import Spherical
from sv.records import Record
from sv.verifier.recordings import Items, Recording
from sv.verifier.store import Background
from sv.verifier.systems import Person, System

if TYPE_CHECKING:
    from sv.kernels.building import Builder

# Real ids hold no space, so these cannot meet an impostor's.
TEST, MODEL = "the test", "the model"


class ImpostorData(Record, tag="impostor-data"):
    """The impostors' points and Gram matrix or, for a kernel that depends on the target, their frames."""

    points: Any = None
    gram: FloatArray | None = None
    frames: dict[str, FloatArray] | None = None


def impostor_data(fitted: Fitted, examples: Examples, points: Any = None) -> ImpostorData:
    """Gather what a kernel needs of its impostors, whose points may be known already."""
    if fitted.kind.per_target:
        return ImpostorData(frames={name: examples.items[name] for name in fitted.impostors})
    points = fitted.kernel.embed(examples, fitted.impostors) if points is None else points
    return ImpostorData(points, single(fitted.kernel.gram(points)))


class Linear(Record, tag="linear-model"):
    """A weight vector and, for a kernel that depends on the target, the target's GMM and metric."""

    vector: FloatArray
    gmm: Any = None
    metric: Any = None


class Dual(Record, tag="dual-model"):
    """The enrolment items, and the coefficients of those and of the impostors."""

    speaker: str
    items: tuple[Any, ...]
    gmm: Any = None
    coefficients: FloatArray | None = None


class Part(Record, tag="packed-kernel"):
    """One kernel of a system. `adapter` makes the target's GMM, if the kernel depends on that."""

    items: Items
    fitted: Fitted
    impostors: str
    adapter: Any = None

    @property
    def linear(self) -> bool:
        operations = self.fitted.operations
        return isinstance(self.fitted.kernel, Explicit) and all(isinstance(each, Spherical) for each in operations)

    def _on_sphere(self, points: FloatArray) -> FloatArray:
        for operation in self.fitted.operations:
            assert isinstance(operation, Spherical)
            points = np.column_stack([points, np.full(len(points), operation.offset, np.float32)])
            points /= np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-9)
        return points

    def compact(self, builder: "Builder", model: Dual, coefficients: FloatArray) -> Linear | Dual:
        if not self.linear:
            return replace(model, coefficients=coefficients)
        count, kernel = len(model.items), builder.kernel
        assert isinstance(kernel, Explicit)
        support = np.flatnonzero(coefficients[count:])
        vector = single(coefficients[:count]) @ self._on_sphere(builder.positives)
        vector += single(coefficients[count + support]) @ self._on_sphere(builder.impostors[support])
        return Linear(vector, model.gmm, kernel.metric if self.adapter else None)

    def _point(self, kernel: Any, gmm: Any, examples: Examples) -> Any:
        if not isinstance(kernel, TargetKernel):
            return kernel.embed(examples, [TEST])
        examples.models = {MODEL: gmm}
        return kernel.finish(kernel.map_under(examples, {MODEL: [TEST]})[MODEL])

    def responses(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        """Return Σ coefficient·K(example, recording) for each model."""
        examples = Examples({TEST: self.items.of_test(recording)})
        groups = [[model] for model in models] if self.adapter else [models]
        return np.concatenate([self._responses(background, tuple(group), examples) for group in groups])

    def _responses(self, background: Background, models: tuple[Any, ...], examples: Examples) -> FloatArray:
        first, kernel = models[0], self.fitted.kernel
        if self.linear:
            assert isinstance(kernel, Explicit)
            own = replace(kernel, metric=first.metric) if self.adapter else kernel
            point = self._on_sphere(self._point(own, first.gmm, examples))[0]
            return np.array([model.vector @ point for model in models], np.float64)
        from sv.scoring.machines import Coefficients

        builder, every = _kept_builder(self, background, models), np.arange(len(models))
        panel = builder.panel([TEST], self._point(builder.kernel, first.gmm, examples), 0 * every, every)
        return Coefficients(builder.layout, [model.coefficients for model in models]).responses(panel)

    def builder(self, background: Background, models: Sequence[Dual]) -> "Builder":
        """Return the block of some models, or of one if the kernel depends on the target."""
        from sv.kernels.building import Builder, Enrolment, layout_of, target_builders

        data, fitted = background.get(self.impostors, ImpostorData), self.fitted
        own = [{f"{k} {index}": item for index, item in enumerate(model.items)} for k, model in enumerate(models)]
        enrolments = {str(k): Enrolment(list(own[k]), {model.speaker}) for k, model in enumerate(models)}
        items = {name: item for each in own for name, item in each.items()}
        if data.frames:
            examples = Examples(ChainMap(items, data.frames), models={"0": models[0].gmm})
            return target_builders(fitted, examples, enrolments)["0"]
        layout = layout_of(fitted, enrolments)
        positives = fitted.kernel.embed(Examples(items), layout.positives)
        impostors = list(data.points) if isinstance(data.points, tuple) else data.points
        return Builder(fitted, fitted.kernel, layout, impostors, positives, data.gram)


_kept_builder = lru_cache(maxsize=4)(Part.builder)


class Training(Record, tag="packed-training"):
    """How a machine is trained. Without `weights`, each model learns its own at this ζ and tolerance."""

    trainer: Any
    normalise: bool
    weights: FloatArray | None = None
    zeta: float = 1.0
    tolerance: float = 1e-3


class KernelSystem(System, tag="kernel-system"):
    parts: tuple[Part, ...]
    training: str

    def enrol(self, background: Background, person: Person, recordings: Sequence[Recording]) -> Any:
        from sv.classifiers import combination, mkl
        from sv.classifiers.machines import train_one

        how, models, builders = background.get(self.training, Training), [], []
        for part in self.parts:
            items = part.items.of_enrolment(recordings)
            models.append(Dual(person.speaker, tuple(items), part.adapter and part.adapter(*items)))
            builders.append(part.builder(background, models[-1:]))
        problems = [builder.block.problem(0) for builder in builders]
        training = combination.Training([MODEL], problems, "", combination.unit_scales(problems, how.normalise))
        weights = how.weights
        if weights is None:
            weights = mkl.minimise(
                partial(mkl.Margins(how.trainer).of, training), len(problems), how.zeta, how.tolerance
            )
        machine = train_one(training, how.trainer, weights)
        return float(machine.bias), *(
            part.compact(builder, model, weight * machine.coefficients)
            for part, builder, model, weight in zip(self.parts, builders, models, machine.kernel_weights, strict=True)
        )

    def scores(self, background: Background, models: Sequence[Any], recording: Recording) -> FloatArray:
        biases, *by_part = zip(*models, strict=True)
        responses = [part.responses(background, own, recording) for part, own in zip(self.parts, by_part, strict=True)]
        return np.array(biases) + np.sum(responses, axis=0)
