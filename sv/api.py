"""sv from Python, on arrays. It runs the same code as the stages, and so gives the same numbers."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sv.arrays import FloatArray, single
from sv.classifiers.svm import Svm, Trainer
from sv.errors import DataError, SettingError
from sv.evaluation.rates import Rates, error_rates
from sv.frontend.cepstra import Extractor
from sv.frontend.normalise import Warp
from sv.frontend.settings import Cepstra, Lpcc, Mfcc, Plp, Reading, Speech
from sv.gmm import adaptation, em, targets
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation, Training
from sv.kernels.base import FEATURES, GMMS, Examples, Fitting
from sv.kernels.catalogue import MODULES, kind_named
from sv.kernels.fitted import fit
from sv.scoring.costs import Costs
from sv.threads import ordered_map
from sv.verifier import kernels
from sv.verifier.gmms import Adapter
from sv.verifier.recordings import FrontEnd, Heard, Items, Recording, Sound, TooLittleSpeech
from sv.verifier.store import Background
from sv.verifier.systems import Person
from sv.verifier.verifier import Verdict, Verifier

__all__ = [
    "Costs",
    "DataError",
    "Gmm",
    "Kernel",
    "Lpcc",
    "Machine",
    "Mfcc",
    "Plp",
    "Rates",
    "SettingError",
    "Sound",
    "Speech",
    "Svm",
    "TooLittleSpeech",
    "Verdict",
    "Verifier",
    "adapt",
    "error_rates",
    "features",
    "log_likelihood_ratio",
    "train_ubm",
]
_GIVEN = FrontEnd(None, ())


def _frames(frames: FloatArray, dim: int | None = None) -> FloatArray:
    checked = single(frames)
    if checked.ndim != 2 or not checked.size or dim not in (None, checked.shape[1]) or not np.isfinite(checked).all():
        raise DataError(f"expected finite frames of shape (frames, {dim or 'dim'}), and got the shape {checked.shape}.")
    return checked


def _utterances(utterances: Sequence[FloatArray], dim: int | None = None) -> list[FloatArray]:
    if not len(utterances):
        raise DataError("expected the frames of at least one utterance.")
    dim = dim or _frames(utterances[0]).shape[1]
    return [_frames(each, dim) for each in utterances]


def features(
    sound: Sound,
    cepstra: Cepstra | None = None,
    speech: Speech | None = None,
    warp: bool = True,
    channel: int | str | None = None,
) -> FloatArray:
    """Return the speech frames, (frames, dim), of a file or of a pair of samples and their rate."""
    frontend = FrontEnd(Extractor(cepstra or Plp(), speech or Speech()), (Warp(),) if warp else ())
    return Heard([sound], Reading(channel=None if channel is None else str(channel))).frames(frontend)


def train_ubm(utterances: Sequence[FloatArray], components: int = 512, seed: int = 0) -> Gmm:
    """Train a diagonal GMM on the frames of some utterances."""
    settings, frames = Training(components=components, seed=seed), np.concatenate(_utterances(utterances))
    size = min(len(frames), em.sample_size(settings))
    gmm = em.grow(frames[np.random.default_rng(seed).choice(len(frames), size, replace=False)], settings)
    for _ in range(settings.passes):
        pieces = np.array_split(frames, -(-len(frames) // em.PIECE))
        gmm = em.update(em.total_statistics(gmm, pieces), settings.variance_floor)
    return gmm


def adapt(ubm: Gmm, *utterances: FloatArray, tau: float = 10.0, iterations: int = 2) -> Gmm:
    """Adapt the UBM's means to one or more utterances."""
    return adaptation.adapt(ubm, _utterances(utterances, ubm.dim), Adaptation(tau=tau, iterations=iterations))


