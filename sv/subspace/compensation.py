"""Nuisance attribute projection and within-class covariance normalisation.

Both rescale a few orthonormal directions of a feature space. They are trained from a Gram matrix alone, so each
direction is a combination of the training examples, and a kernel needs no explicit features to use them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, single
from sv.errors import DataError
from sv.records import Record, Settings, setting
from sv.threads import for_each

NO_SESSIONS = (
    "no training speaker has two recording sessions, so there is no nuisance variation to measure. "
    "Add such speakers, or name the sessions in utt2session."
)


class Compensation(Record, tag="compensation"):
    """Multiplies the part of a vector along directions[k] by gains[k], and what remains by `rest`."""

    directions: FloatArray
    gains: FloatArray
    rest: float

    def apply(self, vectors: FloatArray) -> FloatArray:
        """Compensate (examples, features) in place."""

        def change(rows: FloatArray) -> None:
            along = (rows @ self.directions.T) * single(self.gains - self.rest)
            if self.rest != 1:
                rows *= np.float32(self.rest)
            rows += along @ self.directions

        size = max(32, min(256, 4 * len(self.gains)))
        for_each(change, [vectors[start : start + size] for start in range(0, len(vectors), size)])
        return vectors


class Rescaling(NamedTuple):
    """A compensation whose directions are combinations (examples, directions) of the training examples."""

    combinations: FloatArray
    gains: FloatArray
    rest: float


class Labels(NamedTuple):
    """Each training example's speaker, recording session and, if needed, channel."""

    speakers: Sequence[str]
    sessions: Sequence[str]
    channels: Sequence[str] | None = None


def _same(labels: Sequence[str]) -> np.ndarray:
    codes = np.unique(labels, return_inverse=True)[1]
    return codes[:, None] == codes


def session_pairs(labels: Labels) -> FloatArray:
    """Return W for the pairs that have one speaker and two sessions. Each speaker weighs as its examples do."""
    pairs = (_same(labels.speakers) & ~_same(labels.sessions)).astype(np.float64)
    if not pairs.any():
        raise DataError(NO_SESSIONS)
    degree = np.sqrt(np.maximum(pairs.sum(axis=1), 1))
    return pairs / degree / degree[:, None]


def laplacian(weights: FloatArray) -> FloatArray:
    """Return Z, for which X Z Xᵀ = ½ Σ W_ij (x_i - x_j)(x_i - x_j)ᵀ."""
    return np.diag(weights.sum(axis=1)) - weights


def _spectrum(matrix: FloatArray, most: int | None = None) -> tuple[FloatArray, FloatArray]:
    """Return the eigenvalues that stand clear of float32 rounding, largest first, and their eigenvectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 1e-6 * max(values[-1], 0))[::-1][:most]
    return values[kept], vectors[:, kept]


class Method(Settings):
    max_utterances: int = setting(4000, "Most training utterances; whole speakers are drawn. 0 for all.", least=0)

    @property
    def needs_channels(self) -> bool:
        return False

    def train(self, gram: FloatArray, labels: Labels) -> Rescaling:
        raise NotImplementedError


class Nap(Method, tag="nap"):
    """Nuisance attribute projection (Solomonoff, Campbell and Boardman, 2005; in a kernel: Zhao et al., 2008)."""

    rank: int = setting(32, "Nuisance directions to remove.", least=1)
    channel_weight: float = setting(
        0.0,
        "Share of the pairs across channels (utt2channel); the rest is pairs across a speaker's sessions.",
        least=0,
        most=1,
    )

    @property
    def needs_channels(self) -> bool:
        return self.channel_weight > 0

    def pair_weights(self, labels: Labels) -> FloatArray:
        weights = np.zeros((len(labels.speakers),) * 2)
        if self.channel_weight < 1:
            pairs = session_pairs(labels)
            weights += (1 - self.channel_weight) * pairs / pairs.sum()
        if labels.channels is not None and self.needs_channels:
            if not (across := ~_same(labels.channels)).any():
                raise DataError(
                    "utt2channel gives every utterance the same channel. Label two, or drop --channel-weight."
                )
            weights += self.channel_weight * across / across.sum()
        return weights

    def train(self, gram: FloatArray, labels: Labels) -> Rescaling:
        values, vectors = _spectrum(laplacian(self.pair_weights(labels)))
        root = vectors * np.sqrt(values)
        values, vectors = _spectrum(root.T @ gram @ root, self.rank)
        if len(values) < self.rank:
            raise DataError(f"the training data varies in only {len(values)} nuisance directions. Lower --rank.")
        return Rescaling(root @ vectors / np.sqrt(values), np.zeros(self.rank), 1.0)


class Wccn(Method, tag="wccn"):
    """Within-class covariance normalisation with the PCA complement (Hatch, Kajarekar and Stolcke, 2006)."""

    smoothing: float = setting(
        0.5, "Share v of the identity in (1 - v)·W + v·I; W has unit mean variance.", above=0, most=1
    )
    pca_dim: int = setting(0, "Principal directions in which W is estimated; 0 for all that the data spans.", least=0)
    pca_weight: float | None = setting(
        None, "Weight γ of those directions; their complement gets 1 - γ.  [default: √v / (1 + √v)]", least=0, most=1
    )

    def train(self, gram: FloatArray, labels: Labels) -> Rescaling:
        means = gram.mean(axis=0)
        values, vectors = _spectrum(gram - means - means[:, None] + means.mean(), self.pca_dim or None)
        coordinates = vectors * np.sqrt(values)
        within, axes = np.linalg.eigh(coordinates.T @ laplacian(session_pairs(labels)) @ coordinates)
        if not within.size or within.mean() <= 0:
            raise DataError("the training examples do not vary within any speaker. Add more recordings.")
        smoothed = (1 - self.smoothing) * np.maximum(within, 0) / within.mean() + self.smoothing
        # By default the complement counts as much as a direction in which no session varied. Anything less would
        # favour the directions of the training speakers, merely because W was never measured there.
        weight = 1 / (1 + self.smoothing**-0.5) if self.pca_weight is None else self.pca_weight
        return Rescaling(vectors / np.sqrt(values) @ axes, weight / np.sqrt(smoothed), 1 - weight)
