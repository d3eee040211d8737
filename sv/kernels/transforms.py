"""Kernels on the linear transform that takes the UBM to an utterance."""

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.gmm.mllr import Regression, block_mask
from sv.gmm.regression import grow_tree
from sv.kernels.base import Fitting
from sv.kernels.explicit import ExplicitKind, FeatureMap
from sv.records import setting


def form_setting() -> str:
    meaning = "Take the estimated parameters, or the derivatives of the log-likelihood by them at the unadapted model."
    return setting("parametric", meaning, choices=("parametric", "derivative"))


def classes_setting(default: int) -> int:
    return setting(default, "Regression classes: leaves of a binary tree over the UBM.", least=1, most=256)


class TransformEntries(FeatureMap, tag="transform-entries"):
    """The free entries of the transform less the identity, or the derivatives by them per frame."""

    regression: Regression
    form: str
    iterations: int

    @property
    def size(self) -> int:
        own = self.regression
        return len(own.tree.members) * int(own.free_means.sum() + own.free_variances.sum())

    def vector(self, item: FloatArray) -> FloatArray:
        own = self.regression
        if self.form == "derivative":
            means, variances = (each / len(item) for each in own.derivatives(item))
        else:
            means, variances = map(np.subtract, own.estimate(item, self.iterations), own.identity)
        return np.concatenate([means[:, own.free_means], variances[:, own.free_variances]], axis=None)


class TransformKind(ExplicitKind):
    form: str = form_setting()
    classes: int = classes_setting(2)
    min_frames: float = setting(100.0, "A class with fewer frames backs off to its parent's transform.", least=0)
    blocks: tuple[int, ...] = setting(
        (), "Sizes of the diagonal blocks; the last repeats, so 1 is diagonal.  [default: a full matrix]", least=1
    )
    tau: float = setting(100.0, "Frames of the UBM itself to add, which draw a transform to the identity.", least=0.01)
    iterations: int = setting(1, "Iterations; each aligns the frames with the model of the last.", least=1, most=100)

    def free_variances(self, blocks: BoolArray) -> BoolArray:
        return np.zeros_like(blocks)

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        ubm = fitting.examples.ubm
        tree, blocks = grow_tree(ubm, self.classes), block_mask(ubm.dim, self.blocks)
        free = np.hstack([np.ones((ubm.dim, 1), bool), blocks]), self.free_variances(blocks)
        regression = Regression(ubm, tree, *free, isinstance(self, Cmllr), self.min_frames, self.tau)
        return TransformEntries(regression, self.form, self.iterations)


class Mllr(TransformKind, tag="mllr"):
    """The MLLR transforms that adapt the UBM to each utterance (Stolcke et al., 2005).

    Example: sv compute-kernel mllr task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    variances: str = setting(
        "none",
        "Transform of the variances; 'full' has the same blocks as the means'.",
        choices=("none", "diagonal", "full"),
    )

    def free_variances(self, blocks: BoolArray) -> BoolArray:
        return blocks if self.variances == "full" else np.eye(len(blocks), dtype=bool) & (self.variances == "diagonal")


class Cmllr(TransformKind, tag="cmllr"):
    """Constrained MLLR: one matrix transforms both the means and the variances (Ferras et al., 2007).

    Example: sv compute-kernel cmllr task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """
