"""Linear fusion and calibration of scores."""

from collections.abc import Callable

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.errors import DataError
from sv.records import Record, Settings, setting
from sv.scoring.roc import roc_of
from sv.scoring.speakers import Speakers, folds

# A trace of penalty on the standardised weights keeps them finite when the classes are separable.
RIDGE = 1e-6


class Fusion(Record, tag="fusion"):
    """score = Σ weights·scores + offset."""

    weights: FloatArray
    offset: float

    def __call__(self, scores: FloatArray) -> FloatArray:
        return scores @ self.weights + self.offset


def softplus(values: FloatArray) -> FloatArray:
    """Return log(1 + exp(values)) without overflow."""
    return np.maximum(values, 0) + np.log1p(np.exp(-np.minimum(np.abs(values), 700)))


def _standardised(scores: FloatArray) -> tuple[FloatArray, Callable[[FloatArray], Fusion]]:
    """Return standardised scores with a column of ones, and the way back from weights on those."""
    mean, deviation = scores.mean(axis=0), scores.std(axis=0)
    deviation = np.where(deviation > 1e-12 * np.abs(mean), deviation, np.inf)

    def restore(found: FloatArray) -> Fusion:
        return Fusion(found[:-1] / deviation, float(found[-1] - found[:-1] @ (mean / deviation)))

    return np.column_stack([(scores - mean) / deviation, np.ones(len(scores))]), restore


def _newton(
    inputs: FloatArray,
    shares: FloatArray,
    shift: FloatArray | float,
    ridge: float,
    loss: Callable[[FloatArray], tuple[FloatArray, FloatArray, FloatArray]],
) -> FloatArray:
    """Minimise Σ share·loss(input·w + shift) + ½ ridge·|w|², the last weight unpenalised."""
    penalty = np.append(np.full(inputs.shape[1] - 1, ridge), 1e-12)

    def measure(weights: FloatArray) -> tuple[float, FloatArray, FloatArray]:
        value, slope, curvature = loss(inputs @ weights + shift)
        return shares @ value + 0.5 * penalty @ weights**2, slope, curvature

    weights = np.zeros(inputs.shape[1])
    value, slope, curvature = measure(weights)
    for _ in range(100):
        gradient = inputs.T @ (shares * slope) + penalty * weights
        step = np.linalg.solve((inputs.T * (shares * curvature)) @ inputs + np.diag(penalty), gradient)
        if gradient @ step < 1e-14:
            break
        while (tried := measure(weights - step))[0] > value and np.abs(step).max() > 1e-12:
            step /= 2
        weights, (value, slope, curvature) = weights - step, tried
    return weights


def logistic(scores: FloatArray, targets: BoolArray, log_odds: float, ridge: float = RIDGE) -> Fusion:
    """Return a fusion into log-likelihood ratios, by prior-weighted logistic regression (Brümmer et al., 2007)."""
    inputs, restore = _standardised(scores)
    prior, signs = 1 / (1 + np.exp(-log_odds)), np.where(targets, 1.0, -1.0)
    shares = np.where(targets, prior / targets.sum(), (1 - prior) / (~targets).sum()) / min(prior, 1 - prior)

    def loss(margins: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        value = softplus(-margins)
        right = np.exp(-value)
        return value, right - 1, right * (1 - right)

    return restore(_newton(inputs * signs[:, None], shares, signs * log_odds, ridge, loss))


def post_classifier(scores: FloatArray, targets: BoolArray) -> Fusion:
    """Return a linear SVM on the standardised scores, with the classes balanced and C = 1 / mean K(x, x).

    It is solved in the primal, on a hinge whose corner is rounded over 0.01 (after Chapelle, 2007): a Gram matrix over
    millions of trials is out of reach, and there are only a few weights.
    """
    inputs, restore = _standardised(scores)
    signed = inputs * np.where(targets, 1.0, -1.0)[:, None]
    shares = np.where(targets, 1 / targets.sum(), 1 / (~targets).sum())
    ridge = scores.shape[1] / (~targets).sum()
    width = 0.01

    def loss(margins: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        root = np.sqrt((1 - margins) ** 2 + width**2)
        return (1 - margins + root) / 2, -((1 - margins) / root + 1) / 2, width**2 / (2 * root**3)

    return restore(_newton(signed, shares, 0.0, ridge, loss))


def least_error(errors: FloatArray) -> int:
    """Return the place of the least error on a grid, and among equals the one nearest the middle."""
    return int(np.lexsort((np.abs(np.arange(len(errors)) - (len(errors) - 1) / 2), np.round(errors, 12)))[0])


def min_eer(scores: FloatArray, targets: BoolArray) -> Fusion:
    """Return the weighting of two standardised systems, in steps of 0.01, that has the least EER."""
    if scores.shape[1] != 2:
        raise DataError(
            f"the minimum-EER search weighs two systems, and {scores.shape[1]} were given. Use --method logistic."
        )
    inputs, restore = _standardised(scores)
    grid = np.array([[share, 1 - share, 0] for share in np.linspace(0, 1, 101)])
    return restore(grid[least_error(np.array([roc_of(inputs @ each, targets).eer() for each in grid]))])


class Method(Settings):
    method: str = setting(
        "logistic",
        "How weights are trained. Only logistic regression calibrates.",
        choices=("logistic", "svm", "min-eer"),
    )

    def train(self, scores: FloatArray, targets: BoolArray, log_odds: float) -> Fusion:
        if self.method == "logistic":
            return logistic(scores, targets, log_odds)
        return (post_classifier if self.method == "svm" else min_eer)(scores, targets)


def cross_validated(
    train: Callable[[FloatArray, BoolArray], Fusion],
    scores: FloatArray,
    labels: np.ndarray,
    speakers: Speakers,
    count: int,
) -> FloatArray:
    """Score each trial with a fusion that saw neither of its speakers. Labels are 1, 0, or -1 for unknown."""
    fused = np.empty(len(scores))
    for fit, held in folds(speakers, count, labels == 1):
        fit &= labels >= 0
        targets = labels[fit] == 1
        if targets.all() or not targets.any():
            raise DataError(
                "the key has too few speakers to cross-validate: without two of them, one class is empty. Train the "
                "weights on other trials (train-fusion), or pass --oracle to train on the trials that are scored."
            )
        fused[held] = train(scores[fit], targets)(scores[held])
    return fused
