"""Maximum-margin multiple kernel learning (Rakotomamonjy et al., 2007), regularised and tied as in Longworth (2010).

It minimises J(β)/J(equal weights) + ζ·Σβ² over weights β ≥ 0 that sum to 1, where J is the sum of the SVMs' optimal
objectives. The division makes ζ mean the same for any number of models and any kernel scale.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.classifiers.combination import Combination, Training
from sv.classifiers.svm import Svm
from sv.progress import log, progress

# An objective's value and gradient at some weights.
Objective = Callable[[FloatArray], tuple[float, FloatArray]]
MOST_ITERATIONS = 100
# A step this short changes the objective by less than the SVM solver's own error.
SHORTEST_STEP = 1e-4


def onto_simplex(values: FloatArray) -> FloatArray:
    """Return the nearest point whose entries are at least 0 and sum to 1."""
    ordered = np.sort(values)[::-1]
    return np.maximum(values - ((np.cumsum(ordered) - 1) / np.arange(1, len(values) + 1)).max(), 0)


def minimise(margins: Objective, count: int, zeta: float, tolerance: float) -> FloatArray:
    """Return the best weights, by projected gradient descent with the step length of Barzilai and Borwein (1988)."""
    weights = np.full(count, 1 / count)
    unit, slope = margins(weights)
    unit = max(unit, 1e-30)
    value, slope, length = 1 + zeta / count, slope / unit + 2 * zeta * weights, 1 / (1 + 2 * abs(zeta))
    for _ in range(MOST_ITERATIONS):
        # For ζ ≥ 0 the problem is convex, and this gap bounds the distance to the least value.
        if slope @ weights - slope.min() < tolerance:
            return weights
        step = onto_simplex(weights - length * slope) - weights
        while True:
            if np.abs(step).max() < SHORTEST_STEP:
                return weights
            moved = np.maximum(weights + step, 0)
            margin, margin_slope = margins(moved)
            if (lower := margin / unit + zeta * moved @ moved) <= value + 1e-4 * slope @ step:
                break
            step = step / 2
        change = margin_slope / unit + 2 * zeta * moved - slope
        length = step @ step / (step @ change) if step @ change > 1e-12 else 1e3
        weights, value, slope = moved, float(lower), slope + change
    log.warning("the kernel weights have not converged after %d iterations. Raise --tolerance.", MOST_ITERATIONS)
    return weights


class Margins:
    """The SVMs' objectives as functions of the weights. Each solution starts from the last one's support vectors."""

    def __init__(self, svm: Svm) -> None:
        self.svm = svm
        self._support: dict[str, BoolArray] = {}

    def of(self, training: Training, weights: FloatArray) -> tuple[float, FloatArray]:
        """Return one SVM's objective and its gradient, which holds only because C stays as it is at equal weights."""
        problems, scales, name = training.problems, training.scales, training.models[0]
        cost = self.svm.cost_for(problems, (scales / len(scales)).tolist())
        machine = self.svm.solve(problems, (weights * scales).tolist(), cost, self._support.get(name))
        on_impostors = (weights * scales) @ machine.responses[:, len(problems[0].own) :] + machine.bias
        self._support[name] = on_impostors > -1.05
        slope = -0.5 * scales * (machine.responses @ machine.coefficients)
        return float(np.abs(machine.coefficients).sum() + weights @ slope), slope

    def total(self, combination: Combination, weights: FloatArray) -> tuple[float, FloatArray]:
        values, slopes = zip(*_over(combination, partial(self.of, weights=weights)), strict=True)
        return sum(values), np.sum(slopes, axis=0)


def _over(combination: Combination, function: Callable[[Training], object]) -> Iterable:
    return progress(combination.map(function), len(combination.machines), "models")


def learn_weights(
    combination: Combination, margins: Margins, zeta: float, tied: bool, tolerance: float
) -> dict[str, FloatArray]:
    """Return one row of weights under '*' if they are tied over the models, and otherwise a row for each model."""
    count = len(combination.kernels)
    if tied:
        return {"*": minimise(partial(margins.total, combination), count, zeta, tolerance)}
    rows = _over(combination, lambda training: minimise(partial(margins.of, training), count, zeta, tolerance))
    return {model: row for models, row in zip(combination.machines, rows, strict=True) for model in models}
