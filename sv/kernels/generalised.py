"""Static kernels between frames inside dynamic ones: GLDS, and the generalised derivative and parametric kernels."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from sv import memory
from sv.arrays import FloatArray, IntArray, single
from sv.errors import DataError, SettingError
from sv.frontend.expansion import MOST_MONOMIALS, Monomials
from sv.gmm.adaptation import LEAST_TAU, adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation
from sv.gmm.targets import Targets
from sv.kernels.base import Examples, Fitting, Kernel, Points, TargetKernel
from sv.kernels.clouds import Cloud, Fourier, Polynomial, Space, Split, compare
from sv.kernels.derivative import TargetKind
from sv.kernels.explicit import ExplicitKind, FeatureMap, metric_setting
from sv.kernels.operations import Centre, Static
from sv.kernels.score_space import divisors, normalise_setting
from sv.kernels.under_targets import Pieces, TargetMap
from sv.progress import log
from sv.records import setting

# Two frames cost about as much to compare as this many features do to multiply, besides their own dimension.
PAIR_COST = 100
# --method auto compares frames rather than hold more than this for the impostors' features.
EXPLICIT_BYTES = 2**31


def thinning(count: int, most: int) -> Any:
    """Return the index of up to `most` of an utterance's frames, evenly spread."""
    return np.arange(most) * count // most if 0 < most < count else slice(None)


class Averages(FeatureMap, tag="frame-averages"):
    """The MAP mean of ψ(frame) in each component, with ψ(the UBM's mean) as its prior; with no UBM, the plain mean."""

    space: Space | None
    max_frames: int
    ubm: Gmm | None = None
    tau: float = 0.0
    iterations: int = 0

    @property
    def components(self) -> int:
        return self.ubm.components if self.ubm else 1

    @property
    def size(self) -> int:
        assert self.space
        return self.components * self.space.size

    def _split(self, item: FloatArray) -> tuple[FloatArray, Split]:
        frames = item[thinning(len(item), self.max_frames)]
        owners: IntArray = np.zeros(len(frames), np.int32)
        prior = 0.0
        if gmm := self.ubm:
            if self.iterations:
                gmm = adapt(gmm, [item], Adaptation(self.tau, self.iterations))
            owners, prior = gmm.shortlist(frames, 1).components[:, 0].copy(), self._prior_weight(item, frames)
        scales = single(1 / (np.bincount(owners, None, self.components) + prior))
        return frames, Split(owners, np.zeros((self.components, item.shape[1]), np.float32), scales)

    def _prior_weight(self, item: FloatArray, kept: FloatArray) -> float:
        """Return τ, thinned as the frames were, so that a cap does not move the means towards the UBM."""
        return max(self.tau, LEAST_TAU) * len(kept) / len(item)

    @cached_property
    def _prior(self) -> FloatArray:
        assert self.ubm and self.space
        means, every = single(self.ubm.means), np.arange(self.components, dtype=np.int32)
        out = np.empty((self.components, self.space.size), np.float32)
        self.space.fill(means, [Split(every, 0 * means, np.ones(self.components, np.float32))], [out])
        return out

    def vector(self, item: FloatArray) -> FloatArray:
        assert self.space
        frames, split = self._split(item)
        out = np.empty((self.components, self.space.size), np.float32)
        self.space.fill(frames, [split], [out])
        if self.ubm:
            out += self._prior * (self._prior_weight(item, frames) * split.scales[:, None])
        return out.ravel()

    def cloud(self, item: FloatArray) -> Cloud:
        frames, (owners, _, scales) = self._split(item)
        weights = scales[owners]
        if self.ubm:
            weights = np.append(weights, self._prior_weight(item, frames) * scales)
            frames, owners = np.vstack([frames, self.ubm.means]), np.append(owners, np.arange(self.components))
        return Cloud.of(frames, weights, owners, self.components)


