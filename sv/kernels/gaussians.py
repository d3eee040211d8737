"""Kernels between single Gaussians, one for each utterance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, batches, single
from sv.errors import DataError
from sv.kernels import gram
from sv.kernels.base import Fitting, Kernel, Kind
from sv.records import Record, setting
from sv.threads import ordered_map

_gaussians = compiled.load("sv.kernels._gaussians")
# Least variance of an utterance in any direction, as a share of the impostors'.
FLOOR = 1e-4


class Gaussian(Record, tag="gaussian"):
    mean: FloatArray
    covariance: FloatArray


def _packed(points: Sequence[Gaussian]) -> tuple[FloatArray, FloatArray]:
    """Return rows of each covariance's lower triangle and the mean, and ¼ log det Σ."""
    covariances = np.array([each.covariance for each in points], np.float64)
    rows, columns = np.tril_indices(covariances.shape[1])
    packed = np.hstack([covariances[:, rows, columns], [each.mean for each in points]])
    return single(packed), np.linalg.slogdet(covariances)[1] / 4


def bhattacharyya_distances(a: Sequence[Gaussian], b: Sequence[Gaussian]) -> FloatArray:
    """Return -log ∫√(fg) for each f of `a` and g of `b`."""
    (left, left_logs), (right, right_logs), dim = _packed(a), _packed(b), len(a[0].mean)
    work = batches(range(len(a)), 64)
    terms = ordered_map(lambda rows: _gaussians.average_terms(left[rows[0] : rows[-1] + 1], right, dim), work)
    return np.concatenate(list(terms)) - left_logs[:, None] - right_logs


def _natural(points: Sequence[Gaussian]) -> tuple[FloatArray, FloatArray]:
    """Return the natural parameters and the expected statistics, less those of the standard normal."""
    means = np.array([each.mean for each in points], np.float64)[:, :, None]
    covariances = np.array([each.covariance for each in points], np.float64)
    precisions, unit = np.linalg.inv(covariances), np.eye(means.shape[1])
    natural = np.dstack([precisions @ means, (unit - precisions) / 2])
    expected = np.dstack([means, covariances + means * means.transpose(0, 2, 1) - unit])
    return single(natural.reshape(len(points), -1)), single(expected.reshape(len(points), -1))


def symmetric_divergences(a: Sequence[Gaussian], b: Sequence[Gaussian]) -> FloatArray:
    """Return KL(f‖g) + KL(g‖f): the gap in natural parameters times the gap in expected statistics."""
    left, right = _natural(a), _natural(b)
    own, other = (np.einsum("ij,ij->i", *each, dtype=np.float64) for each in (left, right))
    return own[:, None] + other - gram.products(np.hstack(left), np.hstack(right[::-1]))


class BetweenGaussians(Kernel, tag="gaussian-kernel"):
    """exp(-α·distance). Frames are whitened first, which changes no distance and suits float32."""

    centre: FloatArray
    whitening: FloatArray
    distance: str
    full: bool
    tau: float
    alpha: float

    @property
    def point_bytes(self) -> int:
        return 48 * self.whitening.size

    def point(self, item: FloatArray) -> Gaussian:
        frames, total, unit = (item - self.centre) @ self.whitening, len(item) + self.tau, np.eye(len(self.centre))
        mean = frames.sum(axis=0) / total
        covariance = (frames.T @ frames + self.tau * unit) / total - np.outer(mean, mean) + FLOOR * unit
        return Gaussian(single(mean), single(covariance if self.full else covariance * unit))

    def distances(self, a: Sequence[Gaussian], b: Sequence[Gaussian]) -> FloatArray:
        if not len(a) or not len(b):
            return np.zeros((len(a), len(b)))
        return np.maximum((symmetric_divergences if self.distance == "kl" else bhattacharyya_distances)(a, b), 0)

    def gram(self, a: Sequence[Gaussian], b: Sequence[Gaussian] | None = None) -> FloatArray:
        distances = self.distances(a, a if b is None else b)
        if b is None:
            distances = np.tril(distances, -1) + np.tril(distances, -1).T
        return single(np.exp(np.maximum(-self.alpha * distances, -60)))

    def diagonal(self, points: Sequence[Gaussian]) -> FloatArray:
        return np.ones(len(points), np.float32)


class GaussianKind(Kind):
    covariance: str = setting(
        "full", "Covariances. Warped features leave nothing for 'diagonal' to tell apart.", choices=("full", "diagonal")
    )
    tau: float = setting(30.0, "Frames of the impostors' overall Gaussian to add to each utterance.", least=0)

    def between(self, fitting: Fitting, distance: str, alpha: float | None) -> Kernel:
        def moments(item: FloatArray) -> FloatArray:
            extended = np.hstack([np.ones((len(item), 1)), item])
            return extended.T @ extended

        total = np.sum(fitting.examples.map(moments, fitting.impostors), axis=0)
        centre, full = total[0, 1:] / total[0, 0], self.covariance == "full"
        covariance = total[1:, 1:] / total[0, 0] - np.outer(centre, centre)
        scale = 1 / np.sqrt(np.maximum(covariance.diagonal(), 1e-12 * centre**2 + 1e-30))
        whitening = np.diag(scale)
        if full:
            values, vectors = np.linalg.eigh(whitening @ covariance @ whitening)
            whitening = whitening @ (vectors / np.sqrt(np.maximum(values, 1e-6))) @ vectors.T
        kernel = BetweenGaussians(centre, whitening, distance, full, self.tau, alpha or 1.0)
        fitting.points = kernel.embed(fitting.examples, fitting.impostors)
        if alpha:
            return kernel
        some = fitting.points[:: -(-len(fitting.points) // 500)]
        typical = np.median(kernel.distances(some, some)[np.tril_indices(len(some), -1)]) if len(some) > 1 else 0
        if typical < 1e-6:
            raise DataError("the impostors' Gaussians do not differ. Use features that are not normalised, or --alpha.")
        return replace(kernel, alpha=float(1 / typical))


class Bhattacharyya(GaussianKind, tag="bhattacharyya"):
    """The affinity ∫√(fg) of the utterances' Gaussians (Kondor and Jebara, 2003). It needs no UBM.

    Example: sv compute-kernel bhattacharyya task background.h5 enrol.h5 test.h5 kernel.h5
    """

    alpha: float = setting(1.0, "Raise the affinity to this power.", above=0)

    def fit(self, fitting: Fitting) -> Kernel:
        return self.between(fitting, "bhattacharyya", self.alpha)


class GaussianKl(GaussianKind, tag="gaussian-kl"):
    """exp(-α·symmetric KL divergence) of the utterances' Gaussians (Moreno, Ho and Vasconcelos, 2004).

    Example: sv compute-kernel gaussian-kl task background.h5 enrol.h5 test.h5 kernel.h5
    """

    alpha: float | None = setting(None, "The scale α.  [default: 1 / the median between impostors]", above=0)

    def fit(self, fitting: Fitting) -> Kernel:
        return self.between(fitting, "kl", self.alpha)
