from pathlib import Path

import click

from sv.cli.options import one_input
from sv.cli.stage import stage


@stage()
@click.option("--ids", is_flag=True, help="Print only the ids, one per line.")
@one_input("ARCHIVE")
def command(path: Path, ids: bool) -> None:
    """Print an archive's kind, its sizes and how it was made.

    Example: sv show ubm.h5
    """
    from sv.archive.show import describe

    click.echo("\n".join(describe(path, ids)))
