"""Linear transforms of a GMM: MLLR (Leggetter and Woodland, 1995), its variances and CMLLR (Gales, 1998)."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import BoolArray, FloatArray, IntArray, single
from sv.errors import DataError
from sv.gmm.model import BEAM, Gmm, Shortlist
from sv.gmm.regression import RegressionTree
from sv.records import Record

_mllr = compiled.load("sv.gmm._mllr")
TOP = 10
SWEEPS, TOLERANCE = 50, 1e-3
# A class with fewer components than dimensions does not determine a transform. This picks the least change.
RIDGE = 1e-5


class Transform(NamedTuple):
    """In each class a mean becomes c + b + A(μ - c), about the UBM's centre c, and a covariance HΣHᵀ."""

    means: FloatArray  # (classes, dim, 1 + dim): [b A]
    variances: FloatArray  # (classes, dim, dim): H


class Alignment(NamedTuple):
    """Frames, with the likely components of each and their posteriors."""

    frames: FloatArray
    components: IntArray
    posteriors: FloatArray

    def moments(self, origins: FloatArray, second: bool) -> FloatArray:
        """Return each component's Σγζζᵀ for ζ = [1, frame - its origin], or without `second` only the first row."""
        return _mllr.moments(*self, single(origins), second)


def _alignment(frames: FloatArray, shortlist: Shortlist) -> Alignment:
    gaps = shortlist.log_joint - shortlist.log_joint.max(axis=1, keepdims=True)
    shares = np.exp(np.maximum(gaps, -BEAM)) * (gaps > -BEAM)
    return Alignment(single(frames), shortlist.components, single(shares / shares.sum(axis=1, keepdims=True)))


def block_mask(dim: int, sizes: Sequence[int]) -> BoolArray:
    """Mark the diagonal blocks of these sizes, of which the last repeats. With no sizes, mark the whole matrix."""
    if sum(sizes) > dim:
        raise DataError(f"the blocks add up to {sum(sizes)}, and the features have dimension {dim}. Change --blocks.")
    block = np.searchsorted(np.cumsum([*sizes, *[sizes[-1] if sizes else dim] * dim]), np.arange(dim), "right")
    return block[:, None] == block


