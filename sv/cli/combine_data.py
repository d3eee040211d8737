from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, output
from sv.cli.stage import stage
from sv.corpus.selection import combine


@stage("task")
@click.option("--prefix", is_flag=True, help="Start the ids of each input with 1-, 2- and so on, to keep them apart.")
@click.argument("sources", nargs=-1, required=True, metavar="DATA_DIR...|TASK...", type=Input("task"))
@output("OUT")
def command(sources: tuple[Path, ...], prefix: bool, output: Any) -> None:
    """Join data directories, or tasks. An id that two of them share must mean the same in both.

    Example: sv combine-data data/sre04 data/sre05 data/background
    """
    combine(sources, prefix, output.path)
