"""Cluster-adaptive training (Gales, 2000), started from eigenvoices (Kuhn et al., 2000)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, single
from sv.errors import DataError
from sv.gmm.adaptation import VARIANCE_FLOOR
from sv.gmm.model import Gmm, Stats
from sv.gmm.regression import RegressionTree
from sv.records import Record
from sv.threads import for_each

EIGENVOICE_TAU = 10.0
RIDGE = 1e-5
# Given a model for each speaker, yields each speaker's statistics under that model, with second moments.
Aligner = Callable[[Callable[[int], Gmm]], Iterable[Stats]]


def _solve(squares: FloatArray, linear: FloatArray) -> FloatArray:
    """Solve a stack of systems. What the data leave open comes out as 0."""
    size = squares.shape[-1]
    scale = np.trace(squares, axis1=-2, axis2=-1)[..., None, None] / size
    return np.linalg.solve(squares + (RIDGE * scale + 1e-30) * np.eye(size), linear)


class Clusters(Record, tag="cluster-model"):
    """A speaker's mean for component m is the canonical one, the bias cluster, plus Σ weight·directions[m, cluster].

    Each regression class has its own weights.
    """

    canonical: Gmm
    directions: FloatArray  # (components, clusters, dim), float32
    tree: RegressionTree

    @property
    def shape(self) -> tuple[int, int]:
        """That of one speaker's weights: (classes, clusters)."""
        return len(self.tree.members), self.directions.shape[1]

    @cached_property
    def classes(self) -> IntArray:
        return np.unique(self.tree.leaves, return_inverse=True)[1]

    @cached_property
    def _scaled(self) -> list[FloatArray]:
        scaled = self.directions * single(self.canonical.precisions[:, None])
        return [scaled[own].transpose(0, 2, 1).reshape(-1, self.shape[1]) for own in self.tree.members]

    @cached_property
    def _squares(self) -> list[FloatArray]:
        scaled = self.directions / single(self.canonical.deviations[:, None])
        return [(scaled[own] @ scaled[own].transpose(0, 2, 1)).reshape(len(own), -1) for own in self.tree.members]

    def adapted(self, weights: FloatArray) -> Gmm:
        shifts = single(weights)[self.classes, None] @ self.directions
        return self.canonical.with_means(self.canonical.means + shifts[:, 0])

    def slopes(self, deviations: FloatArray) -> FloatArray:
        """Return the log-likelihood's derivatives by the weights, given Σγ(x - μ) as (speakers, components, dim)."""
        parts = zip(self.tree.members, self._scaled, strict=True)
        return np.stack([single(deviations[:, own]).reshape(len(deviations), -1) @ each for own, each in parts], axis=1)

    def weights(self, occupancy: FloatArray, deviations: FloatArray, tau: float = 0) -> FloatArray:
        """Return the likeliest weights of several speakers, after adding tau frames of the canonical model to each."""
        occupancy = single(occupancy + tau * self.canonical.weights)
        parts = zip(self.tree.members, self._squares, strict=True)
        squares = np.stack([occupancy[:, own] @ each for own, each in parts], axis=1)
        squares = squares.reshape(len(occupancy), *self.shape, -1).astype(np.float64)
        return _solve(squares, self.slopes(deviations)[..., None])[..., 0]


def _gather(gmm: Gmm, statistics: Iterable[Stats], speakers: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each speaker's Σγ and Σγ(x - μ), and everyone's Σγ(x - μ)²."""
    occupancy, deviations = np.empty((speakers, gmm.components)), np.empty((speakers, *gmm.means.shape), np.float32)
    scatter = np.zeros(gmm.means.shape)
    for index, stats in enumerate(statistics):
        occupancy[index], deviations[index] = stats.occupancy, stats.deviations(gmm.means)
        scatter += stats.scatter(gmm.means)
    return occupancy, deviations, scatter


def _eigenvoices(ubm: Gmm, occupancy: FloatArray, deviations: FloatArray, count: int) -> FloatArray:
    """Return the principal directions of the speakers' MAP means, under the GMM-supervector metric."""
    shifts = deviations / single(occupancy[..., None] + EIGENVOICE_TAU)
    shifts -= shifts.mean(axis=0)
    scaled = (shifts * single(np.sqrt(ubm.weights[:, None] * ubm.precisions))).reshape(len(shifts), -1)
    values, vectors = np.linalg.eigh((scaled @ scaled.T).astype(np.float64))
    vectors = vectors[:, values > max(1e-5 * values[-1], 1e-12)][:, ::-1][:, :count]
    if not vectors.size:
        raise DataError("cluster-adaptive training needs impostors of at least two different speakers. Add more.")
    vectors = vectors * np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(vectors.shape[1])])
    return single(np.tensordot(single(vectors.T / np.sqrt(len(shifts))), shifts, 1).transpose(1, 0, 2))


def _update(
    model: Clusters,
    weights: FloatArray,
    occupancy: FloatArray,
    deviations: FloatArray,
    scatter: FloatArray,
    floor: FloatArray,
) -> Clusters:
    """Return the clusters, bias and variances that fit best, given every speaker's weights."""
    gmm = model.canonical
    extended = np.pad(weights, ((0, 0), (0, 0), (1, 0)), constant_values=1)
    clusters = np.pad(model.directions, ((0, 0), (1, 0), (0, 0))).astype(np.float64)
    variances = gmm.variances.copy()

    def fit(components: Sequence[int]) -> None:
        for m in components:
            own, frames = extended[:, model.classes[m]], occupancy[:, m].sum()
            squares, linear = (own.T * occupancy[:, m]) @ own, own.T @ deviations[:, m]
            # As a step from the last estimate, so that a direction with no data stays where it was.
            clusters[m] += _solve(squares, linear - squares @ clusters[m])
            if frames > len(squares):
                explained = (clusters[m] * (2 * linear - squares @ clusters[m])).sum(axis=0)
                variances[m] = np.maximum((scatter[m] - explained) / frames, floor[m])

    for_each(fit, batches(range(gmm.components), 32))
    return Clusters(Gmm(gmm.weights, gmm.means + clusters[:, 0], variances), single(clusters[:, 1:]), model.tree)


def train_clusters(
    ubm: Gmm, tree: RegressionTree, align: Aligner, speakers: int, clusters: int
) -> Iterator[tuple[Clusters, FloatArray]]:
    """Yield the model and the speakers' weights: first the eigenvoices, and then after each iteration of EM."""
    occupancy, deviations, scatter = _gather(ubm, align(lambda _: ubm), speakers)
    model = Clusters(ubm, _eigenvoices(ubm, occupancy, deviations, clusters), tree)
    while True:
        pieces = [slice(start, start + 64) for start in range(0, speakers, 64)]
        weights = np.concatenate([model.weights(occupancy[piece], deviations[piece]) for piece in pieces])
        yield model, weights
        model = _update(model, weights, occupancy, deviations, scatter, VARIANCE_FLOOR * ubm.variances)
        aligned = align(lambda index: model.adapted(weights[index]))  # noqa: B023
        occupancy, deviations, scatter = _gather(model.canonical, aligned, speakers)
