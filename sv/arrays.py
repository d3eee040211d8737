"""Array types, and the small index and layout operations that several layers need."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
IntArray = NDArray[np.integer[Any]]
BoolArray = NDArray[np.bool_]
T = TypeVar("T")


def aligned(*shape: int) -> FloatArray:
    """Return float32 zeros that start on a cache line."""
    size = math.prod(shape)
    raw = np.zeros(size + 16, np.float32)
    skip = -raw.__array_interface__["data"][0] % 64 // 4
    return raw[skip : skip + size].reshape(shape)


def single(values: Any) -> FloatArray:
    """Return contiguous float32, as the compiled loops take it."""
    return np.ascontiguousarray(values, np.float32)


def offsets_of(lengths: Iterable[int]) -> IntArray:
    """Return where each of several runs starts, and last where they all end."""
    return np.concatenate([[0], np.cumsum(np.fromiter(lengths, np.int64))])


def runs(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the ranges start, ..., start + length - 1, one after another."""
    ends = np.cumsum(lengths)
    return np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1] if len(ends) else 0)


def groups(keys: IntArray) -> Iterator[tuple[int, IntArray]]:
    """Yield each distinct key, in rising order, with the positions that hold it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    for key, (start, end) in zip(distinct.tolist(), pairwise([*starts.tolist(), len(keys)]), strict=True):
        yield key, order[start:end]


def batches(items: Sequence[T], size: int) -> list[Sequence[T]]:
    """Cut a sequence into pieces of at most `size`."""
    return [items[start : start + size] for start in range(0, len(items), size)]
