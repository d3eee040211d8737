"""Kernels on counts of token N-grams: bag of words, N-gram, gappy, TF-LLR, TF-LOG and marginalised counts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations
from typing import Any, ClassVar

import numpy as np

from sv.arrays import FloatArray, IntArray, single
from sv.digests import digest
from sv.errors import DataError, SettingError
from sv.gmm.hmm import Hmm, train_hmm
from sv.gmm.model import Gmm
from sv.kernels.base import FEATURES, TEXT, Fitting, Kernel, Kind
from sv.kernels.operations import Centre
from sv.kernels.sparse import Sparse, SparseKernel, find, summed
from sv.records import Record, setting
from sv.threads import ordered_map

# Each position in an utterance gives this many counts at most.
MOST_PATTERNS = 256


def _mixed(keys: IntArray, tokens: Any) -> IntArray:
    """Return the keys of N-grams that are one token longer. Two N-grams share a key with a chance near 2⁻⁶⁴."""
    mixed = keys.view(np.uint64) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return (mixed ^ (mixed >> np.uint64(32))).view(np.int64) + tokens


class Tokeniser(Record):
    def streams(self, item: Any) -> IntArray:
        """Return an utterance's tokens as int64, (streams, positions). An N-gram lies within one stream."""
        raise NotImplementedError


@lru_cache(2**16)
def _word_key(word: str) -> int:
    return int(digest(word), 16) - 2**63


class Words(Tokeniser, tag="words"):
    def streams(self, item: Sequence[str]) -> IntArray:
        return np.array([[_word_key(word) for word in item]], np.int64)


class BestComponents(Tokeniser, tag="best-components"):
    ubm: Gmm

    def streams(self, item: FloatArray) -> IntArray:
        return self.ubm.shortlist(item, 1).components.T.astype(np.int64)


class States(Record, tag="token-states"):
    """An HMM over the impostors' tokens. Its last symbol stands for any other."""

    tokens: IntArray
    hmm: Hmm


class Counter(Record, tag="n-gram-counter"):
    orders: tuple[int, ...]
    gaps: int
    decay: float
    merge_repeats: bool
    states: States | None = None

    def sequences(self, streams: IntArray) -> list[IntArray]:
        return [each[np.diff(each, prepend=~each[:1]) != 0] if self.merge_repeats else each for each in streams]

    def _occurrences(self, tokens: IntArray, order: int, stream: int) -> Iterator[tuple[IntArray, FloatArray]]:
        for later in combinations(range(1, order + self.gaps), order - 1):
            span = max(later, default=0) + 1
            starts = max(0, len(tokens) - span + 1)
            keys: IntArray = np.full(starts, order + (stream << 8), np.int64)
            for offset in (0, *later):
                keys = _mixed(keys, tokens[offset : offset + starts])
            if self.states:
                weights = self.states.hmm.paths(find(self.states.tokens, tokens), order)
                yield _mixed(keys[:, None], np.arange(weights.shape[1])).ravel(), weights.ravel()
            else:
                yield keys, np.full(starts, self.decay**span if self.gaps else 1.0)

    def count(self, streams: IntArray) -> list[Sparse]:
        """Return the counts of each order."""
        found, sequences = [], self.sequences(streams)
        for order in self.orders:
            parts = [each for index, own in enumerate(sequences) for each in self._occurrences(own, order, index)]
            found.append(summed(*(np.concatenate(each) for each in zip(*parts, strict=True))))
        return found


class TokenKernel(SparseKernel, tag="token-kernel"):
    """Counts or frequencies, times `scales` if there are any: an N-gram that those lack is left out."""

    tokeniser: Tokeniser
    counter: Counter
    weighting: str
    scales: Sparse | None = None
    typical_size: int = 0

    @property
    def point_bytes(self) -> int:
        return 1024 + 64 * self.typical_size

    def weighted(self, counts: Sequence[Sparse]) -> Sparse:
        relative = self.weighting not in ("counts", "binary")
        keys = np.concatenate([each.keys for each in counts])
        values = np.concatenate(
            [each.values / (each.values.sum() or 1) if relative else each.values for each in counts]
        )
        order = np.argsort(keys, kind="stable")
        keys, values = (
            keys[order],
            np.minimum(np.ceil(values[order]), 1) if self.weighting == "binary" else values[order],
        )
        if self.scales:
            places = find(self.scales.keys, keys)
            known = places < len(self.scales.keys)
            keys, values = keys[known], values[known] * self.scales.values[places[known]]
        return Sparse(keys, single(values))

    def point(self, item: Any) -> Sparse:
        return self.weighted(self.counter.count(self.tokeniser.streams(item)))


