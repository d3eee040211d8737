"""One relevance vector machine (Tipping, 2001), grown a basis at a time (Tipping and Faul, 2003)."""

from collections.abc import Sequence

import numpy as np

from sv.arrays import FloatArray, single
from sv.classifiers.svm import Machine, Trainer, responses
from sv.kernels.blocks import Problem
from sv.records import setting

# A step must raise the log evidence by this much.
LEAST_GAIN = 1e-3
# A basis this well aligned with one in use adds nothing but rounding error.
SAME_DIRECTION = 1 - 1e-4


class Posterior:
    """Laplace's approximation for a logistic model, with a precision for the weight of each basis (row)."""

    def __init__(
        self, bases: FloatArray, signs: FloatArray, counts: FloatArray, precisions: FloatArray, start: FloatArray
    ) -> None:
        def objective(weights: FloatArray) -> float:
            return float(-counts @ np.logaddexp(0, -signs * (weights @ bases)) - precisions @ weights**2 / 2)

        self.bases, self.precisions, self.weights, best = bases, precisions, start, objective(start)
        for _ in range(100):
            wrong = np.exp(-np.logaddexp(0, signs * (self.weights @ bases)))
            self.errors, self.curvatures = counts * signs * wrong, counts * wrong * (1 - wrong)
            hessian = (bases * self.curvatures) @ bases.T + np.diag(precisions)
            slope = bases @ self.errors - precisions * self.weights
            step = np.linalg.solve(hessian, slope)
            if step @ slope < 1e-10:
                break
            while (reached := objective(self.weights + step)) < best - 1e-12:
                step = step / 2
            self.weights, best = self.weights + step, reached
        self.covariance = np.linalg.inv(hessian)

    def factors(self) -> tuple[FloatArray, FloatArray]:
        """Return the sparsity s and the quality q of each basis in use."""
        variances = self.covariance.diagonal()
        return 1 / variances - self.precisions, self.weights / variances

    def candidates(self, bases: FloatArray, squares: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return s and q for bases that are not in use, given also their squares."""
        products = single(np.vstack([self.errors, self.bases * self.curvatures])) @ bases.T
        alone = squares @ single(self.curvatures)
        sparsity = alone - (products[1:] * (self.covariance @ products[1:])).sum(axis=0)
        return np.where(sparsity > (1 - SAME_DIRECTION) * alone, sparsity, 0), products[0].astype(np.float64)


def _evidence(precisions: FloatArray, sparsity: FloatArray, quality: FloatArray) -> FloatArray:
    """Return what each basis adds to the log evidence at some precision; nothing at infinity."""
    return (quality**2 / (precisions + sparsity) - np.log1p(sparsity / precisions)) / 2


def _best(sparsity: FloatArray, quality: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each basis's best precision, which is infinite for one that is better left out, and its evidence."""
    excess, sparsity = quality**2 - sparsity, np.maximum(sparsity, 0)
    useful = (excess > 0) & (sparsity > 1e-30)
    precisions = np.where(useful, sparsity**2 / np.where(useful, excess, 1), np.inf)
    return precisions, _evidence(precisions, sparsity, quality)


def sparse_bayes(bases: FloatArray, signs: FloatArray, counts: FloatArray, steps: int) -> tuple[FloatArray, FloatArray]:
    """Return a weight and a precision for each basis (bases, examples), given each example's class and count."""
    weights, precisions, squares = np.zeros(len(bases)), np.full(len(bases), np.inf), bases * bases
    # The approximation moves with every step, so a basis could come and go for ever.
    additions = np.zeros(len(bases), np.int64)
    for left in reversed(range(steps + 1)):
        used = np.flatnonzero(precisions < np.inf)
        posterior = Posterior(bases[used].astype(np.float64), signs, counts, precisions[used], weights[used])
        weights[:], weights[used] = 0, posterior.weights
        if not left:
            break
        sparsity, quality = posterior.factors()
        wanted, gains = _best(sparsity, quality)
        gains -= _evidence(precisions[used], np.maximum(sparsity, 0), quality)
        # Only a search of all the bases reads the whole Gram matrix, so it waits until those in use have settled.
        if gains.max(initial=0) > LEAST_GAIN:
            precisions[used[gains.argmax()]] = wanted[gains.argmax()]
            continue
        wanted, gains = _best(*posterior.candidates(bases, squares))
        gains[used], gains[additions >= 2] = 0, 0
        if gains.max() <= LEAST_GAIN:
            break
        precisions[gains.argmax()] = wanted[gains.argmax()]
        additions[gains.argmax()] += 1
    return weights, precisions


class Rvm(Trainer, tag="rvm"):
    """A logistic model on the kernel's columns and a constant, in which most weights go to 0."""

    balance: bool = setting(True, "Weigh each positive impostors/positives times as much as an impostor.")
    max_steps: int = setting(1000, "Most steps, each of which adds, removes or re-estimates one basis.", least=1)

    def train(self, problems: Sequence[Problem], weights: Sequence[float]) -> Machine:
        count, usable = len(problems[0].own), problems[0].usable
        trained = np.concatenate([np.ones(count, bool), usable])
        bases = np.zeros((len(trained) + 1, len(trained)), np.float32)
        for problem, weight in zip(problems, weights, strict=True):
            bases[:-1] += np.float32(weight) * problem.dense()
        bases[:-1][~trained], bases[:, ~trained] = 0, 0
        # The model does not depend on the kernel's scale, but float32's range does.
        scale = float(max(bases.max(), -bases.min())) or 1.0
        bases /= scale
        bases[-1] = 1
        signs = np.where(np.arange(len(trained)) < count, 1.0, -1.0)
        counts = np.where(signs > 0, usable.sum() / count if self.balance else 1.0, trained)
        found, _ = sparse_bayes(bases, signs, counts, self.max_steps)
        coefficients = found[:-1] / scale
        return Machine(
            coefficients, found[-1], np.array([responses(each, coefficients) for each in problems], np.float64)
        )
