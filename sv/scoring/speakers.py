"""The two speakers of each trial, for cross-validation and resampling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, IntArray
from sv.corpus.task import Task
from sv.corpus.trials import TARGET, Trials
from sv.digests import digest
from sv.errors import DataError
from sv.progress import log


class Speakers(NamedTuple):
    """Each trial's enrolled and test speaker, as indices into `names`."""

    names: list[str]
    enrolled: IntArray
    tested: IntArray

    def subset(self, keep: BoolArray | IntArray) -> "Speakers":
        return Speakers(self.names, self.enrolled[keep], self.tested[keep])


def _components(count: int, left: IntArray, right: IntArray) -> IntArray:
    """Label each node with the lowest node that it is connected to."""
    labels = np.arange(count)
    while not np.array_equal(labels[left], labels[right]):
        ends = labels[left], labels[right]
        np.minimum.at(labels, np.maximum(*ends), np.minimum(*ends))
        while not np.array_equal(labels, labels[labels]):
            labels = labels[labels]
    return labels


def speakers_of(trials: Trials, task: Task | None) -> Speakers:
    """Name the speakers from a task where it knows them, and from the target trials where it does not."""
    models, tests = len(trials.models), len(trials.utterances)
    targets = trials.labels == TARGET
    left, right = [trials.model[targets]], [models + trials.utterance[targets]]
    known: dict[str, int] = {}
    if task is None:
        log.info("without --task, the connected components of the target trials are taken as the speakers")
        # VoxCeleb's models are named after their one utterance, which may be a test too.
        place = {name: index for index, name in enumerate(trials.utterances)}
        links = [
            (index, models + place[name])
            for index, name in enumerate(trials.models)
            if name in place and not name.isdigit()
        ]
    else:
        if unknown := [name for name in trials.models if name not in task.models]:
            raise DataError(
                f"{trials.path}: model '{unknown[0]}' is not in the task {task.path}. Give the task of this key."
            )
        named = [
            (index, each) for index, name in enumerate(trials.models) for each in sorted(task.model_speakers(name))
        ]
        if task.has("test") and task.test.has_speakers:
            listed = task.test.speakers
            named += [(models + index, listed[name]) for index, name in enumerate(trials.utterances) if name in listed]
        links = [(node, models + tests + known.setdefault(speaker, len(known))) for node, speaker in named]
    pairs = np.array(links, np.int64).reshape(-1, 2)
    labels = _components(
        models + tests + len(known), np.concatenate([*left, pairs[:, 0]]), np.concatenate([*right, pairs[:, 1]])
    )
    roots, codes = np.unique(labels, return_inverse=True)
    ids = [*trials.models, *trials.utterances]
    names = [ids[root] for root in roots]
    # A model's speaker names its group, ahead of a test's, which may be only the utterance's own id.
    for speaker, index in reversed(known.items()):
        names[codes[models + tests + index]] = speaker
    return Speakers(names, codes[trials.model], codes[models + trials.utterance])


def folds(speakers: Speakers, count: int, targets: BoolArray) -> Iterator[tuple[BoolArray, BoolArray]]:
    """Yield trials to fit on and trials to score, such that the fit saw neither speaker of any scored trial.

    Speakers are dealt into `count` folds, those with target trials first, and each pair of folds is held out in turn.
    Trials within one fold go with a pair too. They include every target, so a larger fit for them alone would let
    anything that varies with the size of the fit tell the classes apart.
    """
    with_targets = np.bincount(speakers.enrolled[targets], minlength=len(speakers.names)) > 0
    order = sorted(
        range(len(speakers.names)), key=lambda index: (not with_targets[index], digest(speakers.names[index]))
    )
    fold = np.empty(len(order), np.int16)
    fold[order] = np.arange(len(order)) % count
    first, second = fold[speakers.enrolled], fold[speakers.tested]
    partner = np.where(first == second, (first + 1) % min(count, len(order)), second)
    low, high = np.minimum(first, partner), np.maximum(first, partner)
    for pair in np.unique(low.astype(np.int32) * count + high):
        a, b = divmod(int(pair), count)
        yield (first != a) & (first != b) & (second != a) & (second != b), (low == a) & (high == b)
