"""Kernels from a symmetric divergence D² between utterance GMMs.

Each is computed by the polarisation identity about a UBM u, α·½[D²(i, u) + D²(j, u) - D²(i, j)], whose squared
distances are α·D²(i, j). The exponential is then an operation on the blocks, and so comes after any compensation.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray, single
from sv.corpus.draws import balanced
from sv.errors import DataError
from sv.gmm.archives import identity
from sv.gmm.divergences import matched_pair, nearest, normalised
from sv.gmm.model import Gmm
from sv.gmm.variational import Pruning, Tightening, Variational
from sv.kernels.base import GMMS, Examples, Fitting, Kernel, Kind, Points
from sv.kernels.explicit import Explicit, FeatureMap
from sv.kernels.metrics import Metric
from sv.kernels.operations import Elementwise
from sv.progress import log
from sv.records import Record, setting

# The median divergence and the threshold for pruning are taken from this many impostors.
SAMPLE = 64


class Exponential(Elementwise, tag="exponential"):
    """exp(-d²). A variational divergence can be negative, so unlike in a Gaussian kernel d² is not floored at 0."""

    def __call__(self, values: FloatArray, left: FloatArray, right: FloatArray) -> FloatArray:
        return np.exp(np.maximum(2 * values - left - right, -80))


class MatchedPairs(Record, tag="matched-pair-divergence"):
    """The matched-pair bound, with the methods of `Variational`."""

    ubms: tuple[Gmm, ...]

    @property
    def mixture_bytes(self) -> int:
        return 24 * self.ubms[0].means.size

    def suited_to(self, sample: Sequence[Gmm]) -> "MatchedPairs":
        return self

    def anchored(self, gmm: Gmm) -> Gmm:
        return gmm

    def between(self, sources: Sequence[Gmm], targets: Sequence[Gmm], wanted: BoolArray | None = None) -> FloatArray:
        return matched_pair(sources, targets, self.ubms[0])


class Located(Record, tag="located-gmm"):
    """A mixture as its divergence takes it, and its D² from the origin."""

    mixture: Any
    from_origin: float


class Polarised(Kernel, tag="polarised-kernel"):
    """The origin is the first of the divergence's UBMs."""

    divergence: MatchedPairs | Variational
    normalise: bool
    alpha: float = 1.0

    @property
    def point_bytes(self) -> int:
        return self.divergence.mixture_bytes

    @cached_property
    def _origin(self) -> Any:
        return self.divergence.anchored(self.divergence.ubms[0])

    def prepared(self, gmm: Gmm) -> Gmm:
        ubms = self.divergence.ubms
        return normalised(gmm, ubms[nearest(gmm, ubms) or 0]) if self.normalise else gmm

    def _symmetric(self, a: Sequence[Any], b: Sequence[Any], wanted: BoolArray | None = None) -> FloatArray:
        between = self.divergence.between
        return between(a, b, wanted) + between(b, a, None if wanted is None else wanted.T).T

    def embed(self, examples: Examples, names: Sequence[str]) -> list[Located]:
        mixtures = examples.map(lambda gmm: self.divergence.anchored(self.prepared(gmm)), names)
        return [Located(*each) for each in zip(mixtures, self._symmetric(mixtures, [self._origin])[:, 0], strict=True)]

    def gram(self, a: Points, b: Points | None = None, wanted: BoolArray | None = None) -> FloatArray:
        mixtures = [each.mixture for each in a]
        if b is None:
            b, squared = a, self.divergence.between(mixtures, mixtures)
            squared = squared + squared.T
        else:
            squared = self._symmetric(mixtures, [each.mixture for each in b], wanted)
        # The upper bound between a mixture and itself reaches 0 only in the limit.
        squared[np.equal.outer(*([id(each.mixture) for each in side] for side in (a, b)))] = 0
        return single((self.diagonal(a)[:, None] + self.diagonal(b) - self.alpha * squared) / 2)

    def pairs(self, a: Points, b: Points, left: IntArray, right: IntArray) -> FloatArray:
        wanted = np.zeros((len(a), len(b)), bool)
        wanted[left, right] = True
        return self.gram(a, b, wanted)[left, right]

    def diagonal(self, points: Points) -> FloatArray:
        return single([self.alpha * each.from_origin for each in points])


class Shifts(FeatureMap, tag="mean-shifts"):
    """Between mixtures that differ only in their means, the matched-pair D² is a distance between these."""

    ubm: Gmm
    normalise: bool

    @property
    def size(self) -> int:
        return self.ubm.means.size

    def covers(self, gmm: Gmm) -> bool:
        pairs = (gmm.weights, self.ubm.weights), (gmm.variances, self.ubm.variances)
        return all(own is other or np.allclose(own, other, rtol=1e-6, atol=0) for own, other in pairs)

    def vector(self, item: Gmm) -> FloatArray:
        if not self.covers(item):
            raise DataError("some GMMs have adapted weights or variances, and the impostors' do not. Adapt all alike.")
        shifts = (normalised(item, self.ubm) if self.normalise else item).means - self.ubm.means
        return shifts.ravel()

    def supervector_scale(self) -> FloatArray:
        return (np.sqrt(self.ubm.weights)[:, None] / self.ubm.deviations).ravel()


