"""One support vector machine on a weighted sum of precomputed kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import BoolArray, FloatArray, single
from sv.classifiers._libsvm import Solver
from sv.kernels.blocks import Problem
from sv.records import Settings, setting

_support = compiled.load("sv.classifiers._support")
TOLERANCE = 1e-4
ROUGH_TOLERANCE, ROUGH_SLACK = 0.005, 0.002


class Machine(NamedTuple):
    """A score Σ coefficient·K(example, x) + bias, over the positives and then all the impostors."""

    coefficients: FloatArray
    bias: float
    # For each kernel, K·coefficients on the training examples: (kernels, examples).
    responses: FloatArray


def responses(problem: Problem, coefficients: FloatArray) -> FloatArray:
    """Return K·coefficients, reading only the rows of the support vectors."""
    count = len(problem.own)
    positive, negative = single(coefficients[:count]), single(coefficients[count:])
    support = np.flatnonzero(negative)
    on_impostors = (
        negative @ problem.gram if 3 * len(support) > len(negative) else negative[support] @ problem.gram[support]
    )
    return np.concatenate([problem.own @ positive + problem.cross @ negative, positive @ problem.cross + on_impostors])


class Trainer(Settings):
    def train(self, problems: Sequence[Problem], weights: Sequence[float]) -> Machine:
        raise NotImplementedError


class Svm(Trainer, tag="svm"):
    """A soft-margin SVM (Cortes and Vapnik, 1995), solved by libsvm (Chang and Lin, 2011)."""

    cost: float | None = setting(None, "The cost C of a margin error.  [default: 1 / the mean of K(x, x)]", above=0)
    cost_scale: float = setting(1.0, "Multiply C by this.", above=0)
    balance: bool = setting(True, "Weigh each positive impostors/positives times as much as an impostor.")

    def cost_for(self, problems: Sequence[Problem], weights: Sequence[float]) -> float:
        magnitude = sum(weight * problem.magnitude() for problem, weight in zip(problems, weights, strict=True))
        return self.cost_scale * (self.cost or (1 / magnitude if magnitude > 1e-30 else 1.0))

    def train(self, problems: Sequence[Problem], weights: Sequence[float]) -> Machine:
        return self.solve(problems, weights, self.cost_for(problems, weights))

    def solve(
        self, problems: Sequence[Problem], weights: Sequence[float], cost: float, likely: BoolArray | None = None
    ) -> Machine:
        """Train at a given cost. `likely` marks impostors that are expected to be support vectors.

        Most impostors lie far outside the margin. So libsvm gets those that a rough solution needs, and then any that
        its own leaves inside the margin, until there are none: that is the solution of the whole problem.
        """
        count, usable = len(problems[0].own), problems[0].usable
        positive_cost = cost * (usable.sum() / count if self.balance else 1)
        if likely is None:
            likely = _support.near_margin(problems, weights, cost, positive_cost, ROUGH_TOLERANCE, ROUGH_SLACK)
        chosen = likely & usable if (likely & usable).any() else usable
        while True:
            subset = np.flatnonzero(chosen)
            solver = Solver(count, subset)
            for problem, weight in zip(problems, weights, strict=True):
                solver.add(problem.own, problem.cross, problem.gram, weight)
            found, bias = solver.solve(cost, positive_cost, TOLERANCE)
            coefficients = np.zeros(count + len(usable))
            coefficients[:count], coefficients[count + subset] = found[:count], found[count:]
            parts = np.array([responses(problem, coefficients) for problem in problems], np.float64)
            scores = np.asarray(weights) @ parts[:, count:] + bias
            waiting = usable & ~chosen
            limits = np.where(np.arange(len(found)) < count, positive_cost, cost)
            if not ((found != 0) & (np.abs(found) < limits * (1 - 1e-9))).any() and waiting.any():
                # With no support vector on the margin, the bias depends on every example.
                chosen = usable
            elif (waiting & (scores > -1 + TOLERANCE)).any():
                chosen = chosen | (waiting & (scores > -1 - 0.02))
            else:
                return Machine(coefficients, bias, parts)
