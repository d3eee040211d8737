"""Derivatives of a GMM's log-likelihood, from its posterior sums."""

from functools import cached_property

import numpy as np

from sv.arrays import FloatArray, single
from sv.gmm.model import Gmm
from sv.gmm.targets import mean_derivatives
from sv.records import Record, setting

PARAMETERS = ("means", "variances", "weights")
# Under --normalise occupancy, a component with less than this is divided by this, and so fades to 0.
LEAST_OCCUPANCY = 0.01


def normalise_setting(default: str = "frames") -> str:
    meaning = "Divide by the utterance's frames, by each component's occupancy, or by nothing."
    return setting(default, meaning, choices=("frames", "occupancy", "none"))


def scale_setting() -> str:
    meaning = "Divide a mean's derivative by the standard deviation, or by the variance as the true derivative does."
    return setting("deviation", meaning, choices=("deviation", "variance"))


def divisors(normalise: str, occupancy: FloatArray, frames: int) -> FloatArray:
    """Return what each component's features are divided by."""
    if normalise == "occupancy":
        return np.maximum(occupancy, np.float32(LEAST_OCCUPANCY))
    return np.full(len(occupancy), frames if normalise == "frames" else 1, np.float32)


class ScoreSpace(Record, tag="score-space"):
    """Derivatives at one GMM with respect to some of its parameters. Sums are taken from `centre`."""

    gmm: Gmm
    centre: FloatArray
    parameters: tuple[str, ...]
    normalise: str
    scale: str

    @property
    def order(self) -> int:
        return 2 if "variances" in self.parameters else 1

    @property
    def size(self) -> int:
        return sum(self.gmm.components if name == "weights" else self.gmm.means.size for name in self.parameters)

    @cached_property
    def _means(self) -> tuple[FloatArray, FloatArray]:
        scales = 1 / self.gmm.deviations if self.scale == "deviation" else self.gmm.precisions
        return single(self.gmm.means - self.centre.astype(np.float64)), single(scales)

    def fill(self, sums: FloatArray, frames: int, out: FloatArray) -> None:
        """Write the derivatives, given float32 rows of Σγx, Σγ, Σγx²."""
        dim, (means, scales) = self.gmm.dim, self._means
        occupancy = sums[:, dim]
        divisor = divisors(self.normalise, occupancy, frames)
        for name in self.parameters:
            size = len(means) if name == "weights" else means.size
            if name == "means":
                mean_derivatives(sums, means, scales, divisor, out[:size])
            elif name == "variances":
                scatter = sums[:, dim + 1 : 2 * dim + 1] - means * (2 * sums[:, :dim] - occupancy[:, None] * means)
                slope = (scatter * self.gmm.precisions - occupancy[:, None]) / (2 * divisor[:, None])
                out[:size] = (slope if self.scale == "deviation" else slope * self.gmm.precisions).ravel()
            else:
                # An occupancy divided by itself says nothing, so weights are always per frame if normalised.
                slope = occupancy / np.maximum(self.gmm.weights, 1e-10) - frames
                out[:size] = slope if self.normalise == "none" else slope / frames
            out = out[size:]

    def supervector_scale(self) -> FloatArray:
        """Return the scale under which a derivative counts as the step in the parameters that it stands for."""
        weights = np.maximum(self.gmm.weights, 1e-10)
        root = np.sqrt(weights if self.normalise == "occupancy" else 1 / weights)[:, None]
        spread = np.ones_like(self.gmm.means) if self.scale == "deviation" else self.gmm.deviations
        scales = {"means": root * spread, "variances": np.sqrt(2) * root * spread**2, "weights": np.sqrt(weights)}
        return np.concatenate([scales[name] for name in self.parameters], axis=None)