def log_likelihood_ratio(ubm: Gmm, model: Gmm, frames: FloatArray, top: int = 10) -> float:
    """Return an adapted model's log-likelihood ratio to the UBM, per frame."""
    if model.means.shape != ubm.means.shape or top < 0:
        raise SettingError("give a model that was adapted from this UBM, and a `top` of 0 or more.")
    tiles = targets.side_by_side(ubm, [targets.coefficients(ubm, model)])
    return float(targets.log_likelihood_ratios(ubm, tiles, _frames(frames, ubm.dim), top)[0])


class Kernel:
    """A kind of `compute-kernel`, fitted on the impostors' frames. `options` are that kind's, with underscores.

    `map_tau` and `map_iterations` adapt the GMMs of the kinds that use them; the defaults are those of the systems.
    """

    def __init__(
        self,
        kind: str,
        ubm: Gmm,
        impostors: Sequence[FloatArray],
        speakers: Sequence[str] | None = None,
        map_tau: float | None = None,
        map_iterations: int | None = None,
        **options: Any,
    ) -> None:
        if kind not in MODULES:
            raise SettingError(f"there is no kernel '{kind}'. Choose from {', '.join(MODULES)}.")
        chosen, self._dim, self._background = kind_named(kind)(**options), ubm.dim, Background()
        reads = chosen.reads[0]
        if reads not in (FEATURES, GMMS) or chosen.ties_models or options.get("metric") == "pooled":
            raise SettingError(f"this {kind} kernel needs more than frames. Use 'sv compute-kernel'.")
        tau, iterations = (25.0, 2) if chosen.per_target else (1.0, 1)
        adapter = Adapter(
            ubm, Adaptation(tau=tau if map_tau is None else map_tau, iterations=map_iterations or iterations)
        )
        items = Items(_GIVEN, adapter if reads == GMMS else None)
        names = [f"impostor-{index}" for index in range(len(impostors))]
        if speakers is not None and len(speakers) != len(names):
            raise DataError(f"there are {len(speakers)} speakers for {len(names)} impostors. Give one each.")
        own = ordered_map(items.of_test, [self._recording(frames) for frames in _utterances(impostors, ubm.dim)])
        fitting = Fitting(Examples(dict(zip(names, own, strict=True)), [ubm]), names, speakers or names)
        fitted = fit(chosen, fitting, reads)
        data = self._background.add(kernels.impostor_data(fitted, fitting.examples, fitting.points))
        self._part = kernels.Part(items, fitted, data, adapter if chosen.per_target else None)

    def _recording(self, frames: FloatArray) -> Recording:
        return Recording("the frames", {_GIVEN.key: _frames(frames, self._dim)})

    def _points(self, utterances: Sequence[FloatArray]) -> Any:
        items = {str(index): self._part.items.of_test(self._recording(each)) for index, each in enumerate(utterances)}
        return self._part.fitted.kernel.embed(Examples(items), list(items))

    def gram(self, utterances: Sequence[FloatArray], others: Sequence[FloatArray] | None = None) -> FloatArray:
        """Return the kernel between utterances. One that depends on the target is taken at the UBM."""
        return self._part.fitted.kernel.gram(self._points(utterances), None if others is None else self._points(others))

    def train(self, *utterances: FloatArray, speaker: str = "", trainer: Trainer | None = None) -> "Machine":
        """Train an SVM for one speaker's utterances, against the impostors of every other `speaker`."""
        training = self._background.add(kernels.Training(trainer or Svm(), False, np.ones(1)))
        system, recordings = (
            kernels.KernelSystem((self._part,), training),
            map(self._recording, _utterances(utterances)),
        )
        return Machine(self, system, system.enrol(self._background, Person(speaker), list(recordings)))


class Machine:
    """One speaker's SVM."""

    def __init__(self, kernel: Kernel, system: kernels.KernelSystem, model: Any) -> None:
        self._kernel, self._system, self._model = kernel, system, model

    def score(self, frames: FloatArray) -> float:
        return float(self._system.scores(self._kernel._background, [self._model], self._kernel._recording(frames))[0])
