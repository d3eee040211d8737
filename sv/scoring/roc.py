"""The ROC and its convex hull, from which every threshold-free error rate follows. Tied scores move together."""

from functools import cached_property

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray
from sv.scoring.costs import Point


class Roc:
    """Counts or weights of targets and non-targets in bins of rising score.

    A trial is accepted if its score reaches the threshold. Vertex k rejects the first k bins.
    """

    def __init__(self, targets: FloatArray, nontargets: FloatArray, thresholds: FloatArray | None = None) -> None:
        self._below = np.concatenate([[0], np.cumsum(targets)]), np.concatenate([[0], np.cumsum(nontargets)])
        self.misses = self._below[0] / self._below[0][-1]
        self.false_alarms = 1 - self._below[1] / self._below[1][-1]
        self.thresholds = thresholds

    @cached_property
    def hull(self) -> IntArray:
        """The vertices of the convex hull, which are also the steps of the best monotone calibration."""
        targets, nontargets = (each.astype(np.float64) for each in self._below)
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
        misses, false_alarms = self.misses[self.hull], self.false_alarms[self.hull]
        return float(np.interp(0, misses - false_alarms, misses))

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
        assert self.thresholds is not None
        gaps = np.abs(self.misses - self.false_alarms) if point is None else self.costs(point)
        return float(self.thresholds[gaps.argmin()])


def bins_of(scores: FloatArray, targets: BoolArray) -> tuple[IntArray, int]:
    """Return each trial's bin, and the number of bins: one for each target score, and one for each gap."""
    values = np.unique(scores[targets])
    return np.searchsorted(values, scores, "left") + np.searchsorted(values, scores, "right"), 2 * len(values) + 1


def roc_of(scores: FloatArray, targets: BoolArray) -> Roc:
    """Return the ROC of some trials, with a vertex at each of its corners."""
    values, counts = np.unique(scores[targets], return_counts=True)
    others = scores[~targets]
    others.sort()
    edges = np.column_stack([np.searchsorted(others, values, side) for side in ("left", "right")]).ravel()
    in_bins = np.zeros(2 * len(values) + 1)
    in_bins[1::2] = counts
    thresholds = np.concatenate([[-np.inf], np.column_stack([values, np.nextafter(values, np.inf)]).ravel(), [np.inf]])
    return Roc(in_bins, np.diff(edges, prepend=0, append=len(others)), thresholds)
