from pathlib import Path
from typing import Any

from sv.cli.options import inputs, one_input, options, output, skip_missing
from sv.cli.stage import stage
from sv.subspace.compensation import Wccn


@stage("fitted-kernel", threads=True)
@options(Wccn)
@skip_missing
@one_input("DATA_DIR", "data", "data")
@inputs("FITTED INPUT...")
@output("COMPENSATED")
def command(data: Path, paths: tuple[Path, ...], settings: Wccn, skip_missing: bool, output: Any) -> None:
    """Train within-class covariance normalisation for a fitted kernel.

    FITTED comes from `compute-kernel --fit-only`, or is a kernel archive, and INPUT holds what it reads for the
    utterances of DATA_DIR. Apply the result with `compute-kernel stored`.

    Example: sv train-wccn task/background fitted.h5 background.h5 wccn.h5
    """
    from sv.corpus.data_dir import DataDir
    from sv.kernels.compensated import train_compensation

    train_compensation(DataDir(data), paths, settings, skip_missing, output)
