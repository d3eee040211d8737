from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.frontend.normalise import Standardise


@stage("features", threads=True)
@options(Standardise)
@one_input("FEATS")
@output("OUT")
def command(path: Path, settings: Standardise, output: Any) -> None:
    """Normalise the mean and variance of each utterance's features.

    Example: sv normalise-features --no-variance feats.h5 centred.h5
    """
    from sv.frontend.rewrite import map_features

    map_features(path, settings, output)
