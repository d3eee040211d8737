from pathlib import Path
from typing import Any

from sv.cli.options import inputs, options, output, task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.score import Scoring, score_trials


@stage("scores", shards=True)
@options(Scoring)
@task_argument
@inputs("SYSTEM INPUT...")
@output("SCORES")
def command(task: Task, paths: tuple[Path, ...], settings: Scoring, output: Any) -> None:
    """Score a task's trials.

    SYSTEM and INPUT are the models' GMMs and the test features, SVMs and their kernels, a PLDA model and vectors,
    vectors alone (cosine), a JFA model and features, or frame-level SVMs and features.

    Example: sv score task svms.h5 kernel.h5 scores.txt
    """
    score_trials(task, paths, settings, output)
