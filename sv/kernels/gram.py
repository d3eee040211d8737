"""Products of feature vectors, in tiles over the threads. The tiles do not depend on the thread count."""

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, IntArray, single
from sv.threads import for_each, ordered_map

_gram = compiled.load("sv.kernels._gram")
moments, standardise, pack, unpack = _gram.moments, _gram.standardise, _gram.pack, _gram.unpack

ROWS = 512
# Features summed in float32 by one product; the slices are added in float64.
SLICE = 2**14
# One large product does about this many pairs in the time that one pair takes alone.
DENSE_GAIN = 10


def _product(a: FloatArray, b: FloatArray) -> FloatArray:
    if a.shape[1] <= SLICE:
        return a @ b.T
    total = np.zeros((len(a), len(b)))
    for start in range(0, a.shape[1], SLICE):
        _gram.accumulate(total, a[:, start : start + SLICE] @ b[:, start : start + SLICE].T)
    return total


def _tiles(count: int) -> list[slice]:
    size = -(-count // -(-count // ROWS)) if count else 1
    return [slice(start, start + size) for start in range(0, count, size)]


def products(a: FloatArray, b: FloatArray | None = None) -> FloatArray:
    """Return a·bᵀ in float32, or a·aᵀ at half the cost."""
    other = a if b is None else b
    result = np.empty((len(a), len(other)), np.float32)

    def fill(tile: tuple[slice, slice]) -> None:
        rows, columns = tile
        result[rows, columns] = part = _product(a[rows], other[columns])
        if b is None:
            result[columns, rows] = part.T

    tiles = [(rows, columns) for rows in _tiles(len(a)) for columns in _tiles(len(other))]
    if b is None:
        # The half-price tiles on the diagonal go last, which evens out the threads.
        tiles = [tile for tile in tiles if tile[1].start < tile[0].start] + [(rows, rows) for rows in _tiles(len(a))]
    for_each(fill, tiles)
    return result


def paired(a: FloatArray, b: FloatArray, left: IntArray, right: IntArray) -> FloatArray:
    """Return a[left[k]] · b[right[k]] for each k."""
    if len(left) * DENSE_GAIN > len(a) * len(b):
        return products(a, b)[left, right].astype(np.float64)
    a, b, left, right = (
        single(a),
        single(b),
        np.ascontiguousarray(left, np.int64),
        np.ascontiguousarray(right, np.int64),
    )
    pieces = [slice(start, start + 1024) for start in range(0, len(left), 1024)]
    return np.concatenate(
        [np.zeros(0), *ordered_map(lambda piece: _gram.paired(a, b, left[piece], right[piece]), pieces)]
    )


def squared_norms(vectors: FloatArray) -> FloatArray:
    every = np.arange(len(vectors))
    return _gram.paired(vectors, vectors, every, every)
