"""Kernels on the UBM's posteriors: the Fisher kernel, and the probabilistic sequence kernel."""

import numpy as np

from sv.arrays import FloatArray, single
from sv.gmm.model import Gmm
from sv.kernels.base import Fitting
from sv.kernels.explicit import ExplicitKind, FeatureMap, metric_setting
from sv.kernels.score_space import PARAMETERS, ScoreSpace, normalise_setting, scale_setting
from sv.records import setting


class FisherScores(FeatureMap, tag="fisher-scores"):
    space: ScoreSpace
    power: float = 1.0

    @property
    def size(self) -> int:
        return self.space.size

    def vector(self, item: FloatArray) -> FloatArray:
        out = np.empty(self.size, np.float32)
        self.space.fill(single(self.space.gmm.sums(item, self.space.order)), len(item), out)
        return out if self.power == 1 else np.copysign(np.abs(out) ** np.float32(self.power), out)

    def supervector_scale(self) -> FloatArray:
        return self.space.supervector_scale()


class Fisher(ExplicitKind, tag="fisher"):
    """Derivatives of the log-likelihood at the UBM (Jaakkola and Haussler, 1999).

    Example: sv compute-kernel fisher task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    metric: str = metric_setting("diagonal", "supervector")
    space: tuple[str, ...] = setting(("means",), "Parameters to differentiate by.", choices=PARAMETERS)
    normalise: str = normalise_setting()
    scale: str = scale_setting()
    power: float = setting(
        1.0,
        "Raise each feature's size to this power, to damp rare large ones (Perronnin et al., 2010).",
        above=0,
        most=1,
    )

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        ubm = fitting.examples.ubm
        return FisherScores(ScoreSpace(ubm, ubm.centre, self.space, self.normalise, self.scale), self.power)


class Occupancies(FeatureMap, tag="occupancies"):
    ubm: Gmm

    @property
    def size(self) -> int:
        return self.ubm.components

    def vector(self, item: FloatArray) -> FloatArray:
        return self.ubm.sums(item, 1)[:, self.ubm.dim] / len(item)


class Psk(ExplicitKind, tag="psk"):
    """The probabilistic sequence kernel: each UBM component's average posterior (Lee et al., 2007).

    Example: sv compute-kernel psk task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        return Occupancies(fitting.examples.ubm)
