from typing import Any

import click

from sv.cli.options import options, output
from sv.cli.stage import stage
from sv.corpus.preparers.synthetic import Synthetic, prepare_synthetic


@click.group(subcommand_metavar="CORPUS [OPTIONS] ... TASK")
def command() -> None:
    """Build a task from a corpus.

    \b
    Example: sv prepare synthetic task
    """


@stage("task", threads=True)
@options(Synthetic)
@output("TASK")
def synthetic(settings: Synthetic, output: Any) -> None:
    """Seeded synthetic voices, with their audio.

    Example: sv prepare synthetic task
    """
    prepare_synthetic(settings, output.path)


command.add_command(synthetic, "synthetic")
