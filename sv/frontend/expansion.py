"""The feature space of the polynomial kernel (x·y + c)^p."""

import math
from collections import Counter
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np

from sv import memory
from sv.arrays import FloatArray, IntArray, batches, single
from sv.errors import DataError
from sv.records import Record, Settings, setting

MOST_MONOMIALS = 2**20


def products(variables: int, degree: int) -> IntArray:
    """Return the factors of every monomial of exactly this degree, (monomials, degree), in lexical order."""
    return np.array(list(combinations_with_replacement(range(variables), degree)), np.int32)


def require_small(frames: FloatArray, degree: int, offset: float) -> None:
    """Stop unless the polynomial kernel between these frames stays well inside float32."""
    if np.einsum("td,td->t", frames, frames).max(initial=0) + offset > 1e26 ** (1 / degree):
        raise DataError(f"these features are too large for degree {degree}. Normalise them, or lower the degree.")


class Monomials(Record, tag="monomials"):
    """The terms of (x·y + c)^p. They are of degree p in x with 1 appended, so the constant, if any, comes last."""

    dim: int
    degree: int
    offset: float

    @property
    def variables(self) -> int:
        return self.dim + (self.offset > 0)

    @property
    def size(self) -> int:
        return math.comb(self.variables + self.degree - 1, self.degree)

    @cached_property
    def factors(self) -> IntArray:
        if self.size > MOST_MONOMIALS:
            raise DataError(
                f"{self.dim} values have {self.size:,} monomials of degree {self.degree}, and the limit is "
                f"{MOST_MONOMIALS:,}. Lower the degree."
            )
        return products(self.variables, self.degree)

    @cached_property
    def weights(self) -> FloatArray:
        """The square root of each term's coefficient."""
        repeats = [math.prod(map(math.factorial, Counter(row).values())) for row in self.factors.tolist()]
        powers = (self.factors == self.dim).sum(axis=1)
        return single(np.sqrt(math.factorial(self.degree) / np.array(repeats, float) * self.offset**powers))


class Expansion(Settings, tag="polynomial-expansion"):
    """Turns frames into monomials, without the constant, which a GMM could not model."""

    degree: int = setting(2, "Power p of the polynomial kernel (x·y + c)^p.", least=1, most=10)
    offset: float = setting(1.0, "Its offset c; 0 keeps only the terms of degree p.", least=0, most=1e6)

    @cached_property
    def _by_dim(self) -> dict[int, Monomials]:
        return {}

    def __call__(self, frames: FloatArray) -> FloatArray:
        count, dim = frames.shape
        terms = self._by_dim.setdefault(dim, Monomials(dim, self.degree, self.offset))
        size = terms.size - (self.offset > 0)
        factors, weights = terms.factors[:size], terms.weights[:size, None]
        memory.require(8 * count * size, "expanding an utterance", "Lower --degree, or use shorter segments.")
        require_small(frames, self.degree, self.offset)
        result = np.empty((count, size), np.float32)
        for rows in batches(range(count), max(16, 2**16 // size)):
            piece = slice(rows[0], rows[-1] + 1)
            columns, values = np.ones((dim + 1, len(rows)), np.float32), weights
            columns[:dim] = frames[piece].T
            for factor in factors.T:
                values = values * columns[factor]
            result[piece] = values.T
        return result
