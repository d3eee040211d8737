"""The factor analysis of a GMM's means, which i-vectors and JFA share (Kenny et al., 2007).

A session's means are the UBM's plus U x + V y, where x belongs to the session and y to its speaker, and both are
standard normal. Everything here is measured in the UBM's standard deviations.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property, reduce
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, IntArray, single
from sv.gmm.model import Gmm, Stats
from sv.records import Record
from sv.threads import for_each

# Memory for the rank × rank matrices of one batch of sessions.
BATCH_BYTES = 2**22


class Sessions(NamedTuple):
    """Σγ (sessions, components) and Σγ(x - μ)/σ (sessions, components·dim). Speaker k has offsets[k]:offsets[k + 1]."""

    occupancy: FloatArray
    first: FloatArray
    offsets: IntArray

    def pooled(self, values: FloatArray) -> FloatArray:
        """Sum a value of each session over each speaker."""
        return values if len(values) == len(self.offsets) - 1 else np.add.reduceat(values, self.offsets[:-1])

    def spread(self, values: FloatArray) -> FloatArray:
        """Give each session its speaker's value."""
        return values if len(values) == self.offsets[-1] else np.repeat(values, np.diff(self.offsets), axis=0)

    def expected(self, shifts: FloatArray) -> FloatArray:
        """Return what `first` would be if each session's means moved by its row of `shifts`."""
        return (self.occupancy[:, :, None] * shifts.reshape(*self.occupancy.shape, -1)).reshape(self.first.shape)


def statistics(ubm: Gmm, utterances: Iterable[FloatArray]) -> tuple[FloatArray, FloatArray]:
    """Return a row of `Sessions` for the utterances of one session."""
    stats = reduce(Stats.plus, map(ubm.statistics, utterances))
    return single(stats.occupancy), single(stats.deviations(ubm.means) / ubm.deviations).ravel()


def sessions_of(speakers: Sequence[Sequence[tuple[FloatArray, FloatArray]]]) -> Sessions:
    occupancy, first = zip(*(row for rows in speakers for row in rows), strict=True)
    return Sessions(np.array(occupancy), np.array(first), np.cumsum([0, *map(len, speakers)]))


def batch_size(rank: int) -> int:
    return int(np.clip(BATCH_BYTES // (8 * rank**2), 16, 64))


@cache
def _triangle(size: int) -> tuple[IntArray, IntArray]:
    rows, columns = np.tril_indices(size)
    places = np.empty((size, size), np.intp)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    return rows * size + columns, places


def pack(matrices: FloatArray) -> FloatArray:
    """Return the lower triangles of symmetric matrices, which halves the largest products."""
    return matrices.reshape(len(matrices), -1).take(_triangle(matrices.shape[1])[0], axis=1)


def unpack(triangles: FloatArray, size: int) -> FloatArray:
    return triangles.take(_triangle(size)[1], axis=1)


def times(matrices: FloatArray, vectors: FloatArray) -> FloatArray:
    """Multiply each vector by its own matrix."""
    return (matrices @ vectors[..., None])[..., 0]


def invert(matrices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the inverses and log determinants of positive definite matrices.

    Halving them leaves nearly all the work to matrix products, which at these sizes are much faster than LAPACK.
    """
    size = matrices.shape[1]
    if size <= 12:
        return np.linalg.inv(matrices), np.linalg.slogdet(matrices)[1]
    head, tail, result = slice(size // 2), slice(size // 2, size), np.empty_like(matrices)
    corner, first = invert(matrices[:, head, head])
    slope = matrices[:, tail, head] @ corner
    result[:, tail, tail], second = invert(matrices[:, tail, tail] - slope @ matrices[:, head, tail])
    result[:, tail, head] = across = -result[:, tail, tail] @ slope
    result[:, head, tail] = across.mT
    result[:, head, head] = corner - slope.mT @ across
    return result, first + second


class Posterior:
    """The factors of some speakers and their sessions. Only the means depend on more than the occupancies."""

    def __init__(self, loadings: "Loadings", sessions: Sessions) -> None:
        self.sessions, self.split = sessions, loadings.session_rank
        x, y = slice(self.split), slice(self.split, None)
        joint = unpack(sessions.occupancy @ loadings.products, loadings.rank).astype(np.float64)
        # Given y, each x has this covariance, and its mean falls by slope·y.
        self.conditional, session_volumes = invert(joint[:, x, x] + np.eye(self.split))
        self.slope = self.conditional @ joint[:, x, y]
        told = joint[:, y, y] - joint[:, y, x] @ self.slope if self.split else joint
        self.precision = sessions.pooled(told) + np.eye(loadings.rank - self.split)
        self._session_volumes = sessions.pooled(session_volumes)

    @cached_property
    def inverse(self) -> tuple[FloatArray, FloatArray]:
        return invert(self.precision)

    def evidence(self, projections: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From each session's [U V]ᵀf, return its mean of x at y = 0, and what it adds to precision·E[y]."""
        on_x = projections[:, : self.split]
        return times(self.conditional, on_x), projections[:, self.split :] - times(self.slope.mT, on_x)

    def means(self, projections: FloatArray) -> FloatArray:
        """Return E[x y] for each session."""
        alone, told = self.evidence(projections)
        speaker = self.sessions.spread(times(self.inverse[0], self.sessions.pooled(told)))
        return np.hstack([alone - times(self.slope, speaker), speaker])

    def moments(self, means: FloatArray) -> FloatArray:
        """Return the second moment of [x y] for each session."""
        x, y = slice(self.split), slice(self.split, None)
        result, speaker = means[:, :, None] * means[:, None], self.sessions.spread(self.inverse[0])
        across = self.slope @ speaker
        result[:, y, y] += speaker
        result[:, x, y] -= across
        result[:, y, x] -= across.mT
        result[:, x, x] += self.conditional + across @ self.slope.mT
        return result

    def log_likelihoods(self, projections: FloatArray, means: FloatArray) -> FloatArray:
        """Return each speaker's log-likelihood over the UBM's, with the factors integrated out."""
        return (self.sessions.pooled(np.vecdot(projections, means)) - self._session_volumes - self.inverse[1]) / 2


class Loadings(Record, tag="loadings"):
    """[U V] as (components, dim, rank) in float32. Its first `session_rank` columns are U."""

    matrix: FloatArray
    session_rank: int

    @property
    def rank(self) -> int:
        return self.matrix.shape[2]

    @property
    def flat(self) -> FloatArray:
        return self.matrix.reshape(-1, self.rank)

    def tiles(self) -> list[slice]:
        """Cut the components into pieces whose rank × rank matrices are small."""
        size = batch_size(self.rank)
        return [slice(start, start + size) for start in range(0, len(self.matrix), size)]

    @cached_property
    def products(self) -> FloatArray:
        """Each component's [U V]ᵀ[U V], packed."""
        result = np.empty((len(self.matrix), self.rank * (self.rank + 1) // 2), np.float32)
        for_each(lambda tile: np.copyto(result[tile], pack(self.matrix[tile].mT @ self.matrix[tile])), self.tiles())
        return result

    def prepare(self) -> "Loadings":
        """Compute the products now, before several threads would each do so."""
        assert self.products is not None
        return self

    def project(self, first: FloatArray) -> FloatArray:
        return (first @ self.flat).astype(np.float64)

    def shifts(self, factors: FloatArray) -> FloatArray:
        """Return U x + V y for each row [x y]."""
        return single(factors) @ self.flat.T
