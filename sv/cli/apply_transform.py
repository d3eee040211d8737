from pathlib import Path
from typing import Any

from sv.cli.options import one_input, output
from sv.cli.stage import stage


@stage("features", threads=True)
@one_input("TRANSFORM", "transform")
@one_input("FEATS")
@output("OUT")
def command(transform: Path, path: Path, output: Any) -> None:
    """Apply a linear transform, such as that of train-pca, to every frame.

    Example: sv apply-transform pca.h5 warped.h5 rotated.h5
    """
    from sv.frontend.rewrite import apply_transform

    apply_transform([transform, path], output)
