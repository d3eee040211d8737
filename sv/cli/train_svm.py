from pathlib import Path
from typing import Any

from sv.classifiers.machines import Weighting, train_machines
from sv.classifiers.svm import Svm
from sv.cli.options import inputs, options, output
from sv.cli.stage import stage


@stage("svms", shards=True)
@options(Svm)
@options(Weighting, "weighting")
@inputs("KERNEL...")
@output("SVMS")
def command(paths: tuple[Path, ...], settings: Svm, weighting: Weighting, output: Any) -> None:
    """Train an SVM for each model, on one kernel or a weighted sum of several.

    The weights are equal, given by --weights, or those of an archive from train-mkl among the inputs.

    Example: sv train-svm kernel.h5 svms.h5
    """
    train_machines(paths, settings, weighting, output)