class Residuals(TargetMap, tag="frame-residuals"):
    """The sum of ψ(frame - mean) in each component of a target's model. With no space, points are clouds."""

    space: Space | None
    max_frames: int
    normalise: str
    usual_frames: int

    @property
    def size(self) -> int:
        return self.ubm.components * self.space.size if self.space else self.usual_frames * (self.ubm.dim + 1)

    def prepare(self, gmm: Gmm) -> FloatArray:
        return single(gmm.means)

    def empty(self, count: int) -> Any:
        return super().empty(count) if self.space else [None] * count

    def write(self, pieces: Pieces, targets: Targets, outputs: Sequence[tuple[int, Any, Any, int]]) -> None:
        parts = [(piece, targets.evaluate(piece, shortlist, 0, True).alignments) for piece, shortlist in pieces]
        count, components = sum(len(piece) for piece, _ in parts), self.ubm.components
        kept = thinning(count, self.max_frames)
        frames = np.vstack([piece for piece, _ in parts])[kept]
        alignments = np.ascontiguousarray(np.hstack([owners for _, owners in parts])[:, kept])
        # Sums that are divided by nothing must make up for the frames that a cap left out.
        gain = count / len(frames) if self.normalise == "none" else 1
        splits = []
        for lane, means, _, _ in outputs:
            occupancy = single(np.bincount(alignments[lane], None, components))
            splits.append(Split(alignments[lane], means, gain / divisors(self.normalise, occupancy, len(frames))))
        if self.space:
            self.space.fill(frames, splits, [points[row].reshape(components, -1) for _, _, points, row in outputs])
            return
        for (owners, means, scales), (_, _, points, row) in zip(splits, outputs, strict=True):
            points[row] = Cloud.of(frames - means[owners], scales[owners], owners, components)


class Pairwise(Kernel, tag="pairwise-kernel"):
    """Compares every frame of a component with every other."""

    features: Any
    static: Static
    cloud_bytes: int

    @property
    def point_bytes(self) -> int:
        return self.cloud_bytes

    def point(self, item: FloatArray) -> Cloud:
        return self.features.cloud(item)

    def gram(self, a: Points, b: Points | None = None) -> FloatArray:
        return compare(self.static, a, b)


class PairwiseUnderTargets(Pairwise, TargetKernel, tag="pairwise-target-kernel"):
    def embed(self, examples: Examples, names: Sequence[str]) -> Points:
        return self.features.vectors(examples, names)

    def map_under(self, examples: Examples, wanted: Mapping[str, Sequence[str]]) -> dict[str, Points]:
        return self.features.map_under(examples, wanted)


