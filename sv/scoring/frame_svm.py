"""Scoring trials with frame-level SVMs."""

from collections.abc import Mapping, Sequence

import numpy as np

from sv.arrays import FloatArray, IntArray, groups
from sv.classifiers.frame_svm import FrameBackground, FrameModel
from sv.corpus.trials import Trials
from sv.progress import progress
from sv.scoring.gmm import MODEL_BYTES
from sv.threads import ordered_map


def score_frame_models(
    background: FrameBackground, models: Mapping[str, FrameModel], features: Mapping[str, FloatArray], trials: Trials
) -> FloatArray:
    """Return each trial's log odds of the target, averaged over the frames and the background speakers."""
    scores = np.empty(len(trials))
    at_once = max(1, MODEL_BYTES // (4 * background.settings.frames * (len(background.mean) + len(background.counts))))

    def score_among(chosen: IntArray) -> None:
        ready = {k: background.averaged(models[trials.models[k]]) for k in np.unique(trials.model[chosen]).tolist()}

        def score(job: tuple[int, IntArray]) -> None:
            own, frames = chosen[job[1]], features[trials.utterances[job[0]]]
            scores[own] = background.scores([ready[model] for model in trials.model[own].tolist()], frames)

        work = list(groups(trials.utterance[chosen]))
        for _ in progress(ordered_map(score, work), len(work), "tests"):
            pass

    for _, chosen in groups(trials.model // at_once):
        score_among(chosen)
    return scores


def score_frames(
    background: FrameBackground,
    enrolment: Mapping[str, Sequence[FloatArray]],
    features: Mapping[str, FloatArray],
    trials: Trials,
) -> FloatArray:
    """Train the trials' models on the frames of their utterances, and score them."""
    trained = ordered_map(lambda model: background.train(model, enrolment[model]), trials.models)
    return score_frame_models(background, dict(zip(trials.models, trained, strict=True)), features, trials)
