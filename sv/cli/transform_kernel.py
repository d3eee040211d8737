from pathlib import Path
from typing import Any

from sv.cli.options import one_input, options, output
from sv.cli.stage import stage
from sv.kernels.operations import Operations


@stage("kernel", threads=True)
@options(Operations)
@one_input("KERNEL")
@output("OUT")
def command(path: Path, settings: Operations, output: Any) -> None:
    """Put spherical normalisation or a static kernel on top of a computed kernel.

    Example: sv transform-kernel --static polynomial --degree 2 kernel.h5 squared.h5
    """
    from sv.kernels.compute import transform_kernel

    transform_kernel(path, settings, output)
