"""A hidden Markov model of discrete symbols, trained by Baum-Welch."""

from collections.abc import Sequence

import numpy as np

from sv.arrays import FloatArray, IntArray, batches
from sv.gmm._hmm import forward_backward
from sv.records import Record
from sv.threads import ordered_map

# Added to every count, so that no sequence is impossible.
SMOOTHING = 0.01


def _shares(counts: FloatArray, axis: int) -> FloatArray:
    return (counts + SMOOTHING) / (counts + SMOOTHING).sum(axis=axis, keepdims=True)


class Hmm(Record, tag="discrete-hmm"):
    initial: FloatArray  # (states)
    transitions: FloatArray  # (from, to)
    emissions: FloatArray  # (symbols, states)

    def paths(self, symbols: IntArray, length: int) -> FloatArray:
        """Return the posterior of every run of `length` states at every start: (starts, states ** length)."""
        emissions, starts, states = self.emissions[symbols], max(0, len(symbols) - length + 1), len(self.initial)
        alpha, beta, scale = forward_backward(self.initial, self.transitions, emissions)
        runs = alpha[:starts, None]
        for step in range(1, length):
            onward = self.transitions * (emissions / scale[:, None])[step : step + starts, None]
            runs = (runs[..., None] * onward[:, None]).reshape(starts, states**step, states)
        return (runs * beta[length - 1 :, None]).reshape(starts, states**length)

    def _counts(self, sequences: Sequence[IntArray]) -> list[FloatArray]:
        initial, transitions, emissions = (np.zeros_like(each) for each in self.as_dict().values())
        for symbols in sequences:
            found = self.emissions[symbols]
            alpha, beta, scale = forward_backward(self.initial, self.transitions, found)
            initial += (alpha[:1] * beta[:1]).sum(axis=0)
            transitions += self.transitions * (alpha[:-1].T @ (found * beta / scale[:, None])[1:])
            for column, posteriors in zip(emissions.T, (alpha * beta).T, strict=True):
                np.add.at(column, symbols, posteriors)
        return [initial, transitions, emissions]

    def updated(self, sequences: Sequence[IntArray]) -> "Hmm":
        """Return the model after one iteration of EM."""
        totals = self._counts([])
        for counts in ordered_map(self._counts, batches(sequences, 64)):
            totals = [total + count for total, count in zip(totals, counts, strict=True)]
        return Hmm(_shares(totals[0], 0), _shares(totals[1], 1), _shares(totals[2], 0))


def train_hmm(sequences: Sequence[IntArray], symbols: int, states: int, iterations: int = 15) -> Hmm:
    """Train from states that tend to last, each with the symbols' frequencies disturbed in a fixed way."""
    frequencies = np.bincount(np.concatenate(sequences), minlength=symbols)[:, None]
    emissions = _shares(frequencies * np.random.default_rng(0).lognormal(size=(symbols, states)), 0)
    hmm = Hmm(np.full(states, 1 / states), (np.eye(states) + 1 / states) / 2, emissions)
    for _ in range(iterations):
        hmm = hmm.updated(sequences)
    return hmm
