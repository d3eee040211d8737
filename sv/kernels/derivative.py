"""The derivative kernel: derivatives of the log-likelihood at each target's own model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sv.errors import SettingError
from sv.gmm.model import Gmm
from sv.gmm.targets import Targets, coefficients
from sv.kernels.base import FEATURES, Fitting, Kernel
from sv.kernels.explicit import ExplicitKind, metric_setting
from sv.kernels.score_space import PARAMETERS, ScoreSpace, normalise_setting, scale_setting
from sv.kernels.under_targets import ExplicitUnderTargets, Pieces, TargetMap, pooled_scale
from sv.records import setting


class Derivatives(TargetMap, tag="derivatives"):
    """The log-likelihood ratio if asked, then derivatives at the target's model, then those at the UBM."""

    space: tuple[str, ...]
    normalise: str
    scale: str
    viterbi: bool

    def prepare(self, gmm: Gmm, prefix: str = "") -> ScoreSpace:
        parameters = tuple(name for name in PARAMETERS if prefix + name in self.space)
        return ScoreSpace(gmm, self.ubm.centre, parameters, self.normalise, self.scale)

    @cached_property
    def _background(self) -> tuple[ScoreSpace, Targets]:
        return self.prepare(self.ubm, "ubm-"), Targets(self.ubm, [coefficients(self.ubm, self.ubm)])

    @property
    def scaled_per_target(self) -> int:
        return int("llr" in self.space)

    @cached_property
    def size(self) -> int:
        return self.scaled_per_target + self.prepare(self.ubm).size + self._background[0].size

    def write(self, pieces: Pieces, targets: Targets, outputs: Sequence[tuple[int, Any, Any, int]]) -> None:
        background, ubm = self._background
        first, last = self.scaled_per_target, self.size - background.size
        frames, ratios = 0, np.zeros(targets.count)
        lanes = sorted({lane for lane, *_ in outputs})
        sums: Any = None
        ubm_sums: Any = 0
        for piece, shortlist in pieces:
            found = targets.evaluate(piece, shortlist, outputs[0][1].order, self.viterbi, lanes)
            frames += len(piece)
            sums = found.sums if sums is None else sums + found.sums
            if first or background.size:
                base = ubm.evaluate(piece, shortlist, background.order, self.viterbi)
                ratios += found.log_likelihoods - base.log_likelihoods
                ubm_sums = ubm_sums + base.sums[:, 0]
        for lane, space, points, row in outputs:
            points[row, :first] = ratios[lane] / (1 if self.normalise == "none" else frames)
            space.fill(sums[:, lanes.index(lane)], frames, points[row, first:last])
            if background.size:
                background.fill(ubm_sums, frames, points[row, last:])


class TargetKind(ExplicitKind):
    """A kind whose features are taken at each target's model."""

    reads: ClassVar = (FEATURES,)
    metric: str = metric_setting("diagonal", "per-target", "pooled")
    top: int = setting(10, "UBM components shortlisted for each frame; 0 for all.", least=0)
    tied: int = setting(
        0, "Train one SVM for all models, with this many impostors for each; 0 for an SVM each.", least=0
    )

    @property
    def per_target(self) -> bool:
        return True

    @property
    def ties_models(self) -> int:
        return self.tied

    def check(self) -> None:
        if self.tied and self.metric == "per-target":
            raise SettingError("a tied SVM needs one metric for all targets. Choose --metric diagonal or pooled.")

    def feature_map(self, fitting: Fitting) -> TargetMap:
        raise NotImplementedError

    def fit(self, fitting: Fitting) -> Kernel:
        features = self.feature_map(fitting)
        metric = self.fit_metric(features, features.vectors(fitting.examples, fitting.impostors))
        if self.metric == "pooled":
            metric = replace(metric, scale=pooled_scale(features, fitting))
        own = {"per-target": features.size, "diagonal": features.scaled_per_target}.get(self.metric, 0)
        return ExplicitUnderTargets(features, metric, None, self.centre, own)


class Derivative(TargetKind, tag="derivative"):
    """Derivatives at each target's adapted model (Longworth, 2010).

    Every impostor and test utterance is mapped again for every target. `--space llr,means,ubm-means` is the
    log-likelihood-ratio kernel (Smith and Gales, 2002).

    Example: sv compute-kernel derivative task models.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    space: tuple[str, ...] = setting(
        ("means",),
        "Parameters of the target's model and of the UBM to differentiate by; llr adds their log-likelihood ratio.",
        choices=(*PARAMETERS, *(f"ubm-{name}" for name in PARAMETERS), "llr"),
    )
    normalise: str = normalise_setting()
    scale: str = scale_setting()
    viterbi: bool = setting(False, "Give each frame wholly to its best component.")
    signed: bool = setting(False, "Multiply each derivative by the sign of its mean's shift from the UBM, for --tied.")

    def check(self) -> None:
        super().check()
        if self.signed and self.space != ("means",):
            raise SettingError("--signed is defined for --space means alone.")

    def feature_map(self, fitting: Fitting) -> TargetMap:
        return Derivatives(fitting.examples.ubm, self.top, self.space, self.normalise, self.scale, self.viterbi)

    def fit(self, fitting: Fitting) -> Kernel:
        kernel = super().fit(fitting)
        assert isinstance(kernel, ExplicitUnderTargets)
        return replace(kernel, signed=self.signed)
