"""Probabilistic linear discriminant analysis in its two-covariance form (Ioffe, 2006).

A vector is the mean plus a speaker's part, of covariance B, plus a session's part, of covariance W.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, offsets_of
from sv.errors import DataError
from sv.progress import log
from sv.records import Record
from sv.subspace.settings import PldaTraining


def unit_rows(vectors: FloatArray) -> FloatArray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)


def run_means(vectors: FloatArray, counts: IntArray) -> FloatArray:
    """Return the mean of each run of rows."""
    return np.add.reduceat(vectors, offsets_of(counts)[:-1]) / counts[:, None]


class Plda(Record, tag="plda"):
    """`axes` (rank, dim) turn W into the identity and B into the diagonal `between`."""

    mean: FloatArray
    unit_length: bool
    axes: FloatArray
    between: FloatArray

    def __post_init__(self) -> None:
        if self.axes.shape != (*self.between.shape, *self.mean.shape) or self.between.min() < 0:
            raise ValueError("the parts of the PLDA model do not fit")

    def normalise(self, vectors: FloatArray) -> FloatArray:
        return unit_rows(vectors - self.mean) if self.unit_length else vectors - self.mean

    def model_terms(self, means: FloatArray, sessions: IntArray) -> FloatArray:
        """Return rows whose products with `test_terms` are log-likelihood ratios, from means of normalised vectors."""
        variance = self.between / (1 + sessions[:, None] * self.between)
        expected, precision = variance * sessions[:, None] * (means @ self.axes.T), 1 / (1 + variance)
        constant = (np.log(precision * (1 + self.between)) - precision * expected**2).sum(axis=1)
        return np.column_stack([precision * expected, (1 / (1 + self.between) - precision) / 2, constant / 2])

    def test_terms(self, vectors: FloatArray) -> FloatArray:
        placed = self.normalise(vectors) @ self.axes.T
        return np.column_stack([placed, placed**2, np.ones(len(placed))])


class Covariances(NamedTuple):
    within: FloatArray
    between: FloatArray

    def diagonalised(self) -> tuple[FloatArray, FloatArray]:
        """Return the axes in which W is the identity and B diagonal, and that diagonal, largest first."""
        values, vectors = np.linalg.eigh(self.within)
        # A direction in which no vector varies would otherwise be divided by zero.
        whitening = vectors / np.sqrt(np.maximum(values, 1e-8 * values[-1]))
        between, turn = np.linalg.eigh(whitening.T @ self.between @ whitening)
        return (whitening @ turn).T[::-1], np.maximum(between[::-1], 0)

    def smoothed(self, share: float) -> "Covariances":
        return Covariances(*((1 - share) * each + share * each.diagonal().mean() * np.eye(len(each)) for each in self))


def improve(model: Covariances, means: FloatArray, counts: IntArray, scatter: FloatArray) -> tuple[Covariances, float]:
    """Return the covariances after a step of EM, and the log-likelihood per session before it.

    Each speaker has a mean and a count of sessions, and `scatter` is that of the sessions about their speakers.
    """
    (axes, between), total, weights = model.diagonalised(), counts.sum(), counts[:, None]
    placed, variance, back = means @ axes.T, between / (1 + weights * between), np.linalg.inv(axes)
    speaker = variance * weights * placed
    gaps = placed - speaker
    surprise = (np.log1p(weights * between) + weights * placed * gaps).sum() + np.vdot(axes @ scatter, axes)
    likelihood = np.linalg.slogdet(axes)[1] - (surprise / total + len(axes) * np.log(2 * np.pi)) / 2
    within = scatter + back @ ((weights * gaps).T @ gaps + np.diag(counts @ variance)) @ back.T
    across = back @ (speaker.T @ speaker + np.diag(variance.sum(axis=0))) @ back.T
    return Covariances(within / total, across / len(counts)), float(likelihood)


def train_plda(speakers: Sequence[Sequence[FloatArray]], settings: PldaTraining) -> Plda:
    """Train on speakers, each a list of sessions (utterances, dim). They are read twice, a few at a time."""
    total, utterances = np.zeros(1), 0
    for own in speakers:
        total, utterances = total + np.concatenate(own).sum(axis=0, dtype=np.float64), utterances + sum(map(len, own))
    dim = len(total)
    start = Plda(total / utterances, settings.unit_length, np.eye(dim), np.ones(dim))
    inside, scatter, means, counts, shares = np.zeros((dim, dim)), np.zeros((dim, dim)), [], [], 0.0
    for chosen in batches(range(len(speakers)), 64):
        some = [speakers[index] for index in chosen]
        sessions = [session for own in some for session in own]
        vectors, sizes = start.normalise(np.concatenate(sessions)), np.array([len(each) for each in sessions])
        counts.append(np.array([len(own) for own in some]))
        centres = run_means(vectors, sizes)
        means.append(run_means(centres, counts[-1]))
        vectors -= np.repeat(centres, sizes, axis=0)
        centres -= np.repeat(means[-1], counts[-1], axis=0)
        inside, scatter, shares = (
            inside + vectors.T @ vectors,
            scatter + centres.T @ centres,
            shares + (1 / sizes).sum(),
        )
    every, count = np.concatenate(means), np.concatenate(counts)
    if not scatter.any():
        raise DataError("no speaker's vectors differ between sessions. Check the vectors.")
    half = (scatter.trace() + count @ np.vecdot(every, every)) / count.sum() / dim / 2
    model = Covariances(half * np.eye(dim), half * np.eye(dim))
    for iteration in range(settings.iterations):
        model, likelihood = improve(model, every, count, scatter)
        log.info("iteration %d: log-likelihood %.5f per session", iteration + 1, likelihood)
    # A session's mean hides most of the variation among its utterances, which a single test has in full.
    hidden = inside / max(1, utterances - count.sum()) * (1 - shares / count.sum())
    axes, between = model._replace(within=model.within + hidden).smoothed(settings.smoothing).diagonalised()
    return Plda(start.mean, settings.unit_length, axes[: settings.rank or dim], between[: settings.rank or dim])
