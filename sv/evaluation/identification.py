"""Closed-set identification: how often a test's best model is its own speaker's, and who is taken for whom."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray, IntArray
from sv.corpus.scores import align
from sv.corpus.task import Task
from sv.corpus.trials import Trials
from sv.errors import DataError
from sv.evaluation.rates import system_names
from sv.evaluation.results import Row, aligned_text
from sv.evaluation.significance import Resampling, paired_p
from sv.scoring.fuse import Lists
from sv.scoring.speakers import speakers_of

REMEDY = "Score a task from 'sv derive-task closed-set'."


class Choices(NamedTuple):
    """The trials that come first for their test: its speaker, the model's, and 1 over the number that tie."""

    spoke: IntArray
    chosen: IntArray
    share: FloatArray

    def correct(self, speakers: int) -> FloatArray:
        """Return how many of each speaker's tests are identified."""
        return np.bincount(self.spoke, self.share * (self.spoke == self.chosen), speakers).astype(np.float64)


def _require_closed_set(key: Trials) -> None:
    met, own = (np.bincount(key.utterance, weights) for weights in (None, key.targets()))
    if not own.all():
        raise DataError(f"{key.path}: test '{key.utterances[own.argmin()]}' has no target trial. {REMEDY}")
    if met.min() < len(key.models):
        raise DataError(
            f"{key.path}: test '{key.utterances[met.argmin()]}' meets {met.min()} of the {len(key.models)} models, "
            f"and identification needs them all. {REMEDY}"
        )


def best_trials(trials: Trials, scores: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the trials with their test's highest score, and each one's share of its test."""
    highest = np.full(len(trials.utterances), -np.inf)
    np.maximum.at(highest, trials.utterance, scores)
    best = np.flatnonzero(scores == highest[trials.utterance])
    return best, 1 / np.bincount(trials.utterance[best])[trials.utterance[best]]


def identify(
    key_path: Path,
    paths: Sequence[Path],
    task: Task | None,
    resampling: Resampling,
    lists: Lists,
    plots: Sequence[Path],
) -> list[Row]:
    """Return each system's accuracy, with an interval and a test against the first, and draw the confusions."""
    key = lists.key(key_path)
    _require_closed_set(key)
    trials, scores = align(key, lists.scores(paths), lists.skip_missing)
    speakers = speakers_of(key, task).subset(key.find(trials))
    count, names, systems = len(speakers.names), system_names(paths), []
    for own in scores.T:
        best, share = best_trials(trials, own)
        systems.append(Choices(speakers.tested[best], speakers.enrolled[best], share))
    tests = np.bincount(systems[0].spoke, systems[0].share, count)
    heard, correct = np.flatnonzero(tests), np.array([each.correct(count) for each in systems])
    generator = np.random.default_rng(resampling.seed)
    drawn = (generator.choice(heard, len(heard)) for _ in range(resampling.resamples))
    draws = np.array([correct[:, each].sum(axis=1) / tests[each].sum() for each in drawn]).T
    rows: list[Row] = []
    for name, path, own, spread in zip(names, paths, correct, draws, strict=True):
        low, high = resampling.interval(spread)
        rows.append(
            {"system": name, "accuracy": float(own.sum() / tests.sum()), "accuracy_low": low, "accuracy_high": high}
            | {"p": paired_p(spread, draws[0]) if rows else None, "tests": len(trials.utterances)}
            | {"speakers": len(np.unique(speakers.enrolled)), "missing": len(key) - len(trials), "file": str(path)}
        )
    for plot in plots:
        from sv.evaluation import canvas
        from sv.evaluation.confusion import confusions

        titles = [f"{row['system']}: {100 * row['accuracy']:.1f}% correct" for row in rows]
        panels = [confusions(title, speakers.names, *own) for title, own in zip(titles, systems, strict=True)]
        canvas.save(canvas.figure(panels), plot)
    return rows


def identification_text(rows: Sequence[Row]) -> str:
    counts = ["tests", "speakers", *(["missing"] if rows[0]["missing"] else [])]
    table = [["system", "accuracy %", "interval", "p (against first)", *counts]]
    for row in rows:
        accuracy, low, high = (100 * row[f"accuracy{part}"] for part in ("", "_low", "_high"))
        test = "-" if row["p"] is None else f"{row['p']:.2g}"
        table.append([row["system"], f"{accuracy:.2f}", f"{low:.1f}-{high:.1f}", test, *(str(row[k]) for k in counts)])
    return aligned_text(table)
