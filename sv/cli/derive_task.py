from typing import Any

import click

from sv.cli.options import options, output, task_argument
from sv.cli.stage import stage
from sv.corpus.derive import DERIVATIONS, Derivation
from sv.corpus.task import Task


@click.group(subcommand_metavar="KIND [OPTIONS] TASK OUT")
def command() -> None:
    """Derive a task from a task: one gender, a cohort, partitioned utterances, held-out speakers.

    \b
    Example: sv derive-task gender --gender f task task-f
    """


def _kind_stage(kind: type[Derivation]) -> Any:
    @stage("task", help=kind.__doc__)
    @options(kind)
    @task_argument
    @output("OUT")
    def run(task: Task, settings: Derivation, output: Any) -> None:
        settings.derive(task).write(output.path)

    return run


for name, each in DERIVATIONS.items():
    command.add_command(_kind_stage(each), name)
