from pathlib import Path
from typing import Any

from sv.cli.options import inputs, options, output
from sv.cli.stage import stage
from sv.gmm.settings import Update


@stage("gmm")
@options(Update)
@inputs("STATS...")
@output("UBM")
def command(paths: tuple[Path, ...], settings: Update, output: Any) -> None:
    """Sum the shards of accumulate-stats, and write the next UBM.

    Example: sv update-ubm stats*.h5 ubm1.h5
    """
    from sv.gmm.ubm import update_ubm

    update_ubm(paths, settings, output)
