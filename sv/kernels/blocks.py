"""Gram blocks: all that a back end needs to know about a kernel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray, runs
from sv.digests import digest


@dataclass(frozen=True, eq=False)
class Layout:
    """Which examples a block has, and which of them train each model.

    Model k's positives are positives[offsets[k]:offsets[k + 1]], and its impostors are all but those in
    excluded[k]. In a tied block all the models share one SVM, which has all the positives.
    """

    models: Sequence[str]
    positives: Sequence[str]
    offsets: IntArray
    impostors: Sequence[str]
    excluded: Sequence[IntArray]
    tied: bool = False

    def spans(self, model: IntArray) -> tuple[IntArray, IntArray]:
        """Return where the positives of each model's SVM start, and how many they are."""
        if self.tied:
            return np.zeros(len(model), np.int64), np.full(len(model), len(self.positives))
        return self.offsets[model], self.offsets[model + 1] - self.offsets[model]

    def owners(self) -> IntArray:
        """Return the model of each positive."""
        return np.repeat(np.arange(len(self.models)), np.diff(self.offsets))

    def pairs(self, row: IntArray, model: IntArray) -> tuple[IntArray, IntArray]:
        """Return each (row, positive) that some rows need, given the model that each meets."""
        starts, counts = self.spans(model)
        return np.repeat(row, counts), runs(starts, counts)

    @cached_property
    def _pool(self) -> str:
        return digest(list(self.impostors))

    def signature(self, model: int) -> str:
        """Return a digest of the ids that train one model."""
        own = self.positives if self.tied else self.positives[self.offsets[model] : self.offsets[model + 1]]
        return digest(self._pool, list(own), self.excluded[model].tolist())


class Panel(NamedTuple):
    """Some examples, with their kernel values against the impostors, themselves, and the positives they meet.

    Example row[k] meets model[k], and `values` holds its kernel with each of that model's positives, k after k.
    """

    ids: Sequence[str]
    rows: FloatArray
    diagonal: FloatArray
    row: IntArray
    model: IntArray
    values: FloatArray


class Problem(NamedTuple):
    """One SVM's training set. Its examples are the positives and then all the impostors, usable or not."""

    own: FloatArray  # (positives, positives)
    cross: FloatArray  # (positives, impostors)
    gram: FloatArray  # (impostors, impostors)
    usable: BoolArray  # (impostors)

    def magnitude(self) -> float:
        """Return the mean of K(x, x) over the training examples."""
        total = np.trace(self.own, dtype=np.float64) + self.gram.diagonal()[self.usable].sum(dtype=np.float64)
        return float(total / (len(self.own) + self.usable.sum()))

    def dense(self) -> FloatArray:
        return np.block([[self.own, self.cross], [self.cross.T, self.gram]])


@dataclass(frozen=True, eq=False)
class Block:
    """The training part of a block. Its tests come as panels, a few at a time."""

    layout: Layout
    gram: FloatArray
    enrol: Panel

    @cached_property
    def _starts(self) -> IntArray:
        return np.concatenate([[0], np.cumsum(np.diff(self.layout.offsets) ** 2)])

    def problem(self, model: int) -> Problem:
        (start,), (count,) = self.layout.spans(np.array([model]))
        first = 0 if self.layout.tied else self._starts[model]
        usable = np.ones(len(self.gram), bool)
        usable[self.layout.excluded[model]] = False
        own = self.enrol.values[first : first + count**2].reshape(count, count)
        return Problem(own, self.enrol.rows[start : start + count], self.gram, usable)
