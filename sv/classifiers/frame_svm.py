"""SVMs on single frames (Katz et al., 2006): a target against each background speaker, with a Gaussian kernel."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray, single
from sv.classifiers._libsvm import Solver
from sv.classifiers.platt import fit_sigmoid
from sv.errors import DataError
from sv.records import Record, Settings, setting

# Far looser than an utterance SVM's, since a score averages thousands of decisions.
TOLERANCE = 1e-2
# Stretches of time in each fold. Neighbouring frames are so alike that folds of single frames flatter the SVM, and
# one long stretch of a short enrolment has other sounds than the rest.
STRETCHES = 20
FRAMES_AT_ONCE = 256


class FrameSvm(Settings, tag="frame-svm"):
    speakers: int = setting(50, "Background speakers, each of whom gets an SVM against every model.", least=1)
    frames: int = setting(1000, "Most training frames of a model or a speaker, evenly spaced.", least=10, most=5000)
    test_frames: int = setting(0, "Most frames of a test to score, evenly spaced; 0 for all.", least=0)
    width: float = setting(0.25, "σ² of the Gaussian kernel, as a share of the frames' total variance.", above=0)
    cost: float = setting(1.0, "The cost C of a margin error.", above=0)
    folds: int = setting(2, "Folds of the cross-validation that Platt's sigmoid is fitted on.", least=2, most=10)
    seed: int = setting(0, "Seed for the draw of background speakers.", least=0)


class FrameModel(NamedTuple):
    """A model's SVMs. Against speaker j, the log odds are Σ coefficient·K + bias[j]."""

    frames: FloatArray  # (frames, dim)
    coefficients: FloatArray  # (frames, speakers)
    background_coefficients: FloatArray  # (speakers, their frames)
    bias: FloatArray
    # False for a background speaker who is the model's own.
    usable: BoolArray


class Averaged(NamedTuple):
    """A model as it scores: its lifted frames, their coefficients and those of the background's frames."""

    lifted: FloatArray
    own: FloatArray
    background: FloatArray
    bias: float


