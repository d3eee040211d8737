from pathlib import Path
from typing import Any

from sv.cli.options import inputs, one_input, options, output, skip_missing
from sv.cli.stage import stage
from sv.subspace.settings import JfaTraining


@stage("jfa", threads=True)
@options(JfaTraining)
@skip_missing
@one_input("DATA_DIR", "data", "data")
@inputs("UBM FEATS...")
@output("JFA")
def command(data: Path, paths: tuple[Path, ...], settings: JfaTraining, skip_missing: bool, output: Any) -> None:
    """Train joint factor analysis on the speakers and sessions of a data directory.

    Give the result to `score` with the enrolment and test features, or to `extract-vectors`.

    Example: sv train-jfa task/background ubm.h5 background.h5 jfa.h5
    """
    from sv.corpus.data_dir import DataDir
    from sv.subspace.archives import train_jfa

    train_jfa(DataDir(data), paths, settings, skip_missing, output)
