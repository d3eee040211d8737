"""Sparse vectors whose features are named by 64-bit keys, and their dot products."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, offsets_of, single
from sv.kernels import gram
from sv.kernels.base import Kernel
from sv.records import Record
from sv.threads import ordered_map

# A feature that this share of all pairs have in common costs less in a dense product.
DENSE_SHARE = 0.003


class Sparse(Record, tag="sparse-vector"):
    keys: IntArray  # int64, rising
    values: FloatArray


def summed(keys: IntArray, values: FloatArray) -> Sparse:
    """Add up the values of equal keys."""
    distinct, places = np.unique(keys, return_inverse=True)
    return Sparse(distinct, np.bincount(places, values, len(distinct)).astype(np.float64))


def find(known: IntArray, keys: IntArray) -> IntArray:
    """Return each key's place among the sorted `known`, or their number if it is not there."""
    places = np.searchsorted(known, keys)
    return np.where(known[np.minimum(places, len(known) - 1)] == keys, places, len(known)) if len(known) else places


def _matrices(a: Sequence[Sparse], b: Sequence[Sparse] | None) -> tuple[Any, Any]:
    """Return both as sparse matrices with the same columns."""
    from scipy.sparse import csr_array

    every = [*a, *(b or [])]
    keys, columns = np.unique(np.concatenate([each.keys for each in every]), return_inverse=True)
    values, offsets = single(np.concatenate([each.values for each in every])), offsets_of(len(e.keys) for e in every)
    matrix = csr_array((values, columns, offsets), (len(every), len(keys)))
    return (matrix, matrix) if b is None else (matrix[: len(a)], matrix[len(a) :])


class SparseKernel(Kernel):
    """The dot product of sparse vectors."""

    def gram(self, a: Sequence[Sparse], b: Sequence[Sparse] | None = None) -> FloatArray:
        if not len(a) or (b is not None and not len(b)):
            return np.zeros((len(a), len(a if b is None else b)), np.float32)
        left, right = _matrices(a, b)
        shares = np.prod(
            [np.bincount(each.indices, minlength=each.shape[1]) / each.shape[0] for each in (left, right)], 0
        )
        rare = np.flatnonzero((shares > 0) & (shares < DENSE_SHARE))
        result = (left[:, rare] @ right[:, rare].T).toarray()
        common = np.flatnonzero(shares >= DENSE_SHARE)
        for start in range(0, len(common), 4096):
            columns = common[start : start + 4096]
            result += gram.products(left[:, columns].toarray(), None if b is None else right[:, columns].toarray())
        return result

    def pairs(self, a: Sequence[Sparse], b: Sequence[Sparse], left: IntArray, right: IntArray) -> FloatArray:
        if not len(left):
            return np.zeros(0)
        first, second = _matrices(a, b)

        def products(rows: Sequence[int]) -> FloatArray:
            return (first[left[rows]] * second[right[rows]]).sum(axis=1, dtype=np.float64)

        return np.concatenate(list(ordered_map(products, batches(range(len(left)), 256))))

    def diagonal(self, points: Sequence[Sparse]) -> FloatArray:
        return single([np.square(each.values, dtype=np.float64).sum() for each in points])
