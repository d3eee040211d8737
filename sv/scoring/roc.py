"""The ROC and its convex hull, from which every threshold-free error rate follows. Tied scores move together."""

from functools import cached_property

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray
from sv.scoring.costs import Point


def equal_error(misses: FloatArray, false_alarms: FloatArray) -> FloatArray:
    """Return where the convex hull of each of several ROCs, (curves, vertices), crosses the diagonal.

    A chord across the diagonal is lowered to the vertex furthest below it, until none is below.
    """
    curves = np.arange(len(misses))
    left, right = np.zeros(len(misses), np.intp), np.full(len(misses), -1)
    while True:
        fall = false_alarms[curves, left] - false_alarms[curves, right]
        rise = misses[curves, right] - misses[curves, left]
        heights = fall[:, None] * misses + rise[:, None] * false_alarms
        lowest, chord = heights.argmin(axis=1), heights[curves, left]
        below = heights[curves, lowest] < chord * (1 - 1e-12)
        if not below.any():
            return chord / (fall + rise)
        past = misses[curves, lowest] > false_alarms[curves, lowest]
        left, right = np.where(below & ~past, lowest, left), np.where(below & past, lowest, right)


def rates_of(targets: FloatArray, nontargets: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the miss and false-alarm rates on rejecting the first 0, 1, ... bins, which lie along the last axis."""
    misses, rejected = (np.insert(np.cumsum(each, axis=-1), 0, 0, axis=-1) for each in (targets, nontargets))
    return misses / misses[..., -1:], (rejected[..., -1:] - rejected) / rejected[..., -1:]


class Roc:
    """Counts of targets and non-targets in bins of rising score.

    A trial is accepted if its score reaches the threshold. Vertex k rejects the first k bins.
    """

    def __init__(self, targets: FloatArray, nontargets: FloatArray, thresholds: FloatArray) -> None:
        self._counts = targets, nontargets
        self.misses, self.false_alarms = rates_of(targets, nontargets)
        self.thresholds = thresholds

    @cached_property
    def hull(self) -> IntArray:
        """The vertices of the convex hull, which are also the steps of the best monotone calibration."""
        targets, nontargets = (np.append(0.0, np.cumsum(each)) for each in self._counts)
        kept = np.flatnonzero(np.append(True, np.diff(targets + nontargets) > 0))
        while len(kept) > 2:
            up, across = np.diff(targets[kept]), np.diff(nontargets[kept])
            convex = up[:-1] * across[1:] < up[1:] * across[:-1]
            if convex.all():
                break
            kept = kept[np.concatenate([[True], convex, [True]])]
        return kept

    def eer(self) -> float:
        """Return the rate at which the hull crosses the diagonal."""
        return float(equal_error(self.misses[None], self.false_alarms[None])[0])

    def costs(self, point: Point) -> FloatArray:
        miss, false_alarm = point.weights()
        return miss * self.misses + false_alarm * self.false_alarms

    def min_dcf(self, point: Point) -> float:
        return float(self.costs(point).min())

    def min_cllr(self) -> float:
        """Return Cllr after the best monotone calibration (Brümmer and du Preez, 2006)."""
        targets, nontargets = np.diff(self.misses[self.hull]), -np.diff(self.false_alarms[self.hull])
        both = targets + nontargets
        return float(
            sum((own[own > 0] * np.log2(both[own > 0] / own[own > 0])).sum() for own in (targets, nontargets)) / 2
        )

    def threshold(self, point: Point | None = None) -> float:
        """Return the threshold of the least cost or, for None, the one where the two rates are nearest."""
        gaps = np.abs(self.misses - self.false_alarms) if point is None else self.costs(point)
        return float(self.thresholds[gaps.argmin()])


def bins_of(scores: FloatArray, targets: BoolArray) -> tuple[IntArray, int]:
    """Return each trial's bin, and the number of bins: the fewest that keep every corner of the ROC."""
    values = np.unique(scores[targets])
    bins = np.searchsorted(values, scores, "left") + np.searchsorted(values, scores, "right")
    mixed = np.bincount(bins[~targets], minlength=2 * len(values) + 1) > 0
    # Targets with no non-target between or among them share a bin.
    starts = mixed | np.append(True, mixed[:-1])
    return (np.cumsum(starts) - 1)[bins], int(starts.sum())


def roc_of(scores: FloatArray, targets: BoolArray) -> Roc:
    """Return the ROC of some trials, with a vertex at each of its corners and where the two rates are nearest."""
    own, others = np.sort(scores[targets]), np.sort(scores[~targets])
    balanced = np.arange(len(own)) / len(own) >= 1 - np.searchsorted(others, own) / len(others)
    nearest = others[min(round(len(others) * balanced.mean()), len(others) - 1)]
    values = np.unique(np.append(own, nearest))
    counts = np.diff(np.searchsorted(own, values), append=len(own))
    edges = np.column_stack([np.searchsorted(others, values, side) for side in ("left", "right")]).ravel()
    in_bins = np.zeros(2 * len(values) + 1)
    in_bins[1::2] = counts
    thresholds = np.concatenate([[-np.inf], np.column_stack([values, np.nextafter(values, np.inf)]).ravel(), [np.inf]])
    return Roc(in_bins, np.diff(edges, prepend=0, append=len(others)), thresholds)
