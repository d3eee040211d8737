"""Score normalisation against a cohort. A trial's result depends only on its own model, its own test and the cohort."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray, groups
from sv.corpus.scores import Scores
from sv.corpus.trials import Trials, places_in
from sv.errors import DataError
from sv.memory import require
from sv.records import Settings, setting

METHODS = ("z", "t", "zt", "h", "adaptive-t", "s", "adaptive-s", "cohort-max", "cohort-mean", "cohort-top")
# Scores that spread less than this share of their size are equal but for rounding.
FLAT = 1e-9


class Normalisation(Settings, tag="score-normalisation"):
    method: str = setting("s", "How scores are normalised.", choices=METHODS)
    top: int = setting(50, "Cohort members that adaptive-t, adaptive-s and cohort-top keep.", least=2)

    @property
    def needs_models(self) -> bool:
        """Whether the cohort's models must be scored against the test."""
        return self.method not in ("z", "h")

    @property
    def needs_utterances(self) -> bool:
        """Whether the cohort's utterances must be scored against the model."""
        return self.method != "t" and not self.method.startswith("cohort-")


class Cohort(NamedTuple):
    """The ids of a cohort. `own` gives, for any model, the cohort models of its speaker, which are no impostors."""

    models: Sequence[str] = ()
    utterances: Sequence[str] = ()
    own: Mapping[str, Collection[str]] = MappingProxyType({})

    def outside(self, trials: Trials) -> BoolArray:
        """Mark the trials in which the cohort has no part."""
        model = places_in(self.models, trials.models)[trials.model]
        return (model < 0) & (places_in(self.utterances, trials.utterances)[trials.utterance] < 0)


class _Table(NamedTuple):
    """The scores of some models or utterances, a row each, against the cohort. NaN marks a pair with no score."""

    values: FloatArray
    ids: Sequence[str]
    role: str
    path: Path

    def rows(self, chosen: IntArray) -> "_Table":
        return self._replace(values=self.values[chosen], ids=[self.ids[row] for row in chosen.tolist()])

    def columns(self, chosen: IntArray | BoolArray, which: str = "") -> "_Table":
        return self._replace(values=np.ascontiguousarray(self.values[:, chosen]), role=self.role + which)

    def highest(self, count: int) -> "_Table":
        return self._replace(values=-np.sort(-self.values, axis=1)[:, :count])

    def refuse(self, bad: BoolArray, cause: str) -> None:
        if bad.any():
            raise DataError(f"{self.path}: '{self.ids[int(bad.argmax())]}' ({self.role}) has {cause}")

    def at_least(self, count: int) -> FloatArray:
        self.refuse(
            np.isfinite(self.values).sum(axis=1) < count,
            f"fewer than {count} scores against the cohort. Derive a larger cohort, and score all of its trials.",
        )
        return self.values

    def moments(self) -> tuple[FloatArray, FloatArray]:
        mean, deviation = np.nanmean(self.at_least(2), axis=1), np.nanstd(self.values, axis=1)
        self.refuse(deviation <= FLAT * np.abs(mean), "the same score against all of the cohort. Check the system.")
        return mean, deviation

    def standardise(self, scores: FloatArray, rows: IntArray) -> FloatArray:
        mean, deviation = self.moments()
        return (scores - mean[rows]) / deviation[rows]


def _matrix(scores: Scores, models: Sequence[str], utterances: Sequence[str]) -> FloatArray:
    require(32 * len(models) * len(utterances), "normalising these scores", "Use a smaller cohort.")
    trials, matrix = scores.trials, np.full((len(models), len(utterances)), np.nan)
    row = places_in(models, trials.models)[trials.model]
    column = places_in(utterances, trials.utterances)[trials.utterance]
    inside = (row >= 0) & (column >= 0)
    matrix[row[inside], column[inside]] = scores.values[inside]
    return matrix


def _by_model(scores: Scores, models: Sequence[str], cohort: Cohort) -> _Table:
    return _Table(_matrix(scores, models, cohort.utterances), models, "a model", scores.trials.path)


def _handset_norm(raw: Scores, by_model: _Table, cohort: Cohort, channels: Mapping[str, str]) -> FloatArray:
    trials = raw.trials
    if unknown := [name for name in (*trials.utterances, *cohort.utterances) if name not in channels]:
        raise DataError(f"H-norm needs the channel of utterance '{unknown[0]}'. Add it to utt2channel.")
    names = sorted({channels[name] for name in trials.utterances})
    of_test, of_cohort = (
        places_in(names, map(channels.__getitem__, ids)) for ids in (trials.utterances, cohort.utterances)
    )
    result = np.empty(len(trials))
    for channel, chosen in groups(of_test[trials.utterance]):
        used, rows = np.unique(trials.model[chosen], return_inverse=True)
        table = by_model.rows(used).columns(of_cohort == channel, f", on channel '{names[channel]}'")
        result[chosen] = table.standardise(raw.values[chosen], rows)
    return result


