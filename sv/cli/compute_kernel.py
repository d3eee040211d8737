from pathlib import Path
from typing import Any

import click

from sv.cli.options import inputs, options, output, skip_missing, task_argument
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.kernels.base import TEXT, Kind
from sv.kernels.catalogue import MODULES, kind_named
from sv.kernels.compute import apply_kernel, compute_kernel
from sv.kernels.fitted import Impostors
from sv.kernels.operations import Operations


class Kinds(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*MODULES, "stored"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        found: click.Command = stored if cmd_name == "stored" else _kind_stage(kind_named(cmd_name))
        found.name = cmd_name
        return found


@click.group(cls=Kinds, subcommand_metavar="KIND [OPTIONS] TASK INPUT... KERNEL")
def command() -> None:
    """Fit a kernel on a task's impostors, and write the Gram blocks of its models and trials.

    Each kind has its own --help.

    \b
    Example: sv compute-kernel fisher task ubm.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """


def _kind_stage(kind: type[Kind]) -> Any:
    @stage(lambda given: "fitted-kernel" if given["fit_only"] else "kernel", shards=True, help=kind.__doc__)
    @options(kind, "chosen")
    @options(Impostors, "impostors")
    @options(Operations, "operations")
    @click.option(
        "--fit-only", is_flag=True, help="Write only the fitted state, for train-nap or `compute-kernel stored`."
    )
    @skip_missing
    @task_argument
    @inputs("[INPUT...]" if TEXT in kind.reads else "INPUT...")
    @output("KERNEL")
    def run(
        task: Task,
        paths: tuple[Path, ...],
        chosen: Kind,
        impostors: Impostors,
        operations: Operations,
        fit_only: bool,
        skip_missing: bool,
        output: Any,
    ) -> None:
        compute_kernel(chosen, task, paths, impostors, operations, skip_missing, output, fit_only)

    return run


@stage("kernel", shards=True)
@options(Operations, "operations")
@skip_missing
@task_argument
@inputs("FITTED INPUT...")
@output("KERNEL")
def stored(task: Task, paths: tuple[Path, ...], operations: Operations, skip_missing: bool, output: Any) -> None:
    """A kernel that was fitted before, on new models or trials.

    FITTED is a kernel archive, or comes from --fit-only, train-nap or train-wccn. It holds the UBM, and INPUT must
    hold the impostors that it was fitted on.

    Example: sv compute-kernel stored task nap.h5 background.h5 enrol.h5 test.h5 kernel.h5
    """
    apply_kernel(task, paths, operations, skip_missing, output)
