"""Identification by an SVM for each pair of models, and a vote (Friedman, 1996)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, IntArray, offsets_of
from sv.classifiers.svm import Svm
from sv.kernels.blocks import Problem
from sv.progress import progress
from sv.threads import ordered_map


class Duels(NamedTuple):
    """Model i has the examples offsets[i]:offsets[i + 1], whose α against model j are in column j of `weights`."""

    examples: IntArray
    offsets: IntArray
    weights: FloatArray
    bias: FloatArray

    def decisions(self, rows: FloatArray) -> FloatArray:
        """Return each test's decision for model i against model j, (tests, models, models)."""
        own = rows[:, self.examples]
        support = np.stack([own[:, start:end] @ self.weights[start:end] for start, end in pairwise(self.offsets)], 1)
        return support - support.mT + self.bias

    def votes(self, rows: FloatArray) -> FloatArray:
        """Return the duels that each model wins, (tests, models). Its mean decision adds under ½, to break ties."""
        decisions = self.decisions(rows)
        margin = decisions.mean(axis=2, dtype=np.float64)
        return np.count_nonzero(decisions > 0, axis=2) + margin / (2 + 2 * np.abs(margin))


def train_duels(gram: FloatArray, models: Sequence[IntArray], svm: Svm) -> Duels:
    """Train on a Gram matrix, in which each model has some examples."""
    offsets, count = offsets_of(map(len, models)), len(models)
    duels = Duels(np.concatenate(models), offsets, np.zeros((offsets[-1], count), "f"), np.zeros((count, count), "f"))
    blocks = [gram[np.ix_(own, own)] for own in models]

    def against_later(i: int) -> None:
        rows = gram[models[i]]
        for j in range(i + 1, count):
            problem = Problem(blocks[i], rows.take(models[j], axis=1), blocks[j], np.ones(len(models[j]), bool))
            coefficients, bias, _ = svm.solve([problem], [1.0], svm.cost_for([problem], [1.0]), problem.usable)
            duels.weights[offsets[i] : offsets[i + 1], j] = coefficients[: len(rows)]
            duels.weights[offsets[j] : offsets[j + 1], i] = -coefficients[len(rows) :]
            duels.bias[i, j], duels.bias[j, i] = bias, -bias

    for _ in progress(ordered_map(against_later, range(count)), count, "models"):
        pass
    return duels
