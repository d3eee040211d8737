from pathlib import Path
from typing import Any

import click

from sv.classifiers.svm import Svm
from sv.cli.options import Input, inputs, options, output, task_option
from sv.cli.stage import stage
from sv.corpus.task import Task
from sv.scoring.kernel_weights import Learning, train_mkl


@stage(lambda given: "scores" if given["cross_validate"] else "kernel-weights", threads=True)
@options(Learning)
@click.option(
    "--cross-validate",
    type=Input(),
    metavar="TRIALS",
    help="Write these trials' scores in place of weights, each under the choice that is best on other speakers.",
)
@click.option(
    "--oracle-key",
    type=Input(),
    metavar="TRIALS",
    help="Keep the choice that is best on these trials. Error rates on the same trials are then only a bound.",
)
@task_option
@options(Svm, "svm")
@inputs("KERNEL...")
@output("WEIGHTS")
def command(
    paths: tuple[Path, ...],
    settings: Learning,
    cross_validate: Path | None,
    oracle_key: Path | None,
    task: Task | None,
    svm: Svm,
    output: Any,
) -> None:
    """Learn the weights of several kernels, for train-svm to use.

    Example: sv train-mkl derivative.h5 parametric.h5 weights.h5
    """
    train_mkl(paths, settings, svm, cross_validate, oracle_key, task, output)
