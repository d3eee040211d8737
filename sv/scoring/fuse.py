"""The stages that train fusions and apply them to score files."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from sv.archive.files import Archives, attribute, is_hdf5, open_kind, read_array
from sv.archive.output import Output
from sv.arrays import BoolArray, FloatArray
from sv.corpus.scores import Scores, align, read_scores
from sv.corpus.task import Task
from sv.corpus.trials import UNLABELLED, Trials, read_trials
from sv.errors import DataError, SettingError
from sv.progress import log
from sv.records import Settings, setting
from sv.scoring.costs import Costs
from sv.scoring.fusion import Fusion, Method, cross_validated
from sv.scoring.speakers import speakers_of


class Lists(Settings):
    """How keys and score files are read and joined."""

    columns: tuple[str, ...] = setting(
        (), "Order of the key's columns, where the file leaves it open: label,model,utterance."
    )
    score_columns: tuple[str, ...] = setting((), "Order of a score file's columns, where it leaves it open.")
    skip_missing: bool = setting(False, "Leave out the trials that lack a score, and say how many they are.")

    def key(self, path: Path) -> Trials:
        return read_trials(path, self.columns)

    def scores(self, paths: Sequence[Path]) -> list[Scores]:
        return [read_scores(path, self.score_columns) for path in paths]


class Choice(Settings):
    weights: tuple[float, ...] | None = setting(None, "Each system's weight, in argument order.  [default: equal]")
    offset: float = setting(0.0, "Added to the weighted sum.")
    folds: int = setting(5, "Groups of speakers in cross-validation.", least=3, most=100)
    oracle: bool = setting(False, "Train on the very trials that are scored. The result is optimistic.")


def read_fusion(path: Path) -> Fusion:
    file = open_kind(path, "fusion").files[0]
    return Fusion(read_array(file, "weights", 1), float(attribute(file, "offset", 0.0)))


def _joined(systems: list[Scores], skip_missing: bool) -> tuple[Trials, FloatArray]:
    """Return the trials of the longest file, which every other must have too."""
    wanted = max(systems, key=lambda system: len(system.trials)).trials
    if not len(wanted):
        raise DataError(f"{wanted.path} holds no scores. Check the file.")
    return align(wanted, systems, skip_missing)


def _train(method: Method, scores: FloatArray, targets: BoolArray, costs: Costs) -> Fusion:
    fusion = method.train(scores, targets, costs.log_odds)
    log.info("weights %s, offset %.6g", " ".join(f"{weight:.6g}" for weight in fusion.weights), fusion.offset)
    return fusion


def fuse(
    paths: Sequence[Path],
    key: Path | None,
    task: Task | None,
    stored: Path | None,
    choice: Choice,
    method: Method,
    costs: Costs,
    lists: Lists,
    output: Output,
) -> None:
    """Write a weighted sum of systems. With a key, the weights are cross-validated over speakers."""
    if sum(each is not None for each in (key, stored, choice.weights)) > 1:
        raise SettingError("--key, --fusion and --weights each decide the weights. Give only one.")
    if key is None and (choice.oracle or method.method != "logistic"):
        raise SettingError("--oracle and --method train the weights, which needs --key.")
    if choice.offset and (key or stored):
        raise SettingError("--key and --fusion decide the offset too. Leave out --offset.")
    systems = lists.scores(paths)
    trials, scores = _joined(systems, lists.skip_missing)
    if key is None:
        given = np.array(choice.weights or [1 / len(paths)] * len(paths))
        fusion = read_fusion(stored) if stored else Fusion(given, choice.offset)
        if len(fusion.weights) != len(paths):
            error = DataError if stored else SettingError
            raise error(
                f"{stored or '--weights'} has {len(fusion.weights)} weights for {len(paths)} files. Give one each."
            )
        output.scores(Scores(trials, fusion(scores)))
        return
    labelled = lists.key(key)
    align(labelled, systems, lists.skip_missing)[0].targets()
    labels = np.append(labelled.labels, np.int8(UNLABELLED))[labelled.find(trials)]
    if choice.oracle:
        fused = _train(method, scores[labels >= 0], labels[labels >= 0] == 1, costs)(scores)
    else:
        speakers = speakers_of(replace(trials, labels=labels), task)
        try:
            fused = cross_validated(
                partial(method.train, log_odds=costs.log_odds), scores, labels, speakers, choice.folds
            )
        except DataError as error:
            raise DataError(f"{key}: {error}") from None
    output.scores(Scores(trials, fused))


def _training_scores(paths: Sequence[Path]) -> tuple[FloatArray, BoolArray]:
    from sv.classifiers.machines import EXCLUDED, Machines

    systems = [Machines(archive) for archive in Archives(paths, "svms").all]
    scores, targets = [], []
    for model in systems[0]:
        machines = [system.get(model) for system in systems]
        first = systems[0][model]
        for system, machine in zip(systems, machines, strict=True):
            if machine is None or machine.examples != first.examples:
                raise DataError(
                    f"{systems[0].name} and {system.name} train '{model}' on different utterances. Use one task."
                )
        trained = first.training_scores != EXCLUDED
        scores.append(np.column_stack([machine.training_scores[trained] for machine in machines if machine]))
        targets.append((np.arange(len(trained)) < first.positives)[trained])
    return np.concatenate(scores).astype(np.float64), np.concatenate(targets)


def train_fusion(
    paths: Sequence[Path], key: Path | None, method: Method, costs: Costs, lists: Lists, output: Output
) -> None:
    """Write weights trained on score files and their key, or on the training scores of SVM archives."""
    if key is not None:
        trials, scores = align(lists.key(key), lists.scores(paths), lists.skip_missing)
        targets = trials.targets()
    elif is_hdf5(paths[0]):
        scores, targets = _training_scores(paths)
    else:
        raise SettingError("score files need --key. Without it, give SVM archives, whose training scores are used.")
    fusion = _train(method, scores, targets, costs)
    with output.archive("fusion") as file:
        file["weights"], file.attrs["offset"] = fusion.weights, fusion.offset
