"""How far error rates can be trusted: intervals and paired tests by resampling speakers, and McNemar's test."""

import math
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray
from sv.errors import DataError
from sv.records import Settings, setting
from sv.scoring.costs import Costs, Point
from sv.scoring.roc import Roc, bins_of, equal_error, rates_of
from sv.scoring.speakers import Speakers


class Resampling(Settings):
    resamples: int = setting(1000, "Times that the speakers are drawn again, with replacement.", least=20, most=100000)
    confidence: float = setting(0.95, "Coverage of the intervals.", above=0, most=0.999)
    seed: int = setting(0, "Seed for the draws.", least=0)

    def interval(self, draws: FloatArray) -> tuple[float, float]:
        low, high = np.quantile(draws, [(1 - self.confidence) / 2, (1 + self.confidence) / 2])
        return float(low), float(high)


class _Cells:
    """Trials counted by their bin of the ROC, their class and their two speakers."""

    def __init__(self, scores: FloatArray, targets: BoolArray, speakers: Speakers) -> None:
        bins, self.bins = bins_of(scores, targets)
        # A trial of one speaker has for its second an extra one, who is always drawn once.
        width = len(speakers.names) + 1
        low, high = np.minimum(speakers.enrolled, speakers.tested), np.maximum(speakers.enrolled, speakers.tested)
        pairs, pair = np.unique(
            low.astype(np.int64) * width + np.where(low == high, width - 1, high), return_inverse=True
        )
        cells, sizes = np.unique((2 * bins + targets) * len(pairs) + pair, return_counts=True)
        self.slots, pair = np.divmod(cells, len(pairs))
        self.first, self.second = np.divmod(pairs[pair], width)
        self.sizes = sizes.astype(np.float32)

    def weigh(self, drawn: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return the targets and non-targets, (draws, bins), given each speaker's count, (draws, speakers)."""
        counts = np.vstack([drawn.T, np.ones(len(drawn))]).astype(np.float32)
        totals, step = np.zeros((2 * self.bins, len(drawn))), max(64, 2**16 // len(drawn))
        for start in range(0, len(self.slots), step):
            part = slice(start, start + step)
            weights = counts.take(self.first[part], axis=0)
            weights *= counts.take(self.second[part], axis=0)
            slots, slot = np.unique(self.slots[part], return_inverse=True)
            into = np.zeros((len(slots), len(slot)), np.float32)
            into[slot, np.arange(len(slot))] = self.sizes[part]
            totals[slots] += into @ weights
        return np.ascontiguousarray(totals[1::2].T), np.ascontiguousarray(totals[::2].T)


def resample(
    scores: FloatArray, targets: BoolArray, speakers: Speakers, costs: Costs, settings: Resampling
) -> FloatArray:
    """Return the EER and minDCF of each draw of the speakers, as (resamples, 2).

    A trial counts as often as the product of its two speakers' counts, or as its one speaker's. The draws depend
    only on the seed and the trials, so those of two systems are paired.
    """
    cells, total = _Cells(scores, targets, speakers), len(speakers.names)
    generator, weights = np.random.default_rng(settings.seed), [point.weights() for point in costs.points()]
    at_once, found = min(settings.resamples, 250, max(16, 2**21 // max(cells.bins, total))), np.empty((0, 2))
    for _ in range(0, 10 * settings.resamples, at_once):
        drawn = [np.bincount(generator.integers(total, size=total), minlength=total) for _ in range(at_once)]
        target, nontarget = cells.weigh(np.array(drawn))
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
