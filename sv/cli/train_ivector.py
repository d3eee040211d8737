from pathlib import Path
from typing import Any

from sv.cli.options import inputs, options, output
from sv.cli.stage import stage
from sv.subspace.settings import IvectorTraining


@stage("ivector-extractor", threads=True)
@options(IvectorTraining)
@inputs("UBM FEATS...")
@output("EXTRACTOR")
def command(paths: tuple[Path, ...], settings: IvectorTraining, output: Any) -> None:
    """Train an i-vector extractor. It needs no labels.

    The statistics wait in TMPDIR: 4 bytes × components × (dimension + 1) for each utterance.

    Example: sv train-ivector --rank 200 ubm.h5 background.h5 extractor.h5
    """
    from sv.subspace.archives import train_ivector

    train_ivector(paths, settings, output)
