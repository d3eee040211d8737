import json
from pathlib import Path

import click

from sv.cli.options import PlotFile, inputs, json_flag, one_input, options, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.evaluation.evaluate import Outputs, evaluate
from sv.evaluation.results import results_text
from sv.evaluation.significance import Resampling
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists


@stage()
@json_flag
@click.option("--plot", type=PlotFile(), metavar="FILE", multiple=True, help="Draw DET curves, as .png, .pdf or .svg.")
@click.option("--roc-plot", type=PlotFile(), metavar="FILE", multiple=True, help="Draw ROC curves.")
@click.option(
    "--tsv", type=click.Path(path_type=Path), metavar="FILE", help="Write the results as a table for spreadsheets."
)
@task_option
@click.option(
    "--intervals/--no-intervals", default=None, help="Add intervals by resampling speakers.  [default: with --task]"
)
@click.option("--condition", help="Use only the trials that the key marks with this condition.")
@options(Costs, "costs")
@options(Resampling, "resampling")
@options(Lists, "lists")
@one_input("TRIALS", "key")
@inputs("SCORES...")
def command(
    key: Path,
    paths: tuple[Path, ...],
    as_json: bool,
    plot: tuple[Path, ...],
    roc_plot: tuple[Path, ...],
    tsv: Path | None,
    task: Task | None,
    intervals: bool | None,
    condition: str | None,
    costs: Costs,
    resampling: Resampling,
    lists: Lists,
) -> None:
    """Print EER, minimum and actual DCF, Cllr and minimum Cllr for each score file.

    Example: sv eval-det --plot det.png task/trials gmm.txt svm.txt
    """
    wanted = resampling if (task is not None if intervals is None else intervals) else None
    rows = evaluate(key, paths, task, condition, costs, wanted, lists, Outputs(plot, roc_plot, tsv))
    click.echo("\n".join(map(json.dumps, rows)) if as_json else results_text(rows, costs))