def _nearest(by_model: _Table, members: _Table, allowed: BoolArray, count: int) -> BoolArray:
    """Keep each model's nearest cohort models, by city-block distance on the utterances that both have scored."""
    kept = np.zeros_like(allowed)
    for model, own in enumerate(by_model.at_least(2)):
        gaps = np.abs(members.values - own)
        common = np.isfinite(gaps).sum(axis=1)
        candidates = np.flatnonzero(allowed[model] & (common > 0))
        distances = np.nansum(gaps[candidates], axis=1) / common[candidates]
        kept[model, candidates[np.argsort(distances, kind="stable")[:count]]] = True
    return kept


def _against_models(values: FloatArray, rows: IntArray, table: _Table, settings: Normalisation) -> FloatArray:
    if settings.method in ("adaptive-s", "cohort-top"):
        table = table.highest(settings.top)
    if not settings.method.startswith("cohort-"):
        return table.standardise(values, rows)
    best = np.nanmax(table.at_least(1), axis=1)
    if settings.method == "cohort-max":
        return values - best[rows]
    # The scores are logarithms, and it is the likelihoods that are averaged.
    return values - (best + np.log(np.nanmean(np.exp(table.values - best[:, None]), axis=1)))[rows]


def _test_norm(scores: Scores, raw: Scores, cohort: Cohort, settings: Normalisation) -> FloatArray:
    trials = raw.trials
    values = _matrix(scores, cohort.models, trials.utterances).T
    allowed = np.ones((len(trials.models), len(cohort.models)), bool)
    for index, model in enumerate(trials.models):
        if own := cohort.own.get(model):
            allowed[index] = [name not in own for name in cohort.models]
    if settings.method in ("zt", "adaptive-t"):
        # A cohort model that --skip-missing has left without scores takes no part.
        scored = np.flatnonzero(places_in(scores.trials.models, cohort.models) >= 0)
        members = _by_model(scores, cohort.models, cohort).rows(scored)
        values, allowed = values[:, scored], allowed[:, scored]
        if settings.method == "zt":
            mean, deviation = members.moments()
            values = (values - mean) / deviation
        else:
            allowed = _nearest(_by_model(scores, trials.models, cohort), members, allowed, settings.top)
    by_test, result = _Table(values, trials.utterances, "a test", trials.path), np.empty(len(trials))
    # Models with the same cohort, as most have, share each test's statistics.
    subsets, subset = np.unique(allowed, axis=0, return_inverse=True)
    for index, chosen in groups(subset.ravel()[trials.model]):
        used, rows = np.unique(trials.utterance[chosen], return_inverse=True)
        result[chosen] = _against_models(raw.values[chosen], rows, by_test.rows(used).columns(subsets[index]), settings)
    return result


def normalise(
    scores: Scores, cohort: Cohort, settings: Normalisation, channels: Mapping[str, str] | None = None
) -> Scores:
    """Return the trials in which the cohort has no part, normalised by the scores of those in which it has.

    H-norm needs `channels`: that of every test and every cohort utterance.
    """
    path, method = scores.trials.path, settings.method
    for needed, ids, option in (
        (settings.needs_models, cohort.models, "models"),
        (settings.needs_utterances, cohort.utterances, "utterances"),
    ):
        if needed and not ids:
            raise DataError(f"--method {method} needs cohort {option}. Derive the cohort with --{option} above 0.")
    keep = cohort.outside(scores.trials)
    if not keep.any():
        raise DataError(f"{path} holds only the cohort's scores. Score all the trials of the derived task.")
    raw = Scores(scores.trials.subset(keep), scores.values[keep])
    if method in ("t", "adaptive-t") or method.startswith("cohort-"):
        return Scores(raw.trials, _test_norm(scores, raw, cohort, settings))
    by_model = _by_model(scores, raw.trials.models, cohort)
    if method == "h":
        return Scores(raw.trials, _handset_norm(raw, by_model, cohort, channels or {}))
    if method == "adaptive-s":
        by_model = by_model.highest(settings.top)
    values = by_model.standardise(raw.values, raw.trials.model)
    if method == "zt":
        values = _test_norm(scores, Scores(raw.trials, values), cohort, settings)
    elif method != "z":
        values = (values + _test_norm(scores, raw, cohort, settings)) / 2
    return Scores(raw.trials, values)