def thinned(frames: FloatArray, most: int) -> FloatArray:
    """Return at most this many frames, evenly spaced, or all for 0."""
    return frames[(2 * np.arange(most) + 1) * len(frames) // (2 * most)] if 0 < most < len(frames) else frames


def _gaussian(a: FloatArray, b: FloatArray) -> FloatArray:
    """Return the kernel between two sets of lifted frames."""
    exponents = a[:, [*range(a.shape[1] - 2), -1, -2]] @ b.T
    # Denormal numbers would slow every product that follows.
    return np.exp(np.maximum(exponents, np.float32(-50), out=exponents), out=exponents)


def _mean_kernel(test: FloatArray, others: FloatArray) -> FloatArray:
    """Return the kernel of each of `others` with the test's frames, averaged over those."""
    blocks = (_gaussian(test[start : start + FRAMES_AT_ONCE], others) for start in range(0, len(test), FRAMES_AT_ONCE))
    return single(sum(np.full(len(block), 1 / len(test), np.float32) @ block for block in blocks))


class FrameBackground(Record, tag="frame-svms"):
    """The background speakers' frames, (speakers, most frames, dim), of which each has the first counts[j]."""

    settings: FrameSvm
    speakers: tuple[str, ...]
    frames: FloatArray
    counts: IntArray
    # The kernel is exp(-|a - b|²/2) between frames that have become (frame - mean)·scale.
    mean: FloatArray
    scale: FloatArray

    def __post_init__(self) -> None:
        fits = self.frames.shape == (len(self.speakers), self.counts.max(), len(self.mean))
        if not fits or self.counts.shape != (len(self.speakers),) or self.scale.shape != self.mean.shape:
            raise ValueError("the background's frames do not fit its speakers")

    def lift(self, frames: FloatArray) -> FloatArray:
        """Return [x, 1, -|x|²/2] for each scaled frame x, so that a kernel's exponent is one product."""
        scaled = (frames - self.mean) * self.scale
        return single(np.column_stack([scaled, np.ones(len(scaled)), np.vecdot(scaled, scaled) / -2]))

    @cached_property
    def _lifted(self) -> list[FloatArray]:
        return [self.lift(frames[:count]) for frames, count in zip(self.frames, self.counts, strict=True)]

    def _solve(
        self, own: FloatArray, cross: FloatArray, gram: FloatArray, others: IntArray
    ) -> tuple[FloatArray, float]:
        solver = Solver(len(own), others)
        solver.add(own, cross, gram, 1.0)
        return solver.solve(self.settings.cost, self.settings.cost * len(others) / len(own), TOLERANCE)

    def _train_pair(self, own: FloatArray, cross: FloatArray, gram: FloatArray) -> tuple[FloatArray, float]:
        folds = min(self.settings.folds, *cross.shape)
        mine, theirs = (np.arange(count) * min(count, STRETCHES * folds) // count % folds for count in cross.shape)
        positive, negative = np.empty(len(mine)), np.empty(len(theirs))
        for fold in range(folds):
            rows, others = np.flatnonzero(mine != fold), np.flatnonzero(theirs != fold)
            found, bias = self._solve(own[rows][:, rows], cross[rows], gram, others)
            first, second = np.zeros(len(mine), np.float32), np.zeros(len(theirs), np.float32)
            first[rows], second[others] = found[: len(rows)], found[len(rows) :]
            positive[mine == fold] = (own @ first + cross @ second)[mine == fold] + bias
            negative[theirs == fold] = (first @ cross + gram @ second)[theirs == fold] + bias
        slope, offset = fit_sigmoid(positive, negative)
        found, bias = self._solve(own, cross, gram, np.arange(len(gram)))
        return slope * found, slope * bias + offset

    def train(self, name: str, utterances: Sequence[FloatArray], speakers: Collection[str] = ()) -> FrameModel:
        """Train a model against every background speaker but its own."""
        frames = thinned(np.concatenate(utterances), self.settings.frames)
        usable = np.array([speaker not in speakers for speaker in self.speakers])
        if len(frames) < 2:
            raise DataError(f"model '{name}' has one frame of speech. Give it more enrolment data.")
        if not usable.any():
            raise DataError(f"model '{name}' has no impostors but its own speaker. Add others to the background.")
        model = FrameModel(
            frames,
            np.zeros((len(frames), len(usable)), np.float32),
            np.zeros(self.frames.shape[:2], np.float32),
            np.zeros(len(usable), np.float32),
            usable,
        )
        lifted = self.lift(frames)
        own = _gaussian(lifted, lifted)
        for index in np.flatnonzero(usable):
            other = self._lifted[index]
            found, model.bias[index] = self._train_pair(own, _gaussian(lifted, other), _gaussian(other, other))
            model.coefficients[:, index] = found[: len(frames)]
            model.background_coefficients[index, : len(other)] = found[len(frames) :]
        return model

    def averaged(self, model: FrameModel) -> Averaged:
        """Return the mean of a model's log odds over its opponents, which is again a sum of kernels."""
        shares = single(model.usable / model.usable.sum())
        on_background = (shares[:, None] * model.background_coefficients).ravel()
        return Averaged(self.lift(model.frames), model.coefficients @ shares, on_background, float(model.bias @ shares))

    def scores(self, models: Sequence[Averaged], frames: FloatArray) -> FloatArray:
        """Return each model's mean log odds on a test. The models share its kernel with the background."""
        lifted = self.lift(thinned(frames, self.settings.test_frames))
        shared = np.zeros(self.frames.shape[:2], np.float32)
        for row, other in zip(shared, self._lifted, strict=True):
            row[: len(other)] = _mean_kernel(lifted, other)
        own = [_mean_kernel(lifted, each.lifted) @ each.own + each.bias for each in models]
        return np.array([each.background @ shared.ravel() for each in models], np.float64) + own


def draw_background(speakers: Mapping[str, Iterable[FloatArray]], settings: FrameSvm) -> FrameBackground:
    """Keep some frames of each speaker's utterances, and scale the kernel to them."""
    kept = [thinned(np.concatenate(list(own)), settings.frames) for own in speakers.values()]
    pooled, counts = np.concatenate(kept).astype(np.float64), np.array([len(each) for each in kept])
    variance = pooled.var(axis=0)
    scale = 1 / np.sqrt(np.where(variance > 0, variance, 1) * len(variance) * settings.width)
    frames = single([np.pad(each, ((0, counts.max() - len(each)), (0, 0))) for each in kept])
    return FrameBackground(settings, tuple(speakers), frames, counts, pooled.mean(axis=0), scale)
