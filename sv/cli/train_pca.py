from pathlib import Path
from typing import Any

from sv.cli.options import inputs, options, output
from sv.cli.stage import stage
from sv.frontend.settings import Pca


@stage("transform", threads=True)
@options(Pca)
@inputs("FEATS...")
@output("TRANSFORM")
def command(paths: tuple[Path, ...], settings: Pca, output: Any) -> None:
    """Find the rotation that decorrelates the features.

    Example: sv train-pca background.h5 pca.h5
    """
    from sv.frontend.pca import train_pca

    train_pca(list(paths), settings, output)
