"""Scoring trials between vectors, by their cosine or by PLDA."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from sv.arrays import FloatArray, batches, groups
from sv.corpus.trials import Trials
from sv.subspace.plda import Plda, unit_rows

# Each model's sessions. A session is a vector, or (utterances, dim).
Enrolment = Mapping[str, Sequence[FloatArray]]
RowMap = Callable[[FloatArray], FloatArray]
TESTS_AT_ONCE, TRIALS_AT_ONCE, DENSE_GAIN = 256, 256, 30


def _means(enrolment: Enrolment, trials: Trials, normalise: RowMap) -> tuple[FloatArray, np.ndarray]:
    """Return each model's mean over its sessions, and their number."""
    centres = [[normalise(np.atleast_2d(each)).mean(axis=0) for each in enrolment[model]] for model in trials.models]
    return np.array([np.mean(own, axis=0, dtype=np.float64) for own in centres]), np.array(list(map(len, centres)))


def _products(models: FloatArray, vectors: Mapping[str, FloatArray], trials: Trials, terms: RowMap) -> FloatArray:
    scores = np.empty(len(trials))
    for batch, places in groups(trials.utterance // TESTS_AT_ONCE):
        first = batch * TESTS_AT_ONCE
        tests = terms(np.array([vectors[name] for name in trials.utterances[first : first + TESTS_AT_ONCE]], float))
        model, test = trials.model[places], trials.utterance[places] - first
        if DENSE_GAIN * len(places) > len(models) * len(tests):
            scores[places] = (models @ tests.T)[model, test]
            continue
        for some in batches(range(len(places)), TRIALS_AT_ONCE):
            scores[places[some]] = np.vecdot(models[model[some]], tests[test[some]])
    return scores


def score_cosine(enrolment: Enrolment, vectors: Mapping[str, FloatArray], trials: Trials) -> FloatArray:
    """Return the cosine between each model's mean direction and each test."""
    return _products(unit_rows(_means(enrolment, trials, unit_rows)[0]), vectors, trials, unit_rows)


def score_plda(plda: Plda, enrolment: Enrolment, vectors: Mapping[str, FloatArray], trials: Trials) -> FloatArray:
    """Return each trial's log-likelihood ratio of one speaker to two."""
    return _products(plda.model_terms(*_means(enrolment, trials, plda.normalise)), vectors, trials, plda.test_terms)
