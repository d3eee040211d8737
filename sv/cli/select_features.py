from pathlib import Path
from typing import Any

from sv.cli.options import inputs, one_input, output, skip_missing
from sv.cli.stage import stage


@stage("features")
@skip_missing
@one_input("DATA_DIR", "data", "data")
@inputs("FEATS...")
@output("OUT")
def command(data: Path, paths: tuple[Path, ...], skip_missing: bool, output: Any) -> None:
    """Copy the features of a data directory's utterances out of other archives.

    In a derived task, an utterance that is part of another gets an equal share of that one's frames.

    Example: sv select-features task-f/background background.h5 background-f.h5
    """
    from sv.corpus.data_dir import DataDir
    from sv.frontend.rewrite import select_features

    select_features(DataDir(data), paths, skip_missing, output)
