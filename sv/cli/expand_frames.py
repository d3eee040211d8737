from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.frontend.expansion import Expansion


@stage("features", threads=True)
@options(Expansion)
@one_input("FEATS")
@output("OUT")
def command(path: Path, settings: Expansion, output: Any) -> None:
    """Map each frame into the feature space of a polynomial kernel.

    At degree 2, 31 values become 527, and the archive grows 17-fold. Any stage that reads features can follow.

    Example: sv expand-frames --degree 2 feats.h5 expanded.h5
    """
    from sv.frontend.rewrite import map_features

    map_features(path, settings, output)
