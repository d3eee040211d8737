"""Several kernels on the same models and examples, read a model at a time."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from sv.arrays import FloatArray, batches
from sv.errors import DataError
from sv.kernels.archives import StoredKernel
from sv.kernels.blocks import Problem
from sv.threads import ordered_map

R = TypeVar("R")


class Training(NamedTuple):
    """One SVM's training set under each kernel. A tied SVM serves several models."""

    models: Sequence[str]
    problems: Sequence[Problem]
    examples: str
    # What brings each kernel's mean K(x, x) to 1, or ones.
    scales: FloatArray


def unit_scales(problems: Sequence[Problem], normalise: bool) -> FloatArray:
    """Return the factors that give several kernels the same dynamic range."""
    magnitudes = np.array([problem.magnitude() if normalise and len(problems) > 1 else 1.0 for problem in problems])
    return 1 / np.where(magnitudes > 1e-30, magnitudes, 1)


class Combination:
    def __init__(self, kernels: Sequence[StoredKernel], normalise: bool = True) -> None:
        self.kernels, self.normalise = kernels, normalise
        first = kernels[0]
        for kernel in kernels[1:]:
            if odd := sorted(kernel.places.keys() ^ first.places.keys()):
                raise DataError(
                    f"only one of {first.name} and {kernel.name} has model '{odd[0]}'. Compute both on one task."
                )
        tied = bool(first.blocks) and first.blocks[0].layout.tied
        self.machines = [list(first.places)] if tied else [[model] for model in first.places]

    def training(self, models: Sequence[str]) -> Training:
        blocks = [kernel.block(models[0]) for kernel in self.kernels]
        examples = [block.layout.signature(index) for block, index in blocks]
        for kernel, own in zip(self.kernels, examples, strict=True):
            if own != examples[0]:
                raise DataError(
                    f"{self.kernels[0].name} and {kernel.name} train model '{models[0]}' on different utterances. "
                    "Compute both on one task, with the same --impostors, --max-impostors and --tied."
                )
        problems = [block.problem(index) for block, index in blocks]
        return Training(models, problems, examples[0], unit_scales(problems, self.normalise))

    def map(self, function: Callable[[Training], R], machines: Sequence[Sequence[str]] | None = None) -> Iterator[R]:
        """Yield function(training set) for each SVM, in order."""
        chosen = self.machines if machines is None else machines
        for kernel in self.kernels if chosen else []:
            # A block that all the models share is read before the threads would each read it.
            kernel.block(chosen[0][0])
        for results in ordered_map(lambda batch: [function(self.training(each)) for each in batch], batches(chosen, 4)):
            yield from results
