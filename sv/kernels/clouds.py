"""An utterance as a cloud of frames for each component, and three ways to take a static kernel between clouds.

With ψ the static kernel's feature map, component m stands for scale_m·Σ ψ(frame - centre_m) over its frames.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, IntArray, groups, offsets_of, single
from sv.frontend.expansion import Monomials, products, require_small
from sv.kernels.operations import Static
from sv.records import Record
from sv.threads import ordered_map

_clouds = compiled.load("sv.kernels._clouds")
# Frames whose random features are held at once, and frames along each side of a tile of static kernel values.
FOURIER_FRAMES, TILE = 128, 384


class Split(NamedTuple):
    """One way to share an utterance's frames among components."""

    owners: IntArray  # (frames) in int32
    centres: FloatArray  # (components, dim) in float32
    scales: FloatArray  # (components) in float32


class Space(Record):
    """An explicit ψ."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    def fill(self, frames: FloatArray, splits: Sequence[Split], outs: Sequence[FloatArray]) -> None:
        """Write the features of each split of the same frames, (components, size)."""
        raise NotImplementedError


class Polynomial(Space, tag="polynomial-space"):
    terms: Monomials

    @property
    def size(self) -> int:
        return self.terms.size

    @cached_property
    def _sums(self) -> Any:
        terms, factors = self.terms, self.terms.factors
        # In lexical order, the monomials that share all but their last factor lie together.
        rows = np.cumsum(np.append(0, np.diff(factors[:, :-1], axis=0).any(axis=1)), dtype=np.int32)
        lower = products(terms.variables, terms.degree - 1)
        return _clouds.MonomialSums(terms.dim, lower, rows, factors[:, -1].copy(), terms.weights)

    def fill(self, frames: FloatArray, splits: Sequence[Split], outs: Sequence[FloatArray]) -> None:
        require_small(frames, self.terms.degree, self.terms.offset)
        for split, out in zip(splits, outs, strict=True):
            self._sums(frames, *split, out)


class Fourier(Space, tag="fourier-space"):
    """Random features whose dot product approaches a Gaussian kernel (Rahimi and Recht, 2007)."""

    frequencies: FloatArray  # (dim, size / 2)

    @staticmethod
    def draw(dim: int, size: int, variance: float) -> "Fourier":
        """Draw the frequencies in orthogonal sets, which lowers the error (Yu et al., 2016)."""
        generator, count = np.random.default_rng(0), -(-size // 2)
        directions = np.hstack([np.linalg.qr(generator.normal(size=(dim, dim)))[0] for _ in range(-(-count // dim))])
        # Lengths at even quantiles, in order, are nearly equal within a set, which then favours no direction.
        squares = np.quantile(generator.chisquare(dim, 2**18), (np.arange(count) + 0.5) / count)
        return Fourier(single(directions[:, :count] * np.sqrt(squares / variance)))

    @property
    def size(self) -> int:
        return 2 * self.frequencies.shape[1]

    def _waves(self, points: FloatArray) -> FloatArray:
        phases = points @ self.frequencies
        waves = np.empty((len(points), 2, phases.shape[1]), np.float32)
        np.cos(phases, out=waves[:, 0])
        np.sin(phases, out=waves[:, 1])
        return waves

    def fill(self, frames: FloatArray, splits: Sequence[Split], outs: Sequence[FloatArray]) -> None:
        # Taking off a centre only turns the phases, so all the splits share the frames' features.
        for out in outs:
            out[:] = 0
        for start in range(0, len(frames), FOURIER_FRAMES):
            piece = slice(start, start + FOURIER_FRAMES)
            waves = self._waves(frames[piece]).reshape(-1, self.size)
            for split, out in zip(splits, outs, strict=True):
                _clouds.add_rows(waves, split.owners[piece], out)
        for split, out in zip(splits, outs, strict=True):
            turn = self._waves(split.centres) * (split.scales / np.float32(np.sqrt(self.size / 2)))[:, None, None]
            cosines, sines = np.hsplit(out, 2)
            out[:] = np.hstack([cosines * turn[:, 0] + sines * turn[:, 1], sines * turn[:, 0] - cosines * turn[:, 1]])


class Cloud(Record, tag="cloud"):
    """Weighted points, in the order of their components. Component m has those from offsets[m] to offsets[m + 1]."""

    points: FloatArray
    weights: FloatArray
    offsets: IntArray

    @staticmethod
    def of(points: FloatArray, weights: FloatArray, owners: IntArray, components: int) -> "Cloud":
        order = np.argsort(owners, kind="stable")
        return Cloud(single(points[order]), single(weights[order]), offsets_of(np.bincount(owners, None, components)))


class _Stack(NamedTuple):
    """A run of one component's points from several clouds."""

    points: FloatArray
    squares: FloatArray
    clouds: IntArray  # those that have points in the run
    weights: FloatArray  # (those clouds, points)


def _stacks(clouds: Sequence[Cloud], component: int) -> list[_Stack]:
    spans = [slice(*cloud.offsets[component : component + 2]) for cloud in clouds]
    points = np.concatenate([cloud.points[span] for cloud, span in zip(clouds, spans, strict=True)])
    weights = np.concatenate([cloud.weights[span] for cloud, span in zip(clouds, spans, strict=True)])
    sources = np.repeat(np.arange(len(clouds)), [span.stop - span.start for span in spans])
    found = []
    for _, run in groups(np.arange(len(points)) // TILE) if len(points) else ():
        present = np.unique(sources[run])
        own = points[run]
        found.append(_Stack(own, (own**2).sum(axis=1), present, (sources[run] == present[:, None]) * weights[run]))
    return found


def compare(static: Static, a: Sequence[Cloud], b: Sequence[Cloud] | None = None) -> FloatArray:
    """Return Σ_m Σ Σ w·w'·k(point, point') between all of `a` and all of `b`, or within `a`."""
    result = np.zeros((len(a), len(a if b is None else b)))
    for cloud in [*a, *(b or ())] if static.name == "polynomial" else ():
        require_small(cloud.points, static.degree, static.offset)

    def row(job: tuple[_Stack, list[_Stack]]) -> FloatArray:
        left, others = job
        sums = np.zeros((len(left.clouds), result.shape[1]))
        for right in others:
            values = static(left.points @ right.points.T, left.squares[:, None], right.squares)
            # Within `a`, the transpose is added at the end, and would count a tile on the diagonal twice.
            sums[:, right.clouds] += left.weights @ values @ right.weights.T / (2 if right is left else 1)
        return sums

    for component in range(len(a[0].offsets) - 1):
        lefts = _stacks(a, component)
        rights = lefts if b is None else _stacks(b, component)
        jobs = [(left, rights[index:] if b is None else rights) for index, left in enumerate(lefts)]
        for left, sums in zip(lefts, ordered_map(row, jobs), strict=True):
            result[left.clouds] += sums
    return single(result + result.T if b is None else result)
