from pathlib import Path
from typing import Any

from sv.cli.options import inputs, one_input, options, output, skip_missing
from sv.cli.stage import stage
from sv.subspace.settings import PldaTraining


@stage("plda")
@options(PldaTraining)
@skip_missing
@one_input("DATA_DIR", "data", "data")
@inputs("VECTORS...")
@output("PLDA")
def command(data: Path, paths: tuple[Path, ...], settings: PldaTraining, skip_missing: bool, output: Any) -> None:
    """Train PLDA on the speakers and sessions of a data directory.

    Give the result to `score` with the enrolment and test vectors.

    Example: sv train-plda task/background ivectors.h5 plda.h5
    """
    from sv.corpus.data_dir import DataDir
    from sv.subspace.archives import train_plda

    train_plda(DataDir(data), paths, settings, skip_missing, output)
