from pathlib import Path

import click

from sv.cli.options import Input, one_input, options, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.evaluation.plan import Plan, Selection
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists


@stage()
@click.option("--list", "listed", type=click.Choice(["all", "headline"]), help="Only print the systems to run.")
@task_option
@click.option("--scores", type=Input(), metavar="DIR", help="The folder with each system's score file.")
@click.option("--into", type=click.Path(path_type=Path), metavar="DIR", help="The folder for the tables and figures.")
@options(Selection, "selection")
@options(Costs, "costs")
@options(Lists, "lists")
@one_input("PLAN")
def command(
    path: Path,
    listed: str | None,
    task: Task | None,
    scores: Path | None,
    into: Path | None,
    selection: Selection,
    costs: Costs,
    lists: Lists,
) -> None:
    """Make the tables and figures of a plan of experiments, and test its claims.

    Example: sv tabulate --task task --scores exp/scores --into exp/tables experiments.toml
    """
    plan = Plan(path, selection)
    if listed:
        click.echo(",".join(plan.systems() if listed == "all" else plan.headline()))
        return
    if not (task and scores and into):
        raise click.UsageError("give --task, --scores and --into, or else --list.")
    from sv.evaluation.tabulate import tabulate

    click.echo(tabulate(plan, task, scores, costs, lists, into))
