"""Kullback-Leibler divergences between GMMs: the matched-pair bound, and a Monte Carlo reference.

Each function returns KL(source ‖ target) as (sources, targets).
"""

from collections.abc import Sequence

import numpy as np

from sv.arrays import FloatArray, batches, single
from sv.gmm.model import Gmm
from sv.gmm.targets import coefficients
from sv.threads import ordered_map

# Samples drawn at once, and mixtures whose parameters are stacked for one product.
SAMPLES, STACK = 2**15, 256


def moments(gmm: Gmm, centre: FloatArray) -> FloatArray:
    """Return each component's mean of [x, 1, x²] for x = frame - centre, in which log-likelihoods are linear."""
    means = gmm.means - centre.astype(np.float64)
    return single(np.hstack([means, np.ones((len(means), 1)), means**2 + gmm.variances]))


def stacked(parts: Sequence[FloatArray], out: FloatArray) -> FloatArray:
    """Write coefficients into zeros (mixtures, components, depth). Those without x² leave its columns at 0."""
    for row, part in zip(out, parts, strict=False):
        row[:, : part.shape[1]] = part
    return out


def _matched(source: Gmm, target: Gmm) -> float:
    spread = ((source.variances + (source.means - target.means) ** 2) * target.precisions - 1).sum(axis=1)
    return float(source.weights @ (source.constants - target.constants + 0.5 * spread))


def nearest(gmm: Gmm, ubms: Sequence[Gmm]) -> int | None:
    """Return which of the UBMs a mixture was adapted from, judged by the matched-pair bound."""
    alike = [index for index, ubm in enumerate(ubms) if ubm.means.shape == gmm.means.shape]
    return min(alike, key=lambda index: _matched(gmm, ubms[index])) if len(alike) > 1 else next(iter(alike), None)


def normalised(gmm: Gmm, ubm: Gmm) -> Gmm:
    """Scale the means' shifts from the UBM so that their matched-pair divergence from it is 1 (Dehak et al., 2007)."""
    shifts = gmm.means - ubm.means
    divergence = 0.5 * ubm.weights @ (shifts**2 * ubm.precisions).sum(axis=1)
    # A shift within float32's rounding of the means has no direction worth magnifying.
    return gmm.with_means(ubm.means + shifts / np.sqrt(divergence)) if divergence > 1e-9 else gmm


def matched_pair(sources: Sequence[Gmm], targets: Sequence[Gmm], origin: Gmm) -> FloatArray:
    """Return Σ_m c_m·[log(c_m / c'_m) + KL(m ‖ m')], for mixtures of one size.

    That is the divergence from `origin`, any mixture of that size, less a dot product.
    """
    parts = list(ordered_map(lambda gmm: coefficients(origin, gmm), targets))
    depth = max(part.shape[1] for part in parts)
    right = stacked(parts, np.zeros((len(parts), origin.components, depth), np.float32)).reshape(len(parts), -1)
    del parts

    def rows(batch: Sequence[Gmm]) -> FloatArray:
        left = single([single(gmm.weights[:, None]) * moments(gmm, origin.centre)[:, :depth] for gmm in batch])
        return np.array([[_matched(gmm, origin)] for gmm in batch]) - left.reshape(len(batch), -1) @ right.T

    return np.vstack(list(ordered_map(rows, batches(sources, STACK))))


def monte_carlo(sources: Sequence[Gmm], targets: Sequence[Gmm], samples: int, seed: int = 0) -> FloatArray:
    """Return the mean log-likelihood ratio of samples from each source. All its targets see the same samples."""

    def row(index: int) -> FloatArray:
        source, generator = sources[index], np.random.default_rng([seed, samples, index])
        totals = np.zeros(len(targets) + 1)
        for start in range(0, samples, SAMPLES):
            frames = source.sample(min(SAMPLES, samples - start), generator)
            totals += [gmm.log_likelihoods(frames).sum(dtype=np.float64) for gmm in (source, *targets)]
        return (totals[0] - totals[1:]) / samples

    return np.array(list(ordered_map(row, range(len(sources)))))
