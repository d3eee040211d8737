"""Principal component analysis of frames, and the linear transforms that it gives."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sv.archive.features import Features
from sv.archive.files import Archives, damaged, read_array
from sv.archive.output import Output
from sv.arrays import FloatArray, single
from sv.errors import DataError
from sv.frontend.settings import Pca
from sv.records import Record
from sv.threads import ordered_map


class Transform(Record, tag="transform"):
    """y = matrix · (x - mean), with `matrix` of shape (outputs, inputs)."""

    matrix: FloatArray
    mean: FloatArray

    @cached_property
    def _single(self) -> tuple[FloatArray, FloatArray]:
        return single(self.matrix.T), single(self.mean)

    def __call__(self, frames: FloatArray) -> FloatArray:
        matrix, mean = self._single
        return (frames - mean) @ matrix


def read_transform(file: Any) -> Transform:
    transform = Transform(read_array(file, "matrix", 2), read_array(file, "mean", 1))
    if transform.matrix.shape[1] != len(transform.mean) or not transform.matrix.size:
        raise damaged(file, "'matrix' and 'mean' differ in dimension")
    return transform


def moments(frames: FloatArray) -> tuple[int, FloatArray, FloatArray]:
    """Return the count, the mean and the scatter about that mean."""
    origin = frames[:: max(1, len(frames) // 64)].mean(axis=0)
    centred = frames - origin
    shift = (np.ones(len(frames), np.float32) @ centred).astype(np.float64) / len(frames)
    return len(frames), origin + shift, centred.T @ centred - len(frames) * np.outer(shift, shift)


def principal_axes(parts: Iterable[tuple[int, FloatArray, FloatArray]], settings: Pca) -> Transform:
    """Pool the `moments` of several sets of frames, and return the rotation that decorrelates them."""
    count, mean, scatter = 0, np.zeros(1), np.zeros(1)
    for size, own_mean, own_scatter in parts:
        gap = own_mean - mean
        scatter = scatter + own_scatter + np.outer(gap, gap) * count * size / (count + size)
        count += size
        mean = mean + gap * size / count
    if settings.dim > len(mean):
        raise DataError(f"--dim is {settings.dim}, but the features have {len(mean)} dimensions. Keep fewer.")
    variances, axes = np.linalg.eigh(scatter / count)
    kept = slice(None, -settings.dim - 1 if settings.dim else None, -1)
    variances, axes = variances[kept], axes.T[kept]
    # An eigenvector's sign is arbitrary, and must not depend on rounding.
    axes = axes * np.sign(axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)])[:, None]
    if settings.whiten:
        axes /= np.sqrt(np.maximum(variances, 1e-8 * variances[0] + 1e-30))[:, None]
    return Transform(np.ascontiguousarray(axes), mean)


def train_pca(paths: list[Path], settings: Pca, output: Output) -> None:
    inputs = Archives(paths, "features")
    features = Features(inputs.all)
    if not features:
        raise DataError(f"{features.name} holds no utterances. Give features to train on.")

    def measure(names: list[str]) -> tuple[int, FloatArray, FloatArray]:
        return moments(np.concatenate([features[name] for name in names]))

    transform = principal_axes(ordered_map(measure, features.batches(sorted(features), 2**12)), settings)
    with output.archive("transform", frontend=inputs.frontend) as file:
        file["matrix"], file["mean"] = transform.matrix, transform.mean
