"""Scoring trials by joint factor analysis."""

from collections.abc import Mapping, Sequence

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, groups
from sv.corpus.trials import Trials
from sv.progress import progress
from sv.scoring.gmm import MODEL_BYTES
from sv.subspace.jfa import Jfa, Speaker
from sv.threads import ordered_map


def score_jfa(
    jfa: Jfa,
    enrolment: Mapping[str, Sequence[FloatArray]],
    features: Mapping[str, FloatArray],
    trials: Trials,
    integrate_speaker: bool = True,
) -> FloatArray:
    """Return each trial's log-likelihood ratio per frame. `enrolment` has the frames of each model's sessions."""
    scores, rank = np.empty(len(trials)), jfa.loadings.prepare().rank
    at_once = max(1, MODEL_BYTES // (4 * jfa.ubm.components * (rank + jfa.ubm.dim) + 8 * jfa.dim**2))

    def enrol(models: Sequence[int]) -> list[Speaker]:
        return jfa.enrol(jfa.sessions([enrolment[trials.models[model]] for model in models]))

    def score_among(chosen: IntArray) -> None:
        used = np.unique(trials.model[chosen]).tolist()
        enrolled = (speaker for batch in ordered_map(enrol, batches(used, 16)) for speaker in batch)
        speakers = dict(zip(used, enrolled, strict=True))

        def score(batch: Sequence[tuple[int, IntArray]]) -> None:
            tests = jfa.sessions([[features[trials.utterances[utterance]]] for utterance, _ in batch])
            claims = [[speakers[model] for model in trials.model[chosen[places]].tolist()] for _, places in batch]
            ratios = jfa.log_likelihood_ratios(tests, claims, integrate_speaker)
            for (_, places), values, count in zip(batch, ratios, tests.occupancy.sum(axis=1), strict=True):
                scores[chosen[places]] = values / count

        work = batches(list(groups(trials.utterance[chosen])), 32)
        for _ in progress(ordered_map(score, work), len(work), "batches"):
            pass

    for _, chosen in groups(trials.model // at_once):
        score_among(chosen)
    return scores
