"""Training NAP or WCCN for a fitted kernel."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sv import memory
from sv.archive.coverage import training_utterances
from sv.archive.output import Output
from sv.arrays import FloatArray, IntArray, single
from sv.corpus.data_dir import DataDir
from sv.digests import digest
from sv.errors import DataError
from sv.kernels import gram
from sv.kernels.base import Examples, Kernel, Points, TargetKernel
from sv.kernels.compute import open_fitted, write_kernel
from sv.kernels.explicit import Explicit
from sv.records import Record
from sv.subspace.compensation import Compensation, Labels, Method, Nap


class Placed(Record, tag="placed-point"):
    """A point, and its coordinates along the rescaled directions."""

    point: Any
    along: FloatArray


def _apart(points: Sequence[Placed]) -> tuple[Points, FloatArray]:
    return [each.point for each in points], single([each.along for each in points])


class Compensated(Kernel, tag="compensated-kernel"):
    """rest²·K(a, b) + Σ (gain² - rest²)·along(a)·along(b), for a kernel that has no explicit features."""

    kernel: Kernel
    references: tuple[Any, ...]
    combinations: FloatArray
    changes: FloatArray
    rest: float

    @property
    def point_bytes(self) -> int:
        return self.kernel.point_bytes

    def embed(self, examples: Examples, names: Sequence[str]) -> list[Placed]:
        points = self.kernel.embed(examples, names)
        along = self.kernel.gram(points, list(self.references)) @ self.combinations
        return [Placed(*each) for each in zip(points, along, strict=True)]

    def gram(self, a: Points, b: Points | None = None) -> FloatArray:
        (left, left_along), (right, right_along) = _apart(a), _apart(a if b is None else b)
        base = self.kernel.gram(left, None if b is None else right)
        return self.rest**2 * base + (left_along * self.changes) @ right_along.T

    def pairs(self, a: Points, b: Points, left: IntArray, right: IntArray) -> FloatArray:
        (first, first_along), (second, second_along) = _apart(a), _apart(b)
        change = gram.paired(single(first_along * self.changes), second_along, left, right)
        return self.rest**2 * self.kernel.pairs(first, second, left, right) + change

    def diagonal(self, points: Points) -> FloatArray:
        own, along = _apart(points)
        return self.rest**2 * self.kernel.diagonal(own) + along**2 @ self.changes


def compensate(kernel: Kernel, points: Points, labels: Labels, method: Method) -> Kernel:
    """Return the kernel with a compensation trained on some of its points."""
    combinations, gains, rest = method.train(kernel.gram(points).astype(np.float64), labels)
    if isinstance(kernel, Explicit) and kernel.compensation is None:
        return replace(kernel, compensation=Compensation(single(combinations.T) @ points, gains, rest))
    if isinstance(kernel, Explicit | Compensated):
        raise DataError("this kernel is compensated already. Train on the kernel as it was fitted.")
    if isinstance(kernel, TargetKernel):
        raise DataError("a kernel that compares frames under each target cannot be compensated. Use --form explicit.")
    return Compensated(kernel, tuple(points), combinations, gains**2 - rest**2, rest)


def _choose(data: DataDir, names: list[str], method: Method) -> list[str]:
    """Draw whole speakers up to the cap, those with several sessions first. NAP has no use for the others."""
    by_speaker: dict[str, list[str]] = {}
    for name in names:
        by_speaker.setdefault(data.speakers[name], []).append(name)
    alone = {speaker: len({data.sessions[name] for name in own}) < 2 for speaker, own in by_speaker.items()}
    order = sorted(by_speaker, key=lambda speaker: (alone[speaker], digest(speaker)))
    if isinstance(method, Nap) and not method.needs_channels and not all(alone.values()):
        order = [speaker for speaker in order if not alone[speaker]]
    # No speaker takes more than a hundredth of the cap, so that a large corpus gives many speakers.
    each = max(10, method.max_utterances // 100) if 0 < method.max_utterances < len(names) else None
    chosen = [name for speaker in order for name in sorted(by_speaker[speaker], key=digest)[:each]]
    return sorted(chosen[: method.max_utterances or None])


def train_compensation(
    data: DataDir, paths: Sequence[Path], method: Method, skip_missing: bool, output: Output
) -> None:
    """Write a fitted kernel with a compensation trained on a data directory."""
    fitted, examples = open_fitted(paths, [data])
    names = _choose(data, training_utterances(data.ids, examples.items, data.path, skip_missing), method)
    needed = len(names) * (2 * fitted.kernel.point_bytes + 60 * len(names))
    memory.require(needed, "training this compensation", "Lower --max-utterances.")
    tables = [data.speakers, data.sessions, *([data.channels] if method.needs_channels else [])]
    labels = Labels(*([table[name] for name in names] for table in tables))
    try:
        kernel = compensate(fitted.kernel, fitted.kernel.embed(examples, names), labels, method)
    except DataError as error:
        raise DataError(f"{data.path}: {error}") from None
    write_kernel(replace(fitted, kernel=kernel, signature=digest(fitted.signature, method, names)), None, output)
