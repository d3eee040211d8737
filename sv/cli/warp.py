from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.frontend.settings import Warping


@stage("features", threads=True)
@options(Warping)
@one_input("FEATS")
@output("OUT")
def command(path: Path, settings: Warping, output: Any) -> None:
    """Warp each feature to a standard normal distribution over a sliding window.

    Example: sv warp feats.h5 warped.h5
    """
    from sv.frontend.normalise import Warp
    from sv.frontend.rewrite import map_features

    map_features(path, Warp(**settings.as_dict()), output)
