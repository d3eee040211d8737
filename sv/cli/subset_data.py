from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, one_input, output
from sv.cli.stage import stage
from sv.corpus.selection import Selection, subset


@stage("task")
@click.option("--gender", type=click.Choice(["f", "m"], case_sensitive=False), help="Keep this gender.")
@click.option("--speakers", type=Input(), metavar="FILE", help="Keep the speakers in this file's first column.")
@click.option("--utterances", type=Input(), metavar="FILE", help="Keep the utterances in this file's first column.")
@click.option("--exclude", is_flag=True, help="Remove those, and keep the rest.")
@one_input("DATA_DIR|TASK", "source", "task")
@output("OUT")
def command(
    source: Path, gender: str | None, speakers: Path | None, utterances: Path | None, exclude: bool, output: Any
) -> None:
    """Keep one gender, or the listed speakers or utterances, of a data directory or a task.

    In a task, lists select among the enrolment and test data, and the trials follow.

    Example: sv subset-data --gender f data data-f
    """
    subset(source, Selection(gender, speakers, utterances, exclude), output.path)
