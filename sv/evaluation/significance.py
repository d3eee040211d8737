"""How far error rates can be trusted: intervals and paired tests by resampling speakers, and McNemar's test."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.errors import DataError
from sv.evaluation._tally import tally
from sv.records import Settings, setting
from sv.scoring.costs import Costs, Point
from sv.scoring.roc import Roc, bins_of, equal_error, rates_of
from sv.scoring.speakers import Speakers

# With fewer speakers in the target trials, the draws are much the same, and would pass for certainty.
LEAST_SPEAKERS = 5


class Resampling(Settings):
    resamples: int = setting(1000, "Times that the speakers are drawn again, with replacement.", least=20, most=100000)
    confidence: float = setting(0.95, "Coverage of the intervals.", above=0, most=0.999)
    seed: int = setting(0, "Seed for the draws.", least=0)

    def interval(self, draws: FloatArray, observed: float | None = None) -> tuple[float, float]:
        """Return percentiles of the draws. Given the observed value, they are corrected for bias (Efron, 1981).

        A rate at the best threshold needs that: a draw has fewer distinct trials, so its best is too good.
        """
        if not len(draws):
            # Nothing is known of a rate, or without `observed` of a difference between two.
            return -1.0 if observed is None else 0.0, 1.0
        normal, bias = NormalDist(), 0.0
        if observed is not None:
            below = (draws < observed - 1e-12).sum() + (np.abs(draws - observed) <= 1e-12).sum() / 2
            bias = normal.inv_cdf((below + 0.5) / (len(draws) + 1))
        reach = normal.inv_cdf((1 + self.confidence) / 2)
        low, high = np.quantile(draws, [normal.cdf(2 * bias - reach), normal.cdf(2 * bias + reach)])
        return float(low), float(high)


def resample(
    scores: FloatArray, targets: BoolArray, speakers: Speakers, costs: Costs, settings: Resampling
) -> FloatArray:
    """Return the EER and minDCF of each draw of the speakers, as (resamples, 2).

    A trial counts as often as the product of its two speakers' counts, or as its one speaker's. The draws depend
    only on the seed and the trials, so those of two systems are paired. Too few speakers give no draws.
    """
    if len(np.unique(speakers.enrolled[targets])) < LEAST_SPEAKERS:
        return np.empty((0, 2))
    (bins, count), total = bins_of(scores, targets), len(speakers.names)
    # A trial of one speaker has for its second an extra one, who is always drawn once.
    second = np.where(speakers.enrolled == speakers.tested, total, speakers.tested)
    trials = [each.astype(np.int32) for each in (bins + count * targets, speakers.enrolled, second)]
    generator, weights = np.random.default_rng(settings.seed), [point.weights() for point in costs.points()]
    at_once, found = 16 * min(max(2**16 // count, 1), 8), np.empty((0, 2))
    for _ in range(0, 10 * settings.resamples, at_once):
        drawn, totals = np.ones((at_once, total + 1), np.uint8), np.zeros((2 * count, at_once), np.uint32)
        for row in drawn:
            row[:total] = np.bincount(generator.integers(total, size=total), minlength=total)
        tally(*trials, np.ascontiguousarray(drawn.T), totals)
        nontarget, target = np.split(np.ascontiguousarray(totals.T, np.float64), 2, axis=1)
        usable = target.any(axis=1) & nontarget.any(axis=1)
        misses, false_alarms = rates_of(target[usable], nontarget[usable])
        least = np.mean([(miss * misses + alarm * false_alarms).min(axis=1) for miss, alarm in weights], axis=0)
        found = np.vstack([found, np.column_stack([equal_error(misses, false_alarms), least])])
        if len(found) >= settings.resamples:
            return found[: settings.resamples]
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


def errors(scores: FloatArray, targets: BoolArray, roc: Roc, point: Point | None = None) -> BoolArray:
    """Mark the trials that are wrong at the threshold of least cost or, for None, of equal error."""
    return (scores >= roc.threshold(point)) != targets


def mcnemar(first: BoolArray, second: BoolArray) -> McNemar:
    """Test two systems, given the trials that each gets wrong (Gillick and Cox, 1989)."""
    one, other = int(np.count_nonzero(first & ~second)), int(np.count_nonzero(second & ~first))
    count, fewer = one + other, min(one, other)
    # The exact binomial tail, summed down from its largest term.
    top = math.lgamma(count + 1) - math.lgamma(fewer + 1) - math.lgamma(count - fewer + 1) - count * math.log(2)
    steps = np.arange(fewer, 0, -1)
    with np.errstate(under="ignore"):
        tail = math.exp(top) * (1 + np.cumprod(steps / (count - steps + 1)).sum())
    return McNemar(one, other, float(min(1.0, 2 * tail)))
