from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.fuse import Lists
from sv.scoring.normalisation import Normalisation
from sv.scoring.normalise import normalise_scores


@stage("scores")
@options(Normalisation)
@options(Lists, "lists")
@one_input("TASK", "task", "task")
@one_input("SCORES")
@output("OUT")
def command(task: Task, path: Path, settings: Normalisation, lists: Lists, output: Any) -> None:
    """Normalise scores by a cohort: Z-, T-, ZT-, H- and S-norm, their adaptive forms, or cohort scoring.

    TASK comes from `derive-task cohort`, and SCORES from any system that was run on it. OUT holds only the trials of
    the original task. H-norm needs utt2channel in test/ and background/.

    Example: sv normalise-scores --method adaptive-s --top 50 task-cohort scores.txt normalised.txt
    """
    normalise_scores(task, path, settings, lists, output)
