"""Evaluating many adapted models on the frames of one utterance, for GMM scoring and derivative kernels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sv import compiled
from sv.arrays import FloatArray, IntArray, batches, single
from sv.gmm.model import Gmm, Shortlist

_targets = compiled.load("sv.gmm._targets")
SIDE_BY_SIDE: int = _targets.MODELS
mean_derivatives = _targets.mean_derivatives
# With every component on the shortlist, an utterance is taken in pieces of this many entries.
MOST_ENTRIES = 2**22


def coefficients(ubm: Gmm, gmm: Gmm) -> FloatArray:
    """Return what turns the UBM's log-likelihoods into the model's: a row per component, to multiply [x, 1, x²].

    A model that keeps the UBM's variances needs no x², and its rows stop before it.
    """
    own, base = gmm.means - ubm.centre.astype(np.float64), ubm.means - ubm.centre
    linear, base_linear = own * gmm.precisions, base * ubm.precisions
    constant = gmm.constants - ubm.constants - 0.5 * (own * linear - base * base_linear).sum(axis=1)
    columns = [linear - base_linear, constant[:, None]]
    if gmm.variances is not ubm.variances and not np.array_equal(gmm.variances, ubm.variances):
        columns.append(-0.5 * (gmm.precisions - ubm.precisions))
    return single(np.hstack(columns))


class Evaluation(NamedTuple):
    """What each of several models makes of an utterance. Sums are of x = frame - the UBM's centre."""

    log_likelihoods: FloatArray  # (models)
    sums: FloatArray  # (components, models, padded): Σγx, Σγ, then Σγx² if asked
    alignments: IntArray  # (models, frames), if asked


class Targets:
    """Up to SIDE_BY_SIDE models, given by their `coefficients`, laid out to be evaluated together."""

    def __init__(self, ubm: Gmm, models: Sequence[FloatArray]) -> None:
        depth = max(each.shape[1] for each in models)
        padded = [each if each.shape[1] == depth else np.pad(each, ((0, 0), (0, ubm.dim))) for each in models]
        self.ubm, self.count, self.depth = ubm, len(models), depth
        self.interleaved = _targets.interleave(padded)

    def evaluate(
        self,
        frames: FloatArray,
        shortlist: Shortlist,
        order: int = 0,
        viterbi: bool = False,
        lanes: Sequence[int] | None = None,
    ) -> Evaluation:
        """Return log-likelihoods, and sums up to `order`. With `viterbi`, each frame goes to one component.

        Given `lanes`, the sums are those of these models alone, in that order.
        """
        expanded = self.ubm.expand(frames, order == 2 or self.depth > self.ubm.dim + 1)
        kept = -(-(order * self.ubm.dim + 1) // 32) * 32 if order else 0
        return Evaluation(*_targets.evaluate(expanded, *shortlist, self.interleaved, self.count, kept, viterbi, lanes))


def pieces(ubm: Gmm, frames: FloatArray, top: int) -> list[FloatArray]:
    """Cut an utterance so that the shortlist of each piece is small."""
    size = max(1, MOST_ENTRIES // min(top or ubm.components, ubm.components))
    return [frames[start : start + size] for start in range(0, len(frames), size)]


def log_likelihood_ratios(ubm: Gmm, tiles: Sequence[Targets], frames: FloatArray, top: int) -> FloatArray:
    """Return each model's log-likelihood ratio to the UBM per frame, both on the UBM's `top` components."""
    total = np.zeros(sum(tile.count for tile in tiles))
    for piece in pieces(ubm, frames, top):
        shortlist = ubm.shortlist(piece, top)
        total += np.concatenate([tile.evaluate(piece, shortlist).log_likelihoods for tile in tiles])
        total -= shortlist.log_likelihood()
    return total / len(frames)


def side_by_side(ubm: Gmm, models: Sequence[FloatArray]) -> list[Targets]:
    """Lay out any number of models."""
    return [Targets(ubm, tile) for tile in batches(models, SIDE_BY_SIDE)]
