from pathlib import Path

from sv.cli.options import one_input, options, output, task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.submission import Submission, write_submission


@stage()
@options(Submission)
@task_argument
@one_input("SCORES")
@output("OUT")
def command(task: Task, path: Path, settings: Submission, output: Path) -> None:
    """Write scores as a NIST submission file, with a decision for each trial where the form has one.

    Example: sv write-submission --format sre08 --threshold 0.3 task scores.txt submission.txt
    """
    write_submission(task, path, settings, output)
