"""The kernel on how well each of some reference speakers' models fits an utterance."""

from functools import cached_property

import numpy as np

from sv.arrays import FloatArray
from sv.digests import digest
from sv.gmm.adaptation import adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation
from sv.gmm.targets import Targets, coefficients, log_likelihood_ratios, side_by_side
from sv.kernels.base import Fitting
from sv.kernels.explicit import ExplicitKind, FeatureMap
from sv.progress import progress
from sv.records import setting
from sv.threads import ordered_map


def by_speaker(fitting: Fitting) -> dict[str, list[str]]:
    """Return the impostor utterances of each speaker."""
    found: dict[str, list[str]] = {}
    for name, speaker in zip(fitting.impostors, fitting.speakers, strict=True):
        found.setdefault(speaker, []).append(name)
    return found


class AnchorScores(FeatureMap, tag="anchor-scores"):
    ubm: Gmm
    shifts: FloatArray  # (anchors, components, dim), from the UBM's means
    top: int
    ratio: bool

    @property
    def size(self) -> int:
        return len(self.shifts)

    @cached_property
    def _tiles(self) -> list[Targets]:
        ubm = self.ubm
        return side_by_side(ubm, [coefficients(ubm, ubm.with_means(ubm.means + shift)) for shift in self.shifts])

    def vector(self, item: FloatArray) -> FloatArray:
        ratios = log_likelihood_ratios(self.ubm, self._tiles, item, self.top)
        return ratios if self.ratio else ratios + self.ubm.log_likelihoods(item).mean(dtype=np.float64)


class Anchor(ExplicitKind, tag="anchor"):
    """Log-likelihoods under the models of some of the impostors' speakers (Sturim et al., 2001).

    Example: sv compute-kernel anchor task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    anchors: int = setting(128, "Most anchor speakers; those with the most utterances are taken.", least=1, most=10000)
    tau: float = setting(10.0, "Relevance factor of the MAP adaptation that gives their models.", least=0)
    top: int = setting(5, "UBM components shortlisted for each frame; 0 for all.", least=0)
    ratio: bool = setting(True, "Subtract the UBM's log-likelihood, which otherwise dominates every feature.")

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        ubm, items, speakers = fitting.examples.ubm, fitting.examples.items, by_speaker(fitting)
        chosen = sorted(speakers, key=lambda speaker: (-len(speakers[speaker]), digest(speaker)))[: self.anchors]

        def shift(speaker: str) -> FloatArray:
            gmm = adapt(ubm, [items[name] for name in speakers[speaker]], Adaptation(self.tau, 1))
            return (gmm.means - ubm.means).astype(np.float32)

        shifts = np.array(list(progress(ordered_map(shift, chosen), len(chosen), "anchors")))
        return AnchorScores(ubm, shifts, self.top, self.ratio)
