from pathlib import Path
from typing import Any

from sv.classifiers.svm import Svm
from sv.cli.options import inputs, options, output, skip_missing, task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.votes import vote_trials


@stage("scores", threads=True)
@options(Svm)
@skip_missing
@task_argument
@inputs("KERNEL...")
@output("SCORES")
def command(task: Task, paths: tuple[Path, ...], settings: Svm, skip_missing: bool, output: Any) -> None:
    """Score a closed-set task by the votes of an SVM for each pair of models.

    KERNEL, or its shards, must come from `compute-kernel --impostors enrol --max-impostors 0`.

    Example: sv vote-svm task-closed kernel.h5 votes.txt
    """
    vote_trials(task, paths, settings, skip_missing, output)
