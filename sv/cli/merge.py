from pathlib import Path
from typing import Any

from sv.cli.options import inputs, output
from sv.cli.stage import LIKE_INPUT, stage


@stage(LIKE_INPUT)
@inputs("PART...")
@output("OUT")
def command(paths: tuple[Path, ...], output: Any) -> None:
    """Join the shards of an archive, or several score files, into one file.

    Example: sv merge scores-f.txt scores-m.txt scores.txt
    """
    from sv.archive.merge import merge

    merge(paths, output)
