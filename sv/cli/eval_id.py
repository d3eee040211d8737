import json
from pathlib import Path

import click

from sv.cli.options import PlotFile, inputs, json_flag, one_input, options, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.evaluation.identification import identification_text, identify
from sv.evaluation.significance import Resampling
from sv.scoring.fuse import Lists


@stage()
@json_flag
@click.option("--plot", type=PlotFile(), metavar="FILE", multiple=True, help="Draw confusions, as .png, .pdf or .svg.")
@task_option
@options(Resampling, "resampling")
@options(Lists, "lists")
@one_input("TRIALS", "key")
@inputs("SCORES...")
def command(
    key: Path,
    paths: tuple[Path, ...],
    as_json: bool,
    plot: tuple[Path, ...],
    task: Task | None,
    resampling: Resampling,
    lists: Lists,
) -> None:
    """Print the accuracy of closed-set identification for each score file.

    Each test goes to its model of highest score, and models that tie share it. Every test must meet every model,
    as in a task from `derive-task closed-set`.

    Example: sv eval-id --plot confusion.png task-closed/trials gmm.txt votes.txt
    """
    rows = identify(key, paths, task, resampling, lists, plot)
    click.echo("\n".join(map(json.dumps, rows)) if as_json else identification_text(rows))
