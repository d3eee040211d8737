"""Maximum-likelihood training of a GMM by EM, grown from one Gaussian by splitting."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from sv.arrays import FloatArray
from sv.errors import DataError
from sv.gmm.model import Gmm, Stats
from sv.gmm.settings import Training
from sv.threads import ordered_map

# A component that claims less than this many frames has nothing to estimate a variance from.
STARVED = 2.0
LEAST_SAMPLE = 10000
PIECE = 4800


def total_statistics(gmm: Gmm, pieces: Iterable[FloatArray]) -> Stats:
    """Sum the statistics of several arrays of frames, in their order."""
    return reduce(Stats.plus, ordered_map(lambda frames: gmm.statistics(frames, second=True), pieces))


def _spread(gmm: Gmm) -> FloatArray:
    """Return the whole mixture's variance in each dimension, which is the data's. A constant gets a small one."""
    spread = gmm.weights @ (gmm.variances + (gmm.means - gmm.weights @ gmm.means) ** 2)
    return np.maximum(spread, 1e-6 * np.median(spread) + 1e-12 * (gmm.weights @ gmm.means) ** 2 + 1e-20)


def split(gmm: Gmm, count: int) -> Gmm:
    """Halve the `count` components that cover most, each across its widest dimension."""
    relative = gmm.variances / _spread(gmm)
    chosen = np.argsort(-gmm.weights * relative.mean(axis=1), kind="stable")[:count]
    widest = relative[chosen].argmax(axis=1)
    weights, means, variances = gmm.weights.copy(), gmm.means.copy(), gmm.variances.copy()
    step = np.zeros((count, gmm.dim))
    # The mean and variance of half a Gaussian.
    step[np.arange(count), widest] = np.sqrt(2 / np.pi * variances[chosen, widest])
    variances[chosen, widest] *= 1 - 2 / np.pi
    weights[chosen] /= 2
    others = means[chosen] + step
    means[chosen] -= step
    return Gmm(
        np.append(weights, weights[chosen]), np.vstack([means, others]), np.vstack([variances, variances[chosen]])
    )


def update(stats: Stats, variance_floor: float) -> Gmm:
    """Return the maximum-likelihood GMM. Starved components are replaced by halves of the largest."""
    fed = stats.occupancy >= min(STARVED, stats.occupancy.mean() / 2)
    occupancy = np.maximum(stats.occupancy, 1e-30)[:, None]
    means = stats.first / occupancy
    variances = np.maximum(stats.scatter(means) / occupancy, 0)
    gmm = Gmm(stats.occupancy[fed] / stats.occupancy[fed].sum(), means[fed], variances[fed])
    floor = variance_floor * _spread(gmm)
    while gmm.components < len(fed):
        gmm = split(gmm, min(gmm.components, len(fed) - gmm.components))
    return Gmm(gmm.weights, gmm.means, np.maximum(gmm.variances, floor))


def sample_size(settings: Training, components: int | None = None) -> int:
    """Return how many frames a model of some size grows on. The finished size gets twice its share."""
    return max(LEAST_SAMPLE, settings.sample * (components or 2 * settings.components))


def grow(sample: FloatArray, settings: Training, place: str = "the training data") -> Gmm:
    """Train a GMM on frames in random order, of which the small models see only the first."""
    distinct = len(np.unique(sample[: 4 * settings.components], axis=0))
    if distinct < settings.components and (distinct := len(np.unique(sample, axis=0))) < settings.components:
        raise DataError(
            f"{place} has only {distinct} distinct frames for {settings.components} components. "
            "Add data, or lower --components."
        )

    def refine(gmm: Gmm, size: int, iterations: int) -> Gmm:
        frames = sample[:size]
        for _ in range(iterations):
            pieces = [frames[start : start + PIECE] for start in range(0, len(frames), PIECE)]
            gmm = update(total_statistics(gmm, pieces), settings.variance_floor)
        return gmm

    first = sample[:LEAST_SAMPLE].astype(np.float64)
    gmm = Gmm(np.ones(1), first.mean(axis=0)[None], first.var(axis=0)[None])
    gmm = Gmm(gmm.weights, gmm.means, np.maximum(gmm.variances, settings.variance_floor * _spread(gmm)))
    while gmm.components < settings.components:
        # Early splits decide the coarse structure and cost little, so they are made with more care.
        small = gmm.components < 32
        count = max(1, gmm.components // 4) if small else gmm.components
        gmm = split(gmm, min(count, settings.components - gmm.components))
        gmm = refine(gmm, sample_size(settings, gmm.components), 8 if small else 6)
    return refine(gmm, sample_size(settings), 4)