class TokenKind(Kind):
    """A kind that needs only to give its tokeniser."""

    orders: tuple[int, ...] = setting((1, 2), "Lengths of the N-grams; 1 alone is a bag of words.", least=1, most=10)
    weighting: str = setting(
        "tfllr",
        "Feature of an N-gram: its count, its presence, its frequency p, or with b that of the impostors, "
        "p/√b (tfllr) or p·(1 - log b) (tflog).",
        choices=("counts", "binary", "frequencies", "tfllr", "tflog"),
    )
    min_utterances: int = setting(2, "tfllr and tflog keep the N-grams that this many impostors have.", least=1)
    gaps: int = setting(0, "Most tokens that an N-gram may skip, in all.", least=0, most=MOST_PATTERNS)
    decay: float = setting(0.5, "With --gaps, an N-gram that spans L tokens counts as this to the L.", above=0, most=1)
    states: int = setting(1, "Count apart for each path through an HMM of this many states.", least=1, most=64)
    merge_repeats: bool = setting(False, "Take a run of equal tokens as one.")
    centre: bool = setting(True, "Subtract the impostors' mean from the features.")

    def check(self) -> None:
        if not self.orders or len(set(self.orders)) < len(self.orders):
            raise SettingError("--orders needs one or more lengths, each once, such as 1,2.")
        if self.states > 1 and (self.gaps or self.weighting == "binary"):
            raise SettingError("--states goes with neither --gaps nor --weighting binary. Leave one out.")
        longest = max(self.orders)
        patterns = math.comb(longest - 1 + self.gaps, self.gaps) * self.states**longest
        if patterns > MOST_PATTERNS:
            raise SettingError(
                f"each token would start {patterns} N-grams, and {MOST_PATTERNS} is the most. "
                "Lower --orders, --gaps or --states."
            )

    def tokeniser(self, fitting: Fitting) -> Tokeniser:
        raise NotImplementedError

    def _counter(self, streams: Sequence[IntArray]) -> Counter:
        counter = Counter(self.orders, self.gaps, self.decay, self.merge_repeats)
        if self.states == 1:
            return counter
        sequences = [each for own in streams for each in counter.sequences(own)]
        tokens = np.unique(np.concatenate(sequences))
        hmm = train_hmm([find(tokens, each) for each in sequences], len(tokens) + 1, self.states)
        return replace(counter, states=States(tokens, hmm))

    def _scales(self, counts: Sequence[Sequence[Sparse]]) -> Sparse:
        keys, shares = [], []
        for own in zip(*counts, strict=True):
            every = np.concatenate([each.keys for each in own])
            distinct, places, utterances = np.unique(every, return_inverse=True, return_counts=True)
            totals = np.bincount(places, np.concatenate([each.values for each in own]), len(distinct))
            kept = (utterances >= self.min_utterances) & (totals > 1e-30)
            keys.append(distinct[kept])
            shares.append(totals[kept] / totals.sum())
        background = np.concatenate(shares)
        return summed(np.concatenate(keys), background**-0.5 if self.weighting == "tfllr" else 1 - np.log(background))

    def fit(self, fitting: Fitting) -> Kernel:
        tokeniser = self.tokeniser(fitting)
        streams = fitting.examples.map(tokeniser.streams, fitting.impostors)
        kernel = TokenKernel(tokeniser, self._counter(streams), self.weighting)
        counts = list(ordered_map(kernel.counter.count, streams))
        if self.weighting in ("tfllr", "tflog"):
            kernel = replace(kernel, scales=self._scales(counts))
        fitting.points = list(ordered_map(kernel.weighted, counts))
        if not (size := sum(len(each.keys) for each in fitting.points)):
            raise DataError("the impostors have no N-gram to count. Lower --orders or --min-utterances, or add data.")
        return replace(kernel, typical_size=size // len(counts))

    def corrections(self, kernel: Kernel) -> tuple[Any, ...]:
        return (Centre(),) if self.centre else ()


class Tokens(TokenKind, tag="tokens"):
    """Counts of token N-grams, by default under the TF-LLR weighting (Campbell et al., 2004).

    Given a UBM and features, a token is the best component for a frame. Given no INPUT, the tokens are the words or
    phones in the `text` file of each of the task's data directories.

    \b
    Example: sv compute-kernel tokens task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    Example: sv compute-kernel tokens --orders 1 --weighting counts --spherical task kernel.h5
    """

    reads: ClassVar = (FEATURES, TEXT)

    def tokeniser(self, fitting: Fitting) -> Tokeniser:
        from_text = isinstance(fitting.examples.items[fitting.impostors[0]], list | tuple)
        return Words() if from_text else BestComponents(fitting.examples.ubm)
