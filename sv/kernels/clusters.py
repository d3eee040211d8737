"""The kernel on an utterance's weights in a cluster-adaptive model."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from sv import memory
from sv.arrays import FloatArray, batches, single
from sv.gmm.cat import Clusters, train_clusters
from sv.gmm.model import Gmm, Stats
from sv.gmm.regression import grow_tree
from sv.kernels.anchor import by_speaker
from sv.kernels.base import Examples, Fitting
from sv.kernels.explicit import ExplicitKind, FeatureMap
from sv.kernels.transforms import classes_setting, form_setting
from sv.progress import log, progress
from sv.records import setting
from sv.threads import ordered_map


class ClusterWeights(FeatureMap, tag="cluster-weights"):
    """An utterance's weights, or the derivatives by them per frame."""

    model: Clusters
    form: str
    tau: float
    iterations: int

    @property
    def size(self) -> int:
        return math.prod(self.model.shape)

    def _batch(self, items: Sequence[FloatArray]) -> FloatArray:
        # Utterances go together, since one alone would spend its time fetching the clusters from memory.
        model, gmms = self.model, [self.model.canonical] * len(items)
        for left in reversed(range(self.iterations)):
            stats = [gmm.statistics(frames) for gmm, frames in zip(gmms, items, strict=True)]
            deviations = single([each.deviations(model.canonical.means) for each in stats])
            if self.form == "derivative":
                return model.slopes(deviations).reshape(len(items), -1) / np.array([[len(each)] for each in items])
            weights = model.weights(np.array([each.occupancy for each in stats]), deviations, self.tau)
            gmms = [model.adapted(each) for each in weights if left]
        return weights.reshape(len(items), -1)

    def vector(self, item: FloatArray) -> FloatArray:
        return self._batch([item])[0]

    def vectors(self, examples: Examples, names: Sequence[str]) -> FloatArray:
        work = batches(names, 16)
        done = ordered_map(lambda batch: self._batch([examples.items[name] for name in batch]), work)
        return single(np.concatenate([np.zeros((0, self.size)), *progress(done, len(work), "batches")]))


class Cat(ExplicitKind, tag="cat"):
    """Each utterance's weights for clusters that are trained on the impostors' speakers (Yang et al., 2007).

    Example: sv compute-kernel cat task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """

    form: str = form_setting()
    clusters: int = setting(100, "Clusters besides the bias; at most one fewer than the speakers.", least=1, most=2000)
    classes: int = classes_setting(1)
    passes: int = setting(1, "Passes of cluster-adaptive training; 0 keeps the eigenvoices.", least=0, most=100)
    tau: float = setting(0.0, "Frames of the canonical model to add, which draw the weights to 0.", least=0)
    iterations: int = setting(1, "Iterations that estimate an utterance's weights.", least=1, most=100)

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        ubm, items, speakers = fitting.examples.ubm, fitting.examples.items, list(by_speaker(fitting).values())
        count = min(self.clusters, len(speakers))
        needed = (
            ubm.means.size * (12 * len(speakers) + 24 * count) + (4 * ubm.components + 1600 * self.classes) * count**2
        )
        memory.require(needed, "cluster-adaptive training", "Lower --clusters or --max-impostors.")

        def align(model_of: Callable[[int], Gmm]) -> Iterable[Stats]:
            def statistics(index: int) -> Stats:
                gmm = model_of(index)
                return reduce(Stats.plus, (gmm.statistics(items[name], True) for name in speakers[index]))

            return progress(ordered_map(statistics, range(len(speakers))), len(speakers), "speakers")

        models = train_clusters(ubm, grow_tree(ubm, self.classes), align, len(speakers), self.clusters)
        model, _ = next(islice(models, self.passes, None))
        if model.shape[1] < self.clusters:
            log.warning("the impostors' %d speakers give only %d clusters", len(speakers), model.shape[1])
        return ClusterWeights(model, self.form, self.tau, self.iterations)
