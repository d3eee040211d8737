"""The kernel on N-grams of binned prosodic features."""

import numpy as np

from sv.arrays import FloatArray, IntArray
from sv.kernels.base import Fitting
from sv.kernels.tokens import Tokeniser, TokenKind
from sv.records import setting

# The bins are placed on about this many rows of each impostor.
SAMPLE = 200


class Bins(Tokeniser, tag="bins"):
    """A stream for each feature, whose tokens are the bins that its values fall in."""

    edges: FloatArray  # (features, bins - 1)

    def streams(self, item: FloatArray) -> IntArray:
        found = np.array([np.searchsorted(*each) for each in zip(self.edges, item.T, strict=True)], np.int64)
        return found + (self.edges.shape[1] + 1) * np.arange(len(found))[:, None]


class Prosody(TokenKind, tag="prosody"):
    """N-grams over syllables of each prosodic feature, in bins of equal mass (Shriberg et al., 2005).

    It reads the archives of extract-prosody, or any features that have a row for each syllable.

    Example: sv compute-kernel prosody task background.h5 enrol.h5 test.h5 kernel.h5
    """

    bins: int = setting(6, "Bins for each feature, which hold equal shares of the impostors' rows.", least=2, most=1000)

    def tokeniser(self, fitting: Fitting) -> Tokeniser:
        rows = fitting.examples.map(lambda item: item[:: -(-len(item) // SAMPLE)].copy(), fitting.impostors)
        return Bins(np.quantile(np.concatenate(rows), np.arange(1, self.bins) / self.bins, axis=0).T)
