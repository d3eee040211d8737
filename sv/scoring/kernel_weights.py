"""The stage that learns kernel weights: from the margins alone, or choosing among candidates by labelled trials."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sv.archive.coverage import scorable_trials
from sv.archive.files import Archives
from sv.archive.output import Output
from sv.arrays import BoolArray, FloatArray
from sv.classifiers.combination import Combination, Training
from sv.classifiers.machines import Stored, Weights, open_kernels, train_one, weights_for, write_weights
from sv.classifiers.mkl import Margins, learn_weights
from sv.classifiers.svm import Svm
from sv.corpus.scores import Scores
from sv.corpus.task import Task
from sv.corpus.trials import Trials, read_trials
from sv.errors import DataError, SettingError
from sv.progress import log, progress
from sv.records import Settings, setting
from sv.scoring.fusion import Fusion, cross_validated
from sv.scoring.machines import present_scores, score_machines
from sv.scoring.roc import roc_of
from sv.scoring.speakers import speakers_of

# Of candidates that tie, the first wins, so the most even weights come first.
ZETAS = (100.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.0)


class Learning(Settings):
    criterion: str = setting(
        "max-margin",
        "Widen the SVMs' margins, or search two kernels' weights for the least EER on labelled trials.",
        choices=("max-margin", "min-eer"),
    )
    zeta: tuple[float, ...] | None = setting(
        None,
        "Pull ζ towards equal weights, relative to the objective there: 0 is none, and below 0 it picks one kernel. "
        "Labelled trials choose among several.  [default: 3, or 0 to 100 with labelled trials]",
    )
    tie: bool = setting(True, "Learn one set of weights for all models.")
    normalise: bool = setting(True, "Scale each kernel so that its mean K(x, x) is 1, before weighting.")
    tolerance: float = setting(1e-3, "Stop when the relative objective is this near its least.", above=0)
    grid: int = setting(20, "For min-eer: equal steps from one kernel to the other.", least=1, most=1000)
    folds: int = setting(5, "Folds of speakers for --cross-validate.", least=3, most=100)
    skip_missing: bool = setting(False, "Leave out the labelled trials that the kernels lack.")


def _candidates(combination: Combination, learning: Learning, svm: Svm, labelled: bool) -> dict[float, Weights]:
    """Return the weights under each ζ or, for min-eer, under each share of the first kernel."""
    if learning.criterion == "min-eer":
        if len(combination.kernels) != 2 or not labelled:
            raise SettingError("--criterion min-eer needs two kernels, and --cross-validate or --oracle-key.")
        shares = sorted(np.linspace(0, 1, learning.grid + 1), key=lambda share: abs(share - 0.5))
        return {share: {"*": np.array([share, 1 - share])} for share in shares}
    zetas = learning.zeta or (ZETAS if labelled else (3.0,))
    if len(zetas) > 1 and not labelled:
        raise SettingError("choosing among several values of --zeta needs --cross-validate or --oracle-key.")
    margins = Margins(svm)
    return {zeta: learn_weights(combination, margins, zeta, learning.tie, learning.tolerance) for zeta in zetas}


def _scores(combination: Combination, candidates: Sequence[Weights], svm: Svm, trials: Trials) -> FloatArray:
    """Return (trials, candidates). Each model's blocks are read once for all the candidates."""

    def train(training: Training) -> list[Stored]:
        return [train_one(training, svm, weights_for(weights, training)) for weights in candidates]

    trained = progress(combination.map(train), len(combination.machines), "models")
    machines = {model: own for models, own in zip(combination.machines, trained, strict=True) for model in models}
    columns = [
        score_machines({model: own[index] for model, own in machines.items()}, combination.kernels, trials)
        for index in range(len(candidates))
    ]
    return np.column_stack(columns)


def _best(scores: FloatArray, targets: BoolArray) -> int:
    return int(np.argmin([roc_of(column, targets).eer() for column in scores.T]))


def _cross_validated(scores: FloatArray, trials: Trials, task: Task | None, count: int) -> FloatArray:
    def choose(fit: FloatArray, targets: BoolArray) -> Fusion:
        return Fusion(np.eye(scores.shape[1])[_best(fit, targets)], 0.0)

    speakers = speakers_of(trials, task)
    try:
        return cross_validated(choose, scores, trials.labels, speakers, count)
    except DataError:
        raise DataError(
            f"{trials.path} has too few speakers to cross-validate. Raise --folds, or give one --zeta."
        ) from None


def train_mkl(
    paths: Sequence[Path],
    learning: Learning,
    svm: Svm,
    validation_key: Path | None,
    oracle_key: Path | None,
    task: Task | None,
    output: Output,
) -> None:
    """Write kernel weights or, given a key to cross-validate on, that key's scores."""
    if validation_key and oracle_key:
        raise SettingError("give --cross-validate or --oracle-key, not both.")
    combination = Combination(open_kernels(Archives(paths, "kernel")), learning.normalise)
    if len(combination.kernels) < 2:
        raise SettingError("there is nothing to weigh in one kernel. Give two or more, and last the output.")
    path = validation_key or oracle_key
    if path:
        key = read_trials(path)
        key.targets()
        key = scorable_trials(key, combination.kernels[0].places, set(key.utterances), learning.skip_missing)
    candidates, choice = _candidates(combination, learning, svm, bool(path)), 0
    if path:
        scores = _scores(combination, list(candidates.values()), svm, key)
        key, scores = present_scores(key, scores, learning.skip_missing)
        if validation_key:
            output.scores(Scores(key, _cross_validated(scores, key, task, learning.folds)))
            return
        choice = _best(scores, key.targets())
    value, weights = list(candidates.items())[choice]
    zeta = {"zeta": value} if learning.criterion == "max-margin" else {}
    mean = np.mean(list(weights.values()), axis=0)
    log.info(
        "%s%sweights %s",
        f"ζ {value:g}: " if zeta else "",
        "" if "*" in weights else "mean ",
        ", ".join(f"{each:.3f}" for each in mean),
    )
    write_weights(output, combination, weights, criterion=learning.criterion, **zeta)
