"""Kernels that are dot products of feature vectors, after a metric and any compensation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sv import memory
from sv.arrays import FloatArray, IntArray, batches, single
from sv.errors import SettingError
from sv.kernels import gram
from sv.kernels.base import Examples, Fitting, Kernel, Kind
from sv.kernels.metrics import Metric, unit_variance
from sv.progress import progress
from sv.records import Record, setting
from sv.subspace.compensation import Compensation
from sv.threads import ordered_map


class FeatureMap(Record):
    """Turns an utterance's item into a vector."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    def vector(self, item: Any) -> FloatArray:
        raise NotImplementedError

    def supervector_scale(self) -> FloatArray:
        """Return the scale of the GMM-supervector metric, for the maps that have one."""
        raise SettingError("--metric supervector is for kernels on a GMM's means. Choose another --metric.")

    def vectors(self, examples: Examples, names: Sequence[str]) -> FloatArray:
        """Return (utterances, size) in float32."""
        memory.require(
            4 * len(names) * self.size, "holding the feature vectors", "Lower --max-impostors or the model's size."
        )
        result = np.empty((len(names), self.size), np.float32)

        def fill(rows: Sequence[int]) -> None:
            for row in rows:
                result[row] = self.vector(examples.items[names[row]])

        work = batches(range(len(names)), 4)
        for _ in progress(ordered_map(fill, work), len(work), "batches"):
            pass
        return result


class Explicit(Kernel, tag="explicit-kernel"):
    """The dot product of feature vectors."""

    features: FeatureMap
    metric: Metric
    compensation: Compensation | None = None

    @property
    def point_bytes(self) -> int:
        return 4 * self.features.size

    def finish(self, points: FloatArray) -> FloatArray:
        """Apply the metric and the compensation, in place."""
        self.metric.apply(points)
        return self.compensation.apply(points) if self.compensation else points

    def embed(self, examples: Examples, names: Sequence[str]) -> FloatArray:
        return self.finish(self.features.vectors(examples, names))

    def gram(self, a: FloatArray, b: FloatArray | None = None) -> FloatArray:
        return gram.products(a, b)

    def pairs(self, a: FloatArray, b: FloatArray, left: IntArray, right: IntArray) -> FloatArray:
        return gram.paired(a, b, left, right)

    def diagonal(self, points: FloatArray) -> FloatArray:
        return gram.squared_norms(points)


def metric_setting(default: str = "diagonal", *more: str) -> str:
    """Declare --metric, with the choices that a kind adds."""
    meaning = "Scaling of the features. 'diagonal' gives each unit variance over the impostors."
    return setting(default, meaning, choices=("diagonal", "identity", *more))


class ExplicitKind(Kind):
    """A kind that needs only to give its feature map."""

    metric: str = metric_setting()
    centre: bool = setting(True, "Subtract the impostors' mean from the features.")

    def feature_map(self, fitting: Fitting) -> FeatureMap:
        raise NotImplementedError

    def fit_metric(self, features: FeatureMap, vectors: FloatArray) -> Metric:
        mean, variance = gram.moments(vectors)
        scale: FloatArray
        if self.metric == "identity":
            scale = np.ones(len(mean))
        else:
            scale = features.supervector_scale() if self.metric == "supervector" else unit_variance(mean, variance)
        return Metric(single(mean if self.centre else 0 * mean), single(scale))

    def fit(self, fitting: Fitting) -> Kernel:
        features = self.feature_map(fitting)
        vectors = features.vectors(fitting.examples, fitting.impostors)
        kernel = Explicit(features, self.fit_metric(features, vectors))
        fitting.points = kernel.finish(vectors)
        return kernel
