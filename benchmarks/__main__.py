import compileall
import os
import platform
import shutil
from importlib import import_module
from pathlib import Path

import click

import sv
from benchmarks.timing import ONE_BLAS_THREAD

# Each benchmark is a function from a Workload to results.
DEFAULT = {
    "extract": "frontend.extract",
    "warp": "frontend.warp",
    "statistics": "gmm.statistics",
    "train-ubm": "gmm.training",
    "score": "gmm.scoring",
    "mapping": "gmm.mapping",
    "gram": "kernels.gram",
    "train-svm": "kernels.svms",
    "eval-det": "commands.evaluation",
    "start-up": "commands.start_up",
    "divergences": "divergences.divergences",
    "pruning": "pruning.accuracy",
}
ON_REQUEST = {"sre02": "scale.sre02", "voxceleb": "scale.voxceleb"}


def _default_task() -> Path | None:
    return Path(os.environ["SV_TEST_DATA"], "libri-gsm") if "SV_TEST_DATA" in os.environ else None


@click.command(epilog=f"By default: {', '.join(DEFAULT)}. Only on request: {', '.join(ON_REQUEST)}.")
@click.option("--only", default=",".join(DEFAULT), metavar="NAMES", help="Benchmarks to run, with commas between.")
@click.option(
    "--task",
    type=click.Path(path_type=Path),
    default=_default_task,
    help="A task with real speech. It is copied into WORK once.  [default: $SV_TEST_DATA/libri-gsm]",
)
@click.option(
    "--kaldi",
    type=click.Path(path_type=Path),
    envvar="SV_KALDI",
    help="The folder of Kaldi's programs.  [default: $SV_KALDI, or else the PATH]",
)
@click.option("--tests", type=click.IntRange(1), default=1, help="Multiply the test data of sre02 by this.")
@click.argument("work", type=click.Path(path_type=Path, file_okay=False))
def main(only: str, task: Path | None, kaldi: Path | None, tests: int, work: Path) -> None:
    """Time sv beside its peers, and print Markdown tables. Run it on a machine that is otherwise idle."""
    # This must precede NumPy.
    os.environ.update(ONE_BLAS_THREAD)
    from benchmarks.results import line, tables
    from benchmarks.workload import Workload
    from sv.compiled import INSTRUCTION_SET
    from sv.errors import DataError
    from sv.threads import thread_count

    known, names = DEFAULT | ON_REQUEST, only.split(",")
    if unknown := [name for name in names if name not in known]:
        raise click.UsageError(f"there is no benchmark '{unknown[0]}'. Choose from {', '.join(known)}.")
    # As an installed package is, even where PYTHONDONTWRITEBYTECODE is set.
    compileall.compile_dir(Path(sv.__file__).parent, quiet=2)
    workload, results = Workload(task, work, kaldi, tests), []
    try:
        for name in names:
            module, function = known[name].split(".")
            for result in getattr(import_module(f"benchmarks.{module}"), function)(workload):
                click.echo(line(result.cells()), err=True)
                results.append(result)
    except DataError as error:
        raise click.ClickException(str(error)) from None
    finally:
        shutil.rmtree(workload.scratch)
    machine = f"{platform.machine()} with {INSTRUCTION_SET}, {thread_count()} CPUs, Python {platform.python_version()}"
    click.echo(f"{machine}\n\n{tables(results)}")


main(prog_name="python -m benchmarks")
