from pathlib import Path
from typing import Any

from sv.classifiers.machines import Weighting, train_machines
from sv.classifiers.rvm import Rvm
from sv.cli.options import inputs, options, output
from sv.cli.stage import stage


@stage("svms", shards=True)
@options(Rvm)
@options(Weighting, "weighting")
@inputs("KERNEL...")
@output("RVMS")
def command(paths: tuple[Path, ...], settings: Rvm, weighting: Weighting, output: Any) -> None:
    """Train a relevance vector machine for each model, on one kernel or a weighted sum of several.

    `score` takes the result as it takes SVMs, and gives log odds. There is no cost to set, and the kernel need not
    be positive semi-definite.

    Example: sv train-rvm kernel.h5 rvms.h5
    """
    train_machines(paths, settings, weighting, output)
