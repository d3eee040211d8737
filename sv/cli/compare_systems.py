import json
from pathlib import Path

import click

from sv.cli.options import inputs, json_flag, one_input, options, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.evaluation.results import comparisons, comparisons_text
from sv.evaluation.significance import Resampling
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists


@stage()
@json_flag
@task_option
@options(Costs, "costs")
@options(Resampling, "resampling")
@options(Lists, "lists")
@one_input("TRIALS", "key")
@inputs("SCORES...")
def command(
    key: Path,
    paths: tuple[Path, ...],
    as_json: bool,
    task: Task | None,
    costs: Costs,
    resampling: Resampling,
    lists: Lists,
) -> None:
    """Test whether systems differ in EER and minDCF, by resampling speakers and by McNemar's test.

    Example: sv compare-systems --task task task/trials gmm.txt svm.txt
    """
    if len(paths) < 2:
        raise click.UsageError("give at least two score files.")
    rows = comparisons(lists.key(key), paths, task, costs, resampling, lists)
    click.echo("\n".join(map(json.dumps, rows)) if as_json else comparisons_text(rows, costs))
