"""Scoring trials by the log-likelihood ratio of each model to the UBM."""

from collections.abc import Mapping

import numpy as np

from sv.arrays import FloatArray, IntArray, batches, groups
from sv.corpus.trials import Trials
from sv.gmm.model import Gmm
from sv.gmm.targets import coefficients, log_likelihood_ratios, side_by_side
from sv.progress import progress
from sv.threads import ordered_map

MODEL_BYTES = 2**29


def score_gmms(
    ubm: Gmm, models: Mapping[str, Gmm], features: Mapping[str, FloatArray], trials: Trials, top: int
) -> FloatArray:
    """Return each trial's log-likelihood ratio per frame. An utterance meets all its models at once."""
    scores = np.empty(len(trials))
    at_once = max(1, MODEL_BYTES // (8 * ubm.means.size))
    for _, chosen in groups(trials.model // at_once):
        used = np.unique(trials.model[chosen]).tolist()
        rows = dict(zip(used, ordered_map(lambda k: coefficients(ubm, models[trials.models[k]]), used), strict=True))

        def score(
            batch: list[tuple[int, IntArray]], chosen: IntArray = chosen, rows: dict[int, FloatArray] = rows
        ) -> None:
            for utterance, places in batch:
                own = chosen[places]
                tiles = side_by_side(ubm, [rows[model] for model in trials.model[own].tolist()])
                scores[own] = log_likelihood_ratios(ubm, tiles, features[trials.utterances[utterance]], top)

        work = [list(batch) for batch in batches(list(groups(trials.utterance[chosen])), 4)]
        for _ in progress(ordered_map(score, work), len(work), "batches"):
            pass
    return scores
