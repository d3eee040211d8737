from pathlib import Path
from typing import Any

from sv.classifiers.frame_archives import train_frame_svms
from sv.classifiers.frame_svm import FrameSvm
from sv.cli.options import inputs, options, output, skip_missing, task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task


@stage("frame-svms", shards=True)
@options(FrameSvm)
@skip_missing
@task_argument
@inputs("FEATS...")
@output("SVMS")
def command(task: Task, paths: tuple[Path, ...], settings: FrameSvm, skip_missing: bool, output: Any) -> None:
    """Train SVMs on single frames: each model against each of some background speakers.

    The time grows as models × speakers × frames². Give the result to `score` with the test features.

    Example: sv train-frame-svm --speakers 20 --frames 500 task background.h5 enrol.h5 frame-svms.h5
    """
    train_frame_svms(task, paths, settings, skip_missing, output)
