from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, inputs, options, output, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.costs import Costs
from sv.scoring.fuse import Choice, Lists, fuse
from sv.scoring.fusion import Method


@stage("scores")
@click.option("--key", type=Input(), metavar="TRIALS", help="Labelled trials to train the weights on.")
@task_option
@click.option("--fusion", type=Input(), metavar="FILE", help="Apply the weights that train-fusion stored.")
@options(Choice, "choice")
@options(Method, "method")
@options(Costs, "costs")
@options(Lists, "lists")
@inputs("SCORES...")
@output("OUT")
def command(
    paths: tuple[Path, ...],
    key: Path | None,
    task: Task | None,
    fusion: Path | None,
    choice: Choice,
    method: Method,
    costs: Costs,
    lists: Lists,
    output: Any,
) -> None:
    """Fuse the scores of several systems, or calibrate one.

    The weights are equal, given, stored, or trained on --key. Trained weights are cross-validated: each trial is
    scored by a fit that saw neither of its speakers.

    Example: sv fuse --key task/trials --task task gmm.txt svm.txt fused.txt
    """
    fuse(paths, key, task, fusion, choice, method, costs, lists, output)
