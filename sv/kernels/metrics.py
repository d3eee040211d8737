"""Diagonal metrics on explicit features."""

import numpy as np

from sv.arrays import FloatArray, single
from sv.kernels import gram
from sv.records import Record

FLOOR = 1e-3


class Metric(Record, tag="metric"):
    """x becomes (x - mean)·scale."""

    mean: FloatArray
    scale: FloatArray

    def apply(self, vectors: FloatArray) -> FloatArray:
        """Apply it in place."""
        gram.standardise(vectors, single(self.mean), single(self.scale))
        return vectors


def unit_variance(mean: FloatArray, variance: FloatArray) -> FloatArray:
    """Return the scale that gives each feature the variance 1/F, so that K(x, x) averages 1.

    A deviation is floored at a thousandth of the median. A feature that did not vary gets the median itself: the
    floor would let the first example that does vary in it outweigh all the other features.
    """
    deviation = np.sqrt(variance)
    varies = deviation > 1e-7 * np.abs(mean)
    typical = np.median(deviation[varies]) if varies.any() else 1.0
    return single(1 / (np.where(varies, np.maximum(deviation, FLOOR * typical), typical) * np.sqrt(len(mean))))
