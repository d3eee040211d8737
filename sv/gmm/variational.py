"""The variational approximation and the variational upper bound of the KL divergence (Hershey and Olsen, 2007).

Both sum over every pair of components, and most pairs add nothing. A source is therefore compared in full only with
the UBM of its targets, once, and the pairs that count there are evaluated for each target.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sv import compiled, memory
from sv.arrays import BoolArray, FloatArray, aligned, batches, groups, single
from sv.gmm.divergences import moments, nearest, stacked
from sv.gmm.model import Gmm
from sv.gmm.targets import coefficients
from sv.progress import progress
from sv.records import Record, Settings, setting
from sv.threads import for_each, ordered_map

_variational = compiled.load("sv.gmm._variational")
# Against a UBM of up to this many components, every pair is evaluated.
SMALL = 64
# A mixture whose divergence from its UBM the listed pairs miss by more than this share is compared in full.
# Its divergences from other mixtures are then wrong by up to two thirds as much.
TRUSTED_ERROR = 0.014
# Thresholds to try for pruning, each half of the last.
STEPS = 10
UNANCHORED = -1
_local = threading.local()


class Pruning(Settings):
    prune: float = setting(
        3e-4, "Most share of its sum that a skipped pair of components has; 0 skips none.", least=0, most=0.1
    )


class Tightening(Settings):
    """The iterations of the upper bound."""

    iterations: int = setting(200, "Most iterations of the upper bound.", least=1, most=100000)
    tolerance: float = setting(1e-4, "Stop once an iteration lowers it by less than this share.", least=0, most=1)


class Anchored(Record, tag="anchored-gmm"):
    """A mixture, the UBM whose pairs serve for it, if any, and its cross term with itself."""

    gmm: Gmm
    anchor: int
    own: float

    @cached_property
    def pairs(self) -> dict[int, Any]:
        """Its pairs with each UBM that it has met."""
        return {}


class Affinities:
    """exp(log c_m - KL(n ‖ m)) for every component n of a source and m of a target, each row over its largest."""

    def __init__(self, source: Gmm, target: Gmm) -> None:
        memory.require(16 * source.components * target.components, "comparing two GMMs", "Use fewer components.")
        means = target.means - target.centre.astype(np.float64)
        linear = means * target.precisions
        constants = target.constants - 0.5 * (means * linear).sum(axis=1)
        self.source, self.moments = source, moments(source, target.centre)
        logits = self.moments @ single(np.hstack([linear, constants[:, None], -0.5 * target.precisions])).T
        peaks = logits.max(axis=1)
        logits -= peaks[:, None]
        entropies = np.log(np.maximum(source.weights, 1e-300, dtype=np.float64)) - source.constants + source.dim / 2
        self.logits, self.peaks = logits, peaks + entropies
        self.values = np.maximum(logits, np.float32(-60))
        np.exp(self.values, out=self.values)
        self.totals = self.values @ np.ones(target.components, np.float32)

    def cross(self) -> float:
        """Return -Σ_n c_n log Σ_m c_m exp(-KL(n ‖ m))."""
        return -float(self.source.weights @ (self.peaks + np.log(self.totals)))

    def pairs(self, share: float, in_columns: bool) -> Any:
        """List the pairs that have this share of their row or, if asked, of their column."""
        weights, components = single(self.source.weights), self.values.shape[1]
        kept = self.values >= np.minimum(np.float32(share) * self.totals, 1)[:, None]
        if in_columns and share:
            joint = self.values * (np.maximum(weights, 1e-8) / self.totals)[:, None]
            kept |= joint >= np.float32(share) * joint.sum(axis=0)
        places = np.flatnonzero(kept)
        rows, columns = np.divmod(places.astype(np.uint32), np.uint32(components))
        self.values.ravel()[places] = 0
        left_out = self.values @ np.ones(components, np.float32)
        rest = np.where(left_out > 0, self.peaks + np.log(np.maximum(left_out, 1e-30)), -1e30)
        logits = single(self.logits.ravel()[places] + self.peaks[rows])
        return _variational.Pairs(
            self.moments, weights, components, rows.astype(np.uint16), columns.astype(np.uint16), logits, single(rest)
        )


def _side_by_side(reference: Gmm, targets: Sequence[Gmm]) -> FloatArray:
    parts = [coefficients(reference, gmm) for gmm in targets]
    lanes = aligned(reference.components, max(part.shape[1] for part in parts), _variational.TARGETS)
    stacked(parts, lanes.transpose(2, 0, 1))
    return lanes


def _workspace(rows: int) -> FloatArray:
    """Return this thread's workspace. It is kept, since fresh pages would cost more than the work done in them."""
    memory.require(4 * rows * _variational.TARGETS, "comparing two GMMs", "Raise --prune, or use fewer components.")
    if len(getattr(_local, "workspace", ())) < rows:
        _local.workspace = aligned(rows + rows // 4, _variational.TARGETS)
    return _local.workspace


class Variational(Record, tag="variational-divergence"):
    """The approximation or, given iterations, the upper bound, for mixtures that were adapted from these UBMs."""

    ubms: tuple[Gmm, ...]
    prune: float
    iterations: int = 0
    tolerance: float = 0.0

    def _pairs(self, source: Gmm, reference: Gmm) -> Any:
        share = self.prune if reference.components > SMALL else 0
        return Affinities(source, reference).pairs(share, self.iterations > 0)

    @cached_property
    def _probes(self) -> list[Any]:
        return [self._pairs(ubm, ubm) for ubm in self.ubms]

    @cached_property
    def _ubm_terms(self) -> list[float]:
        return [Affinities(ubm, ubm).cross() for ubm in self.ubms]

    @property
    def mixture_bytes(self) -> int:
        """The memory of an anchored mixture that has met every UBM, roughly."""
        return sum(16 * (ubm.means.size + probe.count) for ubm, probe in zip(self.ubms, self._probes, strict=True))

    def _error(self, gmm: Gmm, anchor: int, lanes: FloatArray) -> float:
        """Return the share of KL(UBM ‖ mixture) that the UBM's pairs get wrong."""
        probe, exact = self._probes[anchor], Affinities(self.ubms[anchor], gmm).cross()
        error = abs(probe.cross(lanes, _workspace(probe.count))[0] - exact)
        return error / (abs(exact - self._ubm_terms[anchor]) + 0.01)

    def suited_to(self, sample: Sequence[Gmm]) -> "Variational":
        """Prune less if nine in ten of these would not pass with a margin, since a full comparison costs far more."""
        places = [(gmm, anchor) for gmm in sample if (anchor := nearest(gmm, self.ubms)) is not None]

        def error(trial: Variational, place: tuple[Gmm, int]) -> float:
            return trial._error(*place, _side_by_side(self.ubms[place[1]], [place[0]]))

        for step in range(STEPS if places else 0):
            trial = replace(self, prune=self.prune / 2**step)
            if np.quantile(list(ordered_map(partial(error, trial), places)), 0.9) <= TRUSTED_ERROR / 2:
                return trial
        return self

    def anchored(self, gmm: Gmm) -> Anchored:
        """Tie a mixture to its UBM, unless its components have strayed so far that the UBM's pairs mislead."""
        if (anchor := nearest(gmm, self.ubms)) is not None:
            lanes = _side_by_side(self.ubms[anchor], [gmm])
            if self._error(gmm, anchor, lanes) <= TRUSTED_ERROR:
                pairs = self._pairs(gmm, self.ubms[anchor])
                found = Anchored(gmm, anchor, float(pairs.cross(lanes, _workspace(pairs.count))[0]))
                found.pairs[anchor] = pairs
                return found
        return Anchored(gmm, UNANCHORED, Affinities(gmm, gmm).cross())

    def _tile(self, sources: Sequence[Anchored], targets: Sequence[Anchored]) -> FloatArray:
        """Compare sources with a few targets that have one anchor, or with one that has none."""
        anchor, first = targets[0].anchor, targets[0].gmm
        if anchor == UNANCHORED and not self.iterations:
            return np.array([[Affinities(each.gmm, first).cross() - each.own] for each in sources])
        reference = first if anchor == UNANCHORED else self.ubms[anchor]
        lanes = _side_by_side(reference, [each.gmm for each in targets])
        result = np.empty((len(sources), _variational.TARGETS))
        for row, source in zip(result, sources, strict=True):
            pairs = source.pairs.get(anchor) or self._pairs(source.gmm, reference)
            if self.iterations:
                workspace = _workspace(2 * (pairs.count + reference.components) + source.gmm.components)
                row[:] = pairs.bound(lanes, workspace, self.iterations, self.tolerance)
            else:
                row[:] = pairs.cross(lanes, _workspace(pairs.count)) - source.own
        return result[:, : len(targets)]

    def between(
        self, sources: Sequence[Anchored], targets: Sequence[Anchored], wanted: BoolArray | None = None
    ) -> FloatArray:
        """Return KL(source ‖ target) as (sources, targets). Entries that are not `wanted` may be left at 0."""
        result = np.zeros((len(sources), len(targets)))
        wanted = np.ones(result.shape, bool) if wanted is None else wanted
        anchors = dict(groups(np.array([each.anchor for each in targets], np.int64)))

        def meet(source: Anchored) -> None:
            for anchor in anchors.keys() - source.pairs.keys() - {UNANCHORED}:
                source.pairs[anchor] = self._pairs(source.gmm, self.ubms[anchor])

        def fill(columns: Sequence[int]) -> None:
            if rows := np.flatnonzero(wanted[:, columns].any(axis=1)).tolist():
                result[np.ix_(rows, columns)] = self._tile([sources[k] for k in rows], [targets[k] for k in columns])

        for_each(meet, sources)
        tiles = [
            tile
            for anchor, places in anchors.items()
            for tile in batches(places.tolist(), 1 if anchor == UNANCHORED else _variational.TARGETS)
        ]
        for _ in progress(ordered_map(fill, tiles), len(tiles), "groups of GMMs"):
            pass
        return result
