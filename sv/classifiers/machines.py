"""Training a machine for every model of some kernels, and the archive that holds them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sv.archive.files import Archive, Archives, damaged, read_array, read_strings, write_strings
from sv.archive.output import Output
from sv.archive.tables import Table, TableWriter
from sv.arrays import FloatArray
from sv.classifiers.combination import Combination, Training
from sv.classifiers.svm import Trainer
from sv.errors import DataError, SettingError
from sv.kernels.archives import StoredKernel
from sv.progress import progress
from sv.records import Settings, setting

# Each model's kernel weights, or one row for all under '*'.
Weights = dict[str, FloatArray]


class Weighting(Settings):
    weights: tuple[float, ...] | None = setting(
        None, "Each kernel's weight, in argument order.  [default: equal]", least=0
    )
    normalise: bool = setting(True, "Scale each of several kernels so that its mean K(x, x) is 1, before weighting.")


class Stored(NamedTuple):
    """A model's machine. Its examples are its positives and then its block's impostors."""

    coefficients: FloatArray
    training_scores: FloatArray
    bias: float
    positives: int
    examples: str
    kernel_weights: FloatArray
    kernel_checks: FloatArray


def check_value(cross: FloatArray) -> float:
    """Return a number that changes if the data behind a model's positives or impostors does."""
    return float(np.abs(cross).mean(dtype=np.float64))


def weights_for(weights: Weights, training: Training) -> FloatArray:
    return weights[training.models[0] if training.models[0] in weights else "*"]


def train_one(training: Training, trainer: Trainer, weights: FloatArray) -> Stored:
    scaled = weights * training.scales
    machine = trainer.train(training.problems, scaled.tolist())
    first = training.problems[0]
    scores = scaled @ machine.responses + machine.bias
    checks = np.array([check_value(problem.cross) for problem in training.problems])
    trained = np.concatenate([np.ones(len(first.own), bool), first.usable])
    scores = np.where(trained, scores, EXCLUDED).astype(np.float32)
    return Stored(machine.coefficients, scores, machine.bias, len(first.own), training.examples, scaled, checks)


# The training score of an impostor that is the model's own speaker.
EXCLUDED = np.float32(-1e9)


class Machines(Table[Stored]):
    """The SVMs or RVMs of an archive, with the signatures of the kernels that they were trained on."""

    noun = "SVM archives"

    def __init__(self, archive: Archive) -> None:
        super().__init__([archive])
        self.kernels = read_strings(archive.files[0], "kernels")
        for part in self.parts:
            whole = part.fields.keys() == set(Stored._fields)
            if part.ids and not (
                whole and all(part.fields[key].shape[1] == len(self.kernels) for key in Stored._fields[-2:])
            ):
                raise damaged(part.file, "it lacks a dataset, or has weights for another number of kernels")

    def __getitem__(self, name: str) -> Stored:
        fields = self.fields(name)
        return Stored(**fields)._replace(examples=f"{int(fields['examples']):016x}")


def match_kernels(signatures: Sequence[str], kernels: Sequence[StoredKernel], owner: str) -> list[StoredKernel]:
    """Put kernels in the order of the signatures that `owner` was trained with."""
    left, ordered = list(kernels), []
    for signature in signatures:
        if found := [kernel for kernel in left if kernel.signature == signature]:
            ordered.append(found[0])
            left.remove(found[0])
    if left or len(ordered) < len(signatures):
        fault = f"was not trained on the kernel {left[0].name}" if left else f"needs {len(signatures)} kernels"
        raise DataError(f"{owner} {fault}. Give exactly the kernels that it was trained on, or train it again.")
    return ordered


def open_kernels(inputs: Archives) -> list[StoredKernel]:
    return [StoredKernel(archive) for archive in inputs.some("kernel")]


def write_weights(output: Output, combination: Combination, weights: Weights, **notes: Any) -> None:
    """Write learnt kernel weights: one row under the id '*' if they are tied, or else a row per model."""
    with output.archive("kernel-weights") as file:
        write_strings(file, "kernels", [kernel.signature for kernel in combination.kernels])
        write_strings(file, "ids", list(weights))
        file["weights"] = np.array(list(weights.values()))
        file.attrs.update(notes, normalise=combination.normalise)


def read_weights(inputs: Archives, weighting: Weighting) -> tuple[Combination, Weights]:
    """Return the kernels among the inputs, and their equal, given or learnt weights."""
    kernels = open_kernels(inputs)
    if not inputs.of("kernel-weights"):
        given = np.array(weighting.weights or [1 / len(kernels)] * len(kernels))
        if len(given) != len(kernels) or not given.any():
            raise SettingError(f"--weights needs {len(kernels)} values, one for each kernel, and not all 0.")
        return Combination(kernels, weighting.normalise), {"*": given}
    if weighting.weights:
        raise SettingError("give --weights or an archive of learnt weights, not both.")
    learnt = inputs.one("kernel-weights")
    file = learnt.files[0]
    kernels = match_kernels(read_strings(file, "kernels"), kernels, learnt.name)
    ids, rows = read_strings(file, "ids"), read_array(file, "weights", 2)
    if rows.shape != (len(ids), len(kernels)) or rows.min(initial=0) < 0 or not rows.any(axis=1).all():
        raise damaged(file, "'weights' needs a row per id, with a weight from 0 up for each kernel")
    if "*" not in ids and (lacking := kernels[0].places.keys() - set(ids)):
        raise DataError(f"{learnt.name} has no weights for model '{min(lacking)}'. Run train-mkl on these kernels.")
    return Combination(kernels, bool(file.attrs.get("normalise", True))), dict(zip(ids, rows, strict=True))


def train_machines(paths: Sequence[Path], trainer: Trainer, weighting: Weighting, output: Output) -> None:
    """Write a machine for each model, on one kernel or a weighted sum of several."""
    combination, weights = read_weights(Archives(paths, "kernel", "kernel-weights"), weighting)
    chosen = output.shard.of(combination.machines)

    def train(training: Training) -> Stored:
        return train_one(training, trainer, weights_for(weights, training))

    with output.archive("svms", "model") as file:
        write_strings(file, "kernels", [kernel.signature for kernel in combination.kernels])
        table = TableWriter(file)
        for models, stored in zip(chosen, progress(combination.map(train, chosen), len(chosen), "models"), strict=True):
            for model in models:
                table.append(model, **stored._asdict() | {"examples": np.uint64(int(stored.examples, 16))})
        table.finish()
