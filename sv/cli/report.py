from pathlib import Path

import click

from sv.cli.options import inputs, one_input, options, output, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.evaluation.report import Request, write_report
from sv.evaluation.significance import Resampling
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists

FOLDER = click.Path(path_type=Path, file_okay=False)


@stage()
@task_option
@click.option("--work", type=FOLDER, metavar="WORK", help="Add kernel weights, time, memory and commands from here.")
@click.option("--plots", type=FOLDER, metavar="FOLDER", help="Write every plot into this folder too, as PDF and SVG.")
@click.option("--focus", metavar="SYSTEM", help="The system whose errors are listed.  [default: that of least EER]")
@options(Costs, "costs")
@options(Resampling, "resampling")
@options(Lists, "lists")
@one_input("TRIALS", "key")
@inputs("SCORES...")
@output("REPORT.html")
def command(
    key: Path,
    paths: tuple[Path, ...],
    task: Task | None,
    work: Path | None,
    plots: Path | None,
    focus: str | None,
    costs: Costs,
    resampling: Resampling,
    lists: Lists,
    output: Path,
) -> None:
    """Write one self-contained page of error rates, significance, plots and worst errors.

    Without labels it shows the scores and each test's best models. A report that is up to date is left as it is.

    Example: sv report --task task --plots plots task/trials gmm.txt svm.txt report.html
    """
    typed = ["sv", "report", *click.get_current_context().meta["arguments"]]
    write_report(Request(key, paths, task, work, plots, focus, costs, resampling, lists), output, typed)