def _sample(fitting: Fitting) -> list[str]:
    return balanced(dict(zip(fitting.impostors, fitting.speakers, strict=True)), SAMPLE)


class DivergenceKind(Kind):
    reads: ClassVar = (GMMS,)
    alpha: float = setting(0.0, "Scale α of D²; 0 for 1 over the median D² between impostors.", least=0)
    polarise: bool = setting(False, "Use the polarisation identity about the UBM in place of exp(-αD²).")
    normalise_models: bool = setting(False, "Scale each GMM's means to a matched-pair divergence of 1 from its UBM.")

    def divergence(self, ubms: tuple[Gmm, ...]) -> MatchedPairs | Variational:
        raise NotImplementedError

    def chosen_alpha(self, unscaled: Kernel, fitting: Fitting) -> float:
        if self.alpha:
            return self.alpha
        gram = unscaled.gram(unscaled.embed(fitting.examples, _sample(fitting))).astype(np.float64)
        squared = (gram.diagonal()[:, None] + gram.diagonal() - 2 * gram)[np.triu_indices(len(gram), 1)]
        median = float(np.median(squared)) if len(squared) else 0
        if median <= 1e-5 * np.abs(gram).max():
            raise DataError("the impostors are too few or too alike to take α from. Add others, or give --alpha.")
        log.info("α is %.4g", 1 / median)
        return 1 / median

    def fit(self, fitting: Fitting) -> Kernel:
        ubms = tuple(sorted(fitting.examples.ubms, key=identity))
        if len(dims := sorted({ubm.dim for ubm in ubms})) > 1:
            raise DataError(f"the GMM archives have dimensions {dims[0]} and {dims[1]}. Use one front end for all.")
        unscaled = Polarised(self.divergence(ubms), self.normalise_models)
        sample = fitting.examples.map(unscaled.prepared, _sample(fitting))
        unscaled = replace(unscaled, divergence=unscaled.divergence.suited_to(sample))
        return replace(unscaled, alpha=self.chosen_alpha(unscaled, fitting))

    def corrections(self, kernel: Kernel) -> tuple[Any, ...]:
        return () if self.polarise else (Exponential(),)


class MatchedPair(DivergenceKind, tag="matched-pair"):
    """exp(-αD²), with the matched-pair bound on the symmetric KL divergence (Dehak and Chollet, 2006).

    Example: sv compute-kernel matched-pair --normalise-models task gmms.h5 kernel.h5
    """

    mixed_ubms: bool = setting(False, "Accept GMMs from different UBMs of one size, and pair components by number.")

    @property
    def mixes_ubms(self) -> bool:
        return self.mixed_ubms

    def divergence(self, ubms: tuple[Gmm, ...]) -> MatchedPairs:
        if len(sizes := sorted({ubm.components for ubm in ubms})) > 1:
            raise DataError(
                f"the GMM archives have {sizes[0]} and {sizes[1]} components, which cannot be paired. "
                "Use the variational or variational-bound kernel."
            )
        return MatchedPairs(ubms)

    def fit(self, fitting: Fitting) -> Kernel:
        ubm, *others = fitting.examples.ubms
        shifts = Shifts(ubm, self.normalise_models)
        if others or not shifts.covers(fitting.examples.items[fitting.impostors[0]]):
            return super().fit(fitting)

        def scaled(alpha: float) -> Explicit:
            scale = single(np.sqrt(alpha) * shifts.supervector_scale())
            return Explicit(shifts, Metric(np.zeros_like(scale), scale))

        return scaled(self.chosen_alpha(scaled(1), fitting))


class Approximation(Pruning, DivergenceKind, tag="variational"):
    """exp(-αD²), with the variational approximation to the symmetric KL divergence (Longworth, 2010).

    The GMMs may differ in size, and come from different UBMs.

    Example: sv compute-kernel variational --max-impostors 500 task gmms-f.h5 gmms-m.h5 kernel.h5
    """

    @property
    def mixes_ubms(self) -> bool:
        return True

    def divergence(self, ubms: tuple[Gmm, ...]) -> Variational:
        return Variational(ubms, self.prune)


class UpperBound(Tightening, Approximation, tag="variational-bound"):
    """exp(-αD²), with the variational upper bound on the symmetric KL divergence (Longworth, 2010).

    The GMMs may differ in size, and come from different UBMs.

    Example: sv compute-kernel variational-bound --max-impostors 500 task gmms.h5 kernel.h5
    """

    def divergence(self, ubms: tuple[Gmm, ...]) -> Variational:
        return Variational(ubms, self.prune, self.iterations, self.tolerance)
