"""A Gaussian mixture with diagonal covariances, and its sufficient statistics."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, IntArray, single
from sv.records import Record

_posteriors = compiled.load("sv.gmm._posteriors")
# A component this many nats below a frame's best has under 1e-4 of its posterior, and is given none.
BEAM = 9.0


class Stats(NamedTuple):
    """Posterior-weighted sums over frames: Σγ (components), Σγx and Σγx² (components, dim), in float64."""

    occupancy: FloatArray
    first: FloatArray
    second: FloatArray | None
    log_likelihood: float
    frames: int

    def plus(self, other: "Stats") -> "Stats":
        return Stats(
            self.occupancy + other.occupancy,
            self.first + other.first,
            None if self.second is None or other.second is None else self.second + other.second,
            self.log_likelihood + other.log_likelihood,
            self.frames + other.frames,
        )

    def deviations(self, means: FloatArray) -> FloatArray:
        """Return Σγ(x - μ)."""
        return self.first - self.occupancy[:, None] * means

    def scatter(self, means: FloatArray) -> FloatArray:
        """Return Σγ(x - μ)²."""
        assert self.second is not None
        return self.second - means * (2 * self.first - self.occupancy[:, None] * means)


class Shortlist(NamedTuple):
    """Each frame's best components, and their log of weight times density, both (frames, top)."""

    components: IntArray
    log_joint: FloatArray

    def log_likelihood(self) -> float:
        """Return the log-likelihood of all the frames, counting only the listed components."""
        # NumPy is slow to reduce short rows.
        joint = np.ascontiguousarray(self.log_joint.T)
        best = joint.max(axis=0)
        total = np.exp(np.maximum(joint - best, -60)).sum(axis=0)
        return float(best.sum(dtype=np.float64) + np.log(total).sum(dtype=np.float64))


class Gmm(Record, tag="gmm"):
    """Weights (components), and means and variances (components, dim)."""

    weights: FloatArray
    means: FloatArray
    variances: FloatArray

    @property
    def components(self) -> int:
        return len(self.weights)

    @property
    def dim(self) -> int:
        return self.means.shape[1]

    @cached_property
    def centre(self) -> FloatArray:
        """The mixture's mean. Frames are taken from here, so float32 copes with any offset."""
        return single(self.weights @ self.means)

    @cached_property
    def precisions(self) -> FloatArray:
        return np.ascontiguousarray(1 / self.variances, np.float64)

    @cached_property
    def deviations(self) -> FloatArray:
        return np.sqrt(self.variances)

    @cached_property
    def constants(self) -> FloatArray:
        """log weight - ½ log det(2πΣ), for each component."""
        log_weights = np.log(np.maximum(self.weights, 1e-300, dtype=np.float64))
        return log_weights - 0.5 * np.log(2 * np.pi * self.variances, dtype=np.float64).sum(axis=1)

    @cached_property
    def _evaluator(self) -> Any:
        means = np.ascontiguousarray(self.means, np.float64)
        return _posteriors.Evaluator(self.constants, means, self.precisions, self.centre)

    def with_means(self, means: FloatArray) -> "Gmm":
        """Return this mixture with other means, sharing all that does not depend on them."""
        moved = Gmm(self.weights, means, self.variances)
        vars(moved).update(precisions=self.precisions, constants=self.constants, centre=self.centre)
        return moved

    def log_likelihoods(self, frames: FloatArray) -> FloatArray:
        """Return the log-likelihood of each frame."""
        return self._evaluator.accumulate(single(frames), 0, 2 * BEAM)[0]

    def sums(self, frames: FloatArray, order: int) -> FloatArray:
        """Return a row per component that starts Σγx, Σγ and, for order 2, Σγx², with x = frame - centre."""
        return self._evaluator.accumulate(single(frames), order, BEAM)[1]

    def statistics(self, frames: FloatArray, second: bool = False) -> Stats:
        """Return the statistics of frames (frames, dim), with second moments if asked."""
        likelihoods, sums = self._evaluator.accumulate(single(frames), 1 + second, BEAM)
        centre, dim = self.centre.astype(np.float64), self.dim
        occupancy = sums[:, dim].copy()
        first = sums[:, :dim] + occupancy[:, None] * centre
        squares = sums[:, dim + 1 : 2 * dim + 1] + centre * (first + sums[:, :dim]) if second else None
        return Stats(occupancy, first, squares, float(likelihoods.sum(dtype=np.float64)), len(frames))

    def shortlist(self, frames: FloatArray, top: int) -> Shortlist:
        """Return each frame's `top` best components, or all of them for 0."""
        return Shortlist(*self._evaluator.best(single(frames), min(top or self.components, self.components)))

    def posteriors(self, frames: FloatArray) -> FloatArray:
        """Return every component's posterior for every frame, (frames, components)."""
        joint = self.shortlist(frames, 0).log_joint
        shares = np.exp(np.maximum(joint - joint.max(axis=1, keepdims=True), -60))
        return shares / shares.sum(axis=1, keepdims=True)

    def expand(self, frames: FloatArray, squares: bool) -> FloatArray:
        """Return [x, 1] or [x, 1, x²] for x = frame - centre, padded for the compiled loops."""
        return _posteriors.expand(single(frames), self.centre, squares)

    def sample(self, count: int, generator: np.random.Generator) -> FloatArray:
        """Draw frames from the mixture."""
        chosen = generator.choice(self.components, count, p=self.weights / self.weights.sum())
        return single(self.means[chosen] + self.deviations[chosen] * generator.standard_normal((count, self.dim)))
