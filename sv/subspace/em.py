"""Training factor loadings by EM, on statistics that wait in a temporary file."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sv import memory
from sv.archive.spill import Spill
from sv.arrays import FloatArray, IntArray, batches, groups, offsets_of, single
from sv.gmm.model import Gmm
from sv.progress import log, progress
from sv.subspace.factors import Loadings, Posterior, Sessions, batch_size, invert, pack, sessions_of, statistics, unpack
from sv.threads import for_each, ordered_map

# Batches whose moments are added to the totals by one product.
BATCHES_AT_ONCE = 8
# A speaker's sessions, each as the ids of its utterances.
SessionIds = Sequence[Sequence[str]]


class Corpus(NamedTuple):
    """The statistics of some training speakers, in batches."""

    shape: tuple[int, ...]
    frames: float
    batches: list[tuple[Spill, int]]

    def sessions(self, batch: int) -> Sessions:
        spill, key = self.batches[batch]
        return Sessions(*spill.get(key))

    def plus(self, other: "Corpus") -> "Corpus":
        return Corpus(self.shape, self.frames + other.frames, self.batches + other.batches)


def gather(ubm: Gmm, features: Mapping[str, FloatArray], speakers: Sequence[SessionIds], rank: int) -> Corpus:
    """Take the statistics of some speakers, in one pass over their frames."""
    size = 4 * rank * (ubm.components * (1.5 * rank + 5 * ubm.dim) + 8 * BATCHES_AT_ONCE * batch_size(rank) * rank)
    memory.require(size, f"factor analysis of rank {rank}", "Lower the rank, or the UBM's components.")
    spill, starts = Spill(), offsets_of(map(len, speakers))[:-1]

    def one_batch(job: tuple[int, IntArray]) -> float:
        rows = [[statistics(ubm, (features[name] for name in names)) for names in speakers[k]] for k in job[1]]
        spill.put(job[0], sessions := sessions_of(rows))
        return float(sessions.occupancy.sum(dtype=np.float64))

    work = list(groups(starts // batch_size(rank)))
    frames = sum(progress(ordered_map(one_batch, work), len(work), "batches"))
    return Corpus(ubm.means.shape, frames, [(spill, key) for key, _ in work])


class _Totals:
    """For each component, Σ occupancy·E[w wᵀ] and Σ f·E[w]ᵀ over the sessions, where w = [x y]."""

    def __init__(self, loadings: Loadings) -> None:
        self.tiles = loadings.tiles()
        self.second, self.first = np.zeros(loadings.products.shape), np.zeros(loadings.matrix.shape)

    def add(self, occupancy: FloatArray, first: FloatArray, means: FloatArray, moments: FloatArray) -> None:
        first = first.reshape(len(first), *self.first.shape[:2])

        def add_tile(tile: slice) -> None:
            self.second[tile] += occupancy[:, tile].T @ moments
            self.first[tile] += (first[:, tile].reshape(len(first), -1).T @ means).reshape(self.first[tile].shape)

        for_each(add_tile, self.tiles)

    def solve(self, root: FloatArray) -> FloatArray:
        rank, matrix = len(root), np.empty(self.first.shape, np.float32)
        # The ridge keeps the loadings of a component that saw no frame at zero.
        ridge = 1e-6 * np.eye(rank)

        def solve_tile(tile: slice) -> None:
            matrix[tile] = self.first[tile] @ invert(unpack(self.second[tile], rank) + ridge)[0] @ root

        for_each(solve_tile, self.tiles)
        return matrix


def _prior_root(of_sessions: FloatArray, of_speakers: FloatArray) -> FloatArray:
    """Return what turns standard factors into those with these second moments, of [x y] and of y.

    This is minimum divergence (Kenny, 2005): the prior is estimated too, and folded into the loadings. Here x may
    depend on y, because EM alone takes hundreds of steps to rid V of what belongs to U.
    """
    split = len(of_sessions) - len(of_speakers)
    x, y, root = slice(split), slice(split, None), np.zeros_like(of_sessions)
    slope = np.linalg.solve(of_sessions[y, y], of_sessions[y, x]).T
    root[x, x] = np.linalg.cholesky(of_sessions[x, x] - slope @ of_sessions[y, x])
    root[y, y] = np.linalg.cholesky(of_speakers)
    root[x, y] = slope @ root[y, y]
    return root


def improve(loadings: Loadings, corpus: Corpus) -> tuple[Loadings, float]:
    """Return the loadings after a step of EM, and the log-likelihood before it."""
    totals, split = _Totals(loadings), loadings.session_rank

    def expect(batch: int) -> tuple[tuple[FloatArray, ...], tuple[FloatArray, ...]]:
        sessions = corpus.sessions(batch)
        posterior, projections = Posterior(loadings, sessions), loadings.project(sessions.first)
        means = posterior.means(projections)
        moments, firsts = posterior.moments(means), sessions.offsets[:-1]
        sums = (
            moments.sum(axis=0),
            moments[firsts, split:, split:].sum(axis=0),
            np.array([len(means), len(firsts), posterior.log_likelihoods(projections, means).sum()]),
        )
        return (sessions.occupancy, sessions.first, single(means), single(pack(moments))), sums

    found: list[Any] = [0, 0, 0]
    for chosen in batches(range(len(corpus.batches)), BATCHES_AT_ONCE):
        rows, sums = zip(*ordered_map(expect, chosen), strict=True)
        totals.add(*map(np.concatenate, zip(*rows, strict=True)))
        found = [sum(each) for each in zip(found, *sums, strict=True)]
    of_sessions, of_speakers, (session_count, speaker_count, likelihood) = found
    root = _prior_root(of_sessions / session_count, of_speakers / speaker_count)
    return Loadings(totals.solve(root), split), float(likelihood)


def train_loadings(corpus: Corpus, session_rank: int, speaker_rank: int, iterations: int, seed: int) -> Loadings:
    """Return U and V, trained together from a random start."""
    rank = session_rank + speaker_rank
    start = np.random.default_rng(seed).standard_normal((*corpus.shape, rank), np.float32)
    loadings = Loadings(start * np.float32(0.1 / np.sqrt(rank)), session_rank)
    for iteration in range(iterations):
        loadings, likelihood = improve(loadings, corpus)
        log.info(
            "iteration %d: log-likelihood %.5f per frame over the UBM's", iteration + 1, likelihood / corpus.frames
        )
    return loadings


def train_residual(loadings: Loadings, corpus: Corpus, diagonal: FloatArray, iterations: int) -> FloatArray:
    """Return the diagonal of D, (components, dim), after some steps of EM.

    The posteriors of x and y stay as they are without D. Each entry then stands alone, and what rises is a lower
    bound on the log-likelihood.
    """
    residuals, loadings = Spill(), loadings.prepare()

    def explain(batch: int) -> None:
        sessions = corpus.sessions(batch)
        shifts = loadings.shifts(Posterior(loadings, sessions).means(loadings.project(sessions.first)))
        left = sessions.pooled(sessions.first - sessions.expected(shifts))
        residuals.put(batch, [sessions.pooled(sessions.occupancy)[:, :, None], left.reshape(-1, *corpus.shape)])

    def expect(batch: int) -> FloatArray:
        occupancy, left = residuals.get(batch)
        variance = 1 / (1 + occupancy * diagonal**2)
        mean = variance * diagonal * left
        terms = (mean * left, occupancy * (variance + mean**2), np.log(variance))
        return np.array([each.sum(axis=0, dtype=np.float64) for each in terms])

    for_each(explain, range(len(corpus.batches)))
    for iteration in range(iterations):
        first, second, volume = np.asarray(sum(ordered_map(expect, range(len(corpus.batches)))))
        gain = (diagonal * first + volume).sum() / 2
        log.info("iteration %d: D adds %.5f per frame to the bound", iteration + 1, gain / corpus.frames)
        diagonal = single(np.divide(first, second, out=diagonal.astype(np.float64), where=second > 1e-6))
    return diagonal