class Regression(Record, tag="linear-regression"):
    """Estimates transforms of a UBM. A constrained one has H = A; otherwise H has the free entries given."""

    ubm: Gmm
    tree: RegressionTree
    free_means: BoolArray  # (dim, 1 + dim)
    free_variances: BoolArray  # (dim, dim)
    constrained: bool
    # Frames that a node needs for a transform of its own, and frames of the UBM itself that are added to the data.
    least: float
    tau: float

    @cached_property
    def _extended(self) -> FloatArray:
        return np.hstack([np.ones((self.ubm.components, 1)), self.ubm.means - self.ubm.centre])

    @cached_property
    def _products(self) -> tuple[list[FloatArray], IntArray]:
        """The distinct entries of each ξξᵀ, class by class, and the place among them of each entry of the matrix."""
        rows, columns = np.tril_indices(1 + self.ubm.dim)
        places = np.empty((1 + self.ubm.dim,) * 2, np.int64)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return [
            self._extended[own[:, None], rows] * self._extended[own[:, None], columns] for own in self.tree.members
        ], places

    def _by_row(self, matrices: FloatArray, weights: FloatArray) -> FloatArray:
        """Return Σ weight·matrix over each class's components, for each column of weights: (classes, dim, ...)."""
        weights = weights.astype(matrices.dtype)
        sums = [weights[own].T @ matrices[own].reshape(len(own), -1) for own in self.tree.members]
        return np.array(sums, np.float64).reshape(len(sums), -1, *matrices.shape[1:])

    @cached_property
    def _prior(self) -> FloatArray:
        """The moments of tau frames of the UBM, summed by row: about its centre if constrained, else each mean."""
        moments = self._extended[:, :, None] * self._extended[:, None] * self.constrained
        moments[:, 0, 0] = 1
        moments[:, 1:, 1:] += self.ubm.variances[:, None] * np.eye(self.ubm.dim)
        return self._by_row(moments, self.tau * self.ubm.weights[:, None] * self.ubm.precisions)

    def _restricted(self, squares: FloatArray, free: BoolArray) -> FloatArray:
        """Return each row's matrix G, made invertible, and with the fixed entries cut off from the free."""
        spread = self.ubm.weights @ (self.ubm.variances + self._extended[:, 1:] ** 2)
        ridge = RIDGE * squares[:, :1, :1] * np.diag([1, *spread])
        return squares * (free[:, :, None] & free[:, None]) + ridge

    def _pooled(self, occupancy: FloatArray, solve: Callable[..., FloatArray], *sums: FloatArray) -> FloatArray:
        """Return solve(frames, *sums) for each class, on the data of the node that it backs off to."""
        frames = np.array([(occupancy + self.tau * self.ubm.weights)[own].sum() for own in self.tree.members])
        result = np.empty((len(frames), *self.free_means.shape))
        for sources, users in self.tree.pools(occupancy, self.least):
            result[users] = solve(*(each[sources].sum(axis=0) + 1e-30 for each in (frames, *sums)))
        return result

    def _of_frames(self, moments: FloatArray, linear: FloatArray, free: BoolArray) -> FloatArray:
        """Return the transform of the frames that fits best, inverted into one of the model."""

        def solve(frames: float, squares: FloatArray, linear: FloatArray) -> FloatArray:
            inverses = np.linalg.inv(self._restricted(squares, free)) * (free[:, :, None] & free[:, None])
            found = _mllr.search_rows(inverses, (inverses @ linear[..., None])[..., 0], frames, SWEEPS, TOLERANCE)
            inverse = np.linalg.inv(found[:, 1:])
            return np.hstack([-inverse @ found[:, :1], inverse])

        squares = self._by_row(moments, self.ubm.precisions) + self._prior
        return self._pooled(moments[:, 0, 0], solve, squares, linear)

    def _mean_slopes(self, moments: FloatArray) -> FloatArray:
        return self._by_row(self._extended, moments[:, 0, 1:] * self.ubm.precisions)

    def _means(self, transforms: FloatArray) -> FloatArray:
        means = np.empty(self.ubm.means.shape)
        for own, transform in zip(self.tree.members, transforms, strict=True):
            means[own] = self._extended[own] @ transform.T + self.ubm.centre
        return means

    def _update(self, alignment: Alignment) -> Transform:
        ubm, prior = self.ubm, self.tau * self.ubm.weights[:, None]
        if self.constrained:
            moments = alignment.moments(np.broadcast_to(ubm.centre, ubm.means.shape), True)
            linear = self._by_row(moments[:, 0] + prior * self._extended, self._extended[:, 1:] * ubm.precisions)
            found = self._of_frames(moments, linear, self.free_means)
            return Transform(found, found[:, :, 1:])

        def solve(frames: float, squares: FloatArray, slopes: FloatArray) -> FloatArray:
            free = self.free_means
            return np.linalg.solve(self._restricted(squares, free), (slopes * free)[..., None])[..., 0]

        moments = alignment.moments(ubm.means, False)
        weights, (products, places) = (moments[:, 0, :1] + prior) * ubm.precisions, self._products
        squares = np.take(
            [weights[own].T @ each for own, each in zip(self.tree.members, products, strict=True)], places, 2
        )
        means = self.identity.means + self._pooled(moments[:, 0, 0], solve, squares, self._mean_slopes(moments))
        if not self.free_variances.any():
            return Transform(means, self.identity.variances)
        residuals, free = alignment.moments(self._means(means), True), np.pad(self.free_variances, ((0, 0), (1, 0)))
        return Transform(means, self._of_frames(residuals, np.zeros_like(means), free)[:, :, 1:])

    @cached_property
    def identity(self) -> Transform:
        means = np.tile(np.eye(self.ubm.dim, 1 + self.ubm.dim, 1), (len(self.tree.members), 1, 1))
        return Transform(means, means[:, :, 1:])

    def shortlist(self, frames: FloatArray, transform: Transform) -> Shortlist:
        """Return each frame's best components in every class of the transformed model."""
        ubm, means, found = self.ubm, self._means(transform.means), []
        for own, inverse in zip(self.tree.members, np.linalg.inv(transform.variances), strict=True):
            part = Gmm(ubm.weights[own], (means[own] - ubm.centre) @ inverse.T, ubm.variances[own])
            components, log_joint = part.shortlist((frames - ubm.centre) @ single(inverse.T), TOP)
            found.append((own[components].astype(np.int32), single(log_joint + np.linalg.slogdet(inverse)[1])))
        return Shortlist(*(np.hstack(each) for each in zip(*found, strict=True)))

    def estimate(self, frames: FloatArray, iterations: int = 1) -> Transform:
        """Return the transform after some iterations of EM, of which the first aligns with the UBM."""
        transform = self._update(_alignment(frames, self.ubm.shortlist(frames, TOP)))
        for _ in range(iterations - 1):
            transform = self._update(_alignment(frames, self.shortlist(frames, transform)))
        return transform

    def derivatives(self, frames: FloatArray) -> Transform:
        """Return the log-likelihood's derivatives by the transform, at the identity."""
        second = self.constrained or bool(self.free_variances.any())
        moments = _alignment(frames, self.ubm.shortlist(frames, TOP)).moments(self.ubm.means, second)
        means, variances = self._mean_slopes(moments), np.zeros_like(self.identity.variances)
        for slope, own in zip(variances, self.tree.members, strict=True) if second else ():
            slope += np.einsum("mi,mij->ij", single(self.ubm.precisions[own]), moments[own, 1:, 1:])
            slope -= moments[own, 0, 0].sum() * np.eye(self.ubm.dim)
        if self.constrained:
            means[:, :, 1:] += variances
        return Transform(means, variances)
