from pathlib import Path
from typing import Any

import click

from sv.cli.options import Input, inputs, options, output
from sv.cli.stage import stage
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists, train_fusion
from sv.scoring.fusion import Method


@stage("fusion")
@click.option("--key", type=Input(), metavar="TRIALS", help="Labelled trials to train the weights on.")
@options(Method, "method")
@options(Costs, "costs")
@options(Lists, "lists")
@inputs("SCORES...")
@output("FUSION")
def command(paths: tuple[Path, ...], key: Path | None, method: Method, costs: Costs, lists: Lists, output: Any) -> None:
    """Train fusion weights on one set of scores, for `fuse --fusion` to apply to another.

    Given SVM archives in place of score files and a key, it trains on the SVMs' own training scores.

    Example: sv train-fusion --key dev/trials dev-gmm.txt dev-svm.txt fusion.h5
    """
    train_fusion(paths, key, method, costs, lists, output)
