from pathlib import Path
from typing import Any

from sv.cli.options import inputs, options, output
from sv.cli.stage import stage
from sv.gmm.settings import Training


@stage("gmm", threads=True)
@options(Training)
@inputs("FEATS...")
@output("UBM")
def command(paths: tuple[Path, ...], settings: Training, output: Any) -> None:
    """Train a universal background model: a diagonal GMM, by EM.

    Example: sv train-ubm --components 512 background.h5 ubm.h5
    """
    from sv.gmm.ubm import train_ubm

    train_ubm(paths, settings, output)
