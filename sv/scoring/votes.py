"""The stage that scores trials by one-versus-one voting."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from sv import memory
from sv.archive.files import Archives
from sv.archive.output import Output
from sv.arrays import IntArray, batches, groups
from sv.classifiers.svm import Svm
from sv.classifiers.voting import train_duels
from sv.corpus.scores import Scores
from sv.corpus.task import Task
from sv.corpus.trials import places_in
from sv.errors import DataError
from sv.kernels.archives import StoredKernel
from sv.kernels.compute import read_fitted
from sv.scoring.machines import present_scores
from sv.threads import ordered_map

DECISIONS_AT_ONCE = 2**21


def _examples(kernel: StoredKernel) -> dict[str, IntArray]:
    """Return where each model's utterances are among the impostors, between which alone the kernel is complete."""
    if read_fitted(kernel.archive).kind.per_target:
        raise DataError(
            f"{kernel.name} is another kernel for each target, so two models cannot meet. Use another kind."
        )
    found: dict[str, IntArray] = {}
    for layout in (stored.layout for stored in kernel.blocks):
        places = places_in(layout.impostors, layout.positives)
        if places.min() < 0:
            raise DataError(
                f"{kernel.name} does not compare '{layout.positives[int(places.argmin())]}' with other models. "
                "Run compute-kernel with --impostors enrol --max-impostors 0."
            )
        found.update(zip(layout.models, (places[start:end] for start, end in pairwise(layout.offsets)), strict=True))
    if len(found) < 2:
        raise DataError(f"{kernel.name} has fewer than two models, so there is nothing to vote on. Enrol more.")
    return found


def vote_trials(task: Task, paths: Sequence[Path], svm: Svm, skip_missing: bool, output: Output) -> None:
    """Write each trial's votes: the other models of the kernel that its model beats on its test."""
    kernel, trials = StoredKernel(Archives(paths, "kernel").one("kernel")), task.trials
    models = _examples(kernel)
    memory.require(4 * len(models) * (sum(map(len, models.values())) + 5 * len(models)), "voting", "Use fewer models.")
    duels = train_duels(kernel.blocks[0].block().gram, list(models.values()), svm)
    model, scores = places_in(list(models), trials.models)[trials.model], np.full(len(trials), np.nan)
    waiting = {trials.utterances[k]: places[model[places] >= 0] for k, places in groups(trials.utterance)}
    for panel in (panel for stored in kernel.blocks for panel in stored.panels()):
        work = batches(
            [row for row, name in enumerate(panel.ids) if name in waiting], DECISIONS_AT_ONCE // len(models) ** 2 + 1
        )
        for rows, votes in zip(work, ordered_map(duels.votes, (panel.rows[rows] for rows in work)), strict=True):
            for row, own in zip(rows, votes, strict=True):
                places = waiting.pop(panel.ids[row])
                scores[places] = own[model[places]]
    output.scores(Scores(*present_scores(trials, scores, skip_missing)))
