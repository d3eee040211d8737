"""Kernels whose features are the parameters of each utterance's GMM, and the kernel on given vectors."""

from typing import ClassVar

import numpy as np

from sv.arrays import FloatArray
from sv.errors import DataError, SettingError
from sv.gmm.archives import identity
from sv.gmm.model import Gmm
from sv.kernels.base import GMMS, VECTORS, Fitting
from sv.kernels.explicit import ExplicitKind, FeatureMap, metric_setting
from sv.records import setting


class Parameters(FeatureMap, tag="gmm-parameters"):
    ubm: Gmm
    space: tuple[str, ...]
    from_ubm: bool

    @property
    def size(self) -> int:
        return len(self.space) * self.ubm.means.size

    def vector(self, item: Gmm) -> FloatArray:
        # Centring cancels the UBM's values. Taking them off first keeps float32's digits for what differs.
        parts = [getattr(item, name) - (getattr(self.ubm, name) if self.from_ubm else 0) for name in self.space]
        return np.concatenate(parts, axis=None)

    def supervector_scale(self) -> FloatArray:
        # Second-order terms of the matched-pair divergence: c (Δμ)²/σ², and c (Δσ²)²/2σ⁴.
        scales = {"means": 1 / self.ubm.deviations, "variances": np.sqrt(0.5) / self.ubm.variances}
        return np.concatenate([np.sqrt(self.ubm.weights)[:, None] * scales[name] for name in self.space], axis=None)


class Parametric(ExplicitKind, tag="parametric"):
    """The stacked means of each utterance's GMM (Campbell et al., 2006).

    Example: sv compute-kernel parametric task gmms.h5 kernel.h5
    """

    reads: ClassVar = (GMMS,)
    metric: str = metric_setting("diagonal", "supervector")
    space: tuple[str, ...] = setting(("means",), "Parameters to stack.", choices=("means", "variances"))
    mixed_ubms: bool = setting(False, "Accept GMMs from different UBMs of one size, and pair components by number.")

    @property
    def mixes_ubms(self) -> bool:
        return self.mixed_ubms

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        ubms, first = fitting.examples.ubms, fitting.examples.items[fitting.impostors[0]]
        ubm = min(ubms, key=identity)
        if any(each.means.shape != ubm.means.shape for each in ubms):
            raise DataError("the GMM archives differ in size. Use the variational or variational-bound kernel.")
        if "variances" in self.space and any(np.array_equal(first.variances, each.variances) for each in ubms):
            raise SettingError("these GMMs keep the UBM's variances. Run map-adapt with --adapt means,variances.")
        return Parameters(ubm, self.space, self.centre)


class MeanIntervals(FeatureMap, tag="mean-intervals"):
    ubm: Gmm

    @property
    def size(self) -> int:
        return self.ubm.means.size

    def vector(self, item: Gmm) -> FloatArray:
        return ((item.means - self.ubm.means) / np.sqrt((item.variances + self.ubm.variances) / 2)).ravel()


class Gumi(ExplicitKind, tag="gumi"):
    """GMM-UBM mean intervals: each mean's shift over the average of the two deviations (You, Lee and Li, 2009).

    Example: sv compute-kernel gumi task gmms.h5 kernel.h5
    """

    reads: ClassVar = (GMMS,)
    metric: str = metric_setting("identity")

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        return MeanIntervals(fitting.examples.ubm)


class Given(FeatureMap, tag="given-vectors"):
    dim: int
    unit_length: bool

    @property
    def size(self) -> int:
        return self.dim

    def vector(self, item: FloatArray) -> FloatArray:
        if len(item) != self.dim:
            raise DataError(f"the vectors have dimension {len(item)}, and the kernel {self.dim}. Fit it again.")
        return item / max(float(np.linalg.norm(item)), 1e-30) if self.unit_length else item


class Embeddings(ExplicitKind, tag="vectors"):
    """Vectors from elsewhere, such as i-vectors, speaker factors or imported x-vectors.

    Example: sv compute-kernel vectors task xvectors.h5 kernel.h5
    """

    reads: ClassVar = (VECTORS,)
    unit_length: bool = setting(False, "Scale each vector to unit length before the metric.")

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        return Given(len(fitting.examples.items[fitting.impostors[0]]), self.unit_length)
