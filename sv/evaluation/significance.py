"""How far error rates can be trusted: intervals and paired tests by resampling speakers, and McNemar's test."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.errors import DataError
from sv.records import Settings, setting
from sv.scoring.costs import Costs, Point
from sv.scoring.roc import Roc, bins_of, roc_of
from sv.scoring.speakers import Speakers


class Resampling(Settings):
    resamples: int = setting(1000, "Times that the speakers are drawn again, with replacement.", least=20, most=100000)
    confidence: float = setting(0.95, "Coverage of the intervals.", above=0, most=0.999)
    seed: int = setting(0, "Seed for the draws.", least=0)

    def interval(self, draws: FloatArray) -> tuple[float, float]:
        low, high = np.quantile(draws, [(1 - self.confidence) / 2, (1 + self.confidence) / 2])
        return float(low), float(high)


def resample(
    scores: FloatArray, targets: BoolArray, speakers: Speakers, costs: Costs, settings: Resampling
) -> FloatArray:
    """Return the EER and minDCF of each draw of the speakers, as (resamples, 2).

    A trial counts as often as the product of its two speakers' counts, or as its one speaker's. The draws depend
    only on the seed and the trials, so those of two systems are paired.
    """
    bins, count = bins_of(scores, targets)
    total = len(speakers.names)
    pairs, pair = np.unique(speakers.enrolled.astype(np.int64) * total + speakers.tested, return_inverse=True)
    cells, sizes = np.unique((2 * bins + targets) * len(pairs) + pair, return_counts=True)
    cell_bin, cell_pair = np.divmod(cells, len(pairs))
    first, second = np.divmod(pairs, total)
    generator, points = np.random.default_rng(settings.seed), costs.points()
    draws = []
    for _ in range(10 * settings.resamples):
        drawn = np.bincount(generator.integers(total, size=total), minlength=total)
        weights = drawn[first] * np.where(first == second, 1, drawn[second])
        nontarget, target = np.bincount(cell_bin, sizes * weights[cell_pair], 2 * count).reshape(count, 2).T
        if target.any() and nontarget.any():
            roc = Roc(target.astype(np.float64), nontarget.astype(np.float64))
            draws.append((roc.eer(), sum(roc.min_dcf(point) for point in points) / len(points)))
            if len(draws) == settings.resamples:
                return np.array(draws)
    raise DataError("there are too few speakers to resample: most draws lose all the trials of one class.")


def paired_p(first: FloatArray, second: FloatArray) -> float:
    """Return the two-sided p-value that two systems are equal, from their paired draws."""
    tail = min((first <= second).sum(), (first >= second).sum())
    return float(min(1.0, 2 * (tail + 1) / (len(first) + 1)))


class McNemar(NamedTuple):
    """The trials that only the first system gets wrong, those that only the second does, and the p-value."""

    only_first: int
    only_second: int
    p: float


def mcnemar(first: FloatArray, second: FloatArray, targets: BoolArray, point: Point | None = None) -> McNemar:
    """Test two systems, each at its threshold of least cost or, for None, of equal error (Gillick and Cox, 1989)."""
    wrong = [(scores >= roc_of(scores, targets).threshold(point)) != targets for scores in (first, second)]
    one, other = int((wrong[0] & ~wrong[1]).sum()), int((wrong[1] & ~wrong[0]).sum())
    count, fewer = one + other, min(one, other)
    # The exact binomial tail, summed down from its largest term.
    top = math.lgamma(count + 1) - math.lgamma(fewer + 1) - math.lgamma(count - fewer + 1) - count * math.log(2)
    steps = np.arange(fewer, 0, -1)
    with np.errstate(under="ignore"):
        tail = math.exp(top) * (1 + np.cumprod(steps / (count - steps + 1)).sum())
    return McNemar(one, other, float(min(1.0, 2 * tail)))


class Difference(NamedTuple):
    """The first system's EER or minDCF less the second's, with its interval and p-value by resampling speakers."""

    value: float
    low: float
    high: float
    p: float


def differences(
    observed: Sequence[float], first: FloatArray, second: FloatArray, settings: Resampling
) -> list[Difference]:
    """Return the differences in EER and in minDCF, given those observed and both systems' draws."""
    return [
        Difference(value, *settings.interval(first[:, k] - second[:, k]), paired_p(first[:, k], second[:, k]))
        for k, value in enumerate(observed)
    ]