class FrameKind(ExplicitKind):
    """A kind with a static kernel between frames."""

    pairwise: ClassVar[type[Pairwise]] = Pairwise
    metric: str = metric_setting("identity")
    frame_kernel: str = setting("polynomial", "Kernel between frames.", choices=("linear", "polynomial", "gaussian"))
    frame_degree: int = setting(2, "Power p of its polynomial (x·y + c)^p.", least=1, most=10)
    frame_offset: float = setting(1.0, "Offset c of that polynomial.", least=0, most=1e6)
    frame_variance: float = setting(0.0, "σ² of its Gaussian exp(-d²/2σ²); 0 for the frames' dimension.", least=0)
    method: str = setting(
        "auto",
        "Expand the frames (for a Gaussian, in random features), or compare each pair; 'auto' takes the cheaper.",
        choices=("auto", "expand", "pairwise"),
    )
    random_features: int = setting(1024, "Random features that stand for a Gaussian kernel.", least=2, most=2**20)
    max_frames: int = setting(0, "Most frames of an utterance, evenly spread; 0 for all.", least=0)

    @property
    def must_expand(self) -> bool:
        return self.method == "expand" or self.metric != "identity" or self.ties_models > 0

    def check(self) -> None:
        super().check()
        if self.method == "pairwise" and self.must_expand:
            raise SettingError("--method pairwise has no features to scale or tie. Use --metric identity, untied.")

    def components(self, examples: Examples) -> int:
        return examples.ubm.components

    def mapping(self, examples: Examples, space: Space | None, usual_frames: int) -> FeatureMap:
        raise NotImplementedError

    def _survey(self, fitting: Fitting) -> tuple[int, int]:
        """Return the frames' dimension, and how many an impostor usually has."""
        sample = [fitting.examples.items[name] for name in fitting.impostors[:: len(fitting.impostors) // 32 + 1]]
        return sample[0].shape[1], int(np.mean([min(len(each), self.max_frames or len(each)) for each in sample]))

    def _terms(self, dim: int) -> Monomials:
        linear = self.frame_kernel == "linear"
        return Monomials(dim, 1, 0.0) if linear else Monomials(dim, self.frame_degree, self.frame_offset)

    def feature_map(self, fitting: Fitting) -> Any:
        dim, frames = self._survey(fitting)
        if self.frame_kernel == "gaussian":
            space: Space = Fourier.draw(dim, self.random_features, self.frame_variance or dim)
        else:
            space = Polynomial(self._terms(dim))
        return self.mapping(fitting.examples, space, frames)

    def fit(self, fitting: Fitting) -> Kernel:
        (dim, frames), components = self._survey(fitting), self.components(fitting.examples)
        each = self.random_features if self.frame_kernel == "gaussian" else self._terms(dim).size
        comparisons, count = frames**2 / components + frames, len(fitting.impostors)
        cheaper = components * each <= comparisons * (dim + PAIR_COST)
        fits = each <= MOST_MONOMIALS and 4 * components * each * count <= EXPLICIT_BYTES
        if self.must_expand or (self.method == "auto" and cheaper and fits):
            return super().fit(fitting)
        size = 4 * (frames + components) * (dim + 1)
        memory.require(count * size, "holding the impostors' frames", "Lower --max-impostors or --max-frames.")
        log.info("comparing about %.2g pairs of frames among the impostors", comparisons * count**2 / 2)
        sigma = float(np.sqrt(self.frame_variance or dim))
        static = Static(self.frame_kernel, self.frame_degree, self.frame_offset, sigma)
        return self.pairwise(self.mapping(fitting.examples, None, frames), static, size)

    def corrections(self, kernel: Kernel) -> tuple[Any, ...]:
        return (Centre(),) if self.centre and isinstance(kernel, Pairwise) else ()


class Glds(FrameKind, tag="glds"):
    """The generalised linear discriminant sequence kernel: the mean of the expanded frames (Campbell, 2002).

    Warping gives every utterance the same means and variances, so use features that are not warped.

    Example: sv compute-kernel glds --frame-degree 3 --metric diagonal task background.h5 enrol.h5 test.h5 kernel.h5
    """

    def components(self, examples: Examples) -> int:
        if examples.ubms:
            raise DataError("the glds kernel reads no UBM. Leave it out, or use the gpk kernel.")
        return 1

    def mapping(self, examples: Examples, space: Space | None, usual_frames: int) -> Averages:
        return Averages(space, self.max_frames)


class Gpk(FrameKind, tag="gpk"):
    """The generalised parametric kernel: MAP means in a static kernel's feature space (Longworth, 2010).

    Each frame goes to its best component in a GMM that is adapted to its own utterance.

    Example: sv compute-kernel gpk task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    tau: float = setting(1.0, "Relevance factor, for that GMM and for the means in the feature space.", least=0)
    iterations: int = setting(1, "Iterations of MAP before the frames are aligned; 0 for the UBM.", least=0, most=100)

    def mapping(self, examples: Examples, space: Space | None, usual_frames: int) -> Averages:
        return Averages(space, self.max_frames, examples.ubm, self.tau, self.iterations)


class Gdk(FrameKind, TargetKind, tag="gdk"):
    """The generalised derivative kernel, in its approximate form (Longworth, 2010).

    Each frame goes to its best component in the target's model, and the static kernel is taken between frames less
    that component's mean. For the explicit and Viterbi forms, run expand-frames and use the derivative kernel.

    Example: sv compute-kernel gdk task models.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    pairwise: ClassVar = PairwiseUnderTargets
    metric: str = metric_setting("identity", "per-target", "pooled")
    normalise: str = normalise_setting("occupancy")

    def mapping(self, examples: Examples, space: Space | None, usual_frames: int) -> Residuals:
        return Residuals(examples.ubm, self.top, space, self.max_frames, self.normalise, usual_frames)
