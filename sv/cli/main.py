"""The `sv` command. A stage's module is imported only when that stage runs."""

import ctypes
import gc
import logging
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

import sv
from sv.errors import DataError, SettingError
from sv.progress import log

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# Each stage is `command` in the module of its name.
SECTIONS = {
    "Recipes": ["run"],
    "Tasks": ["prepare", "validate", "derive-task", "subset-data", "combine-data"],
    "Features": [
        *("extract-plp", "extract-mfcc", "extract-lpcc", "extract-prosody"),
        *("warp", "normalise-features", "train-pca", "apply-transform", "expand-frames", "select-features"),
    ],
    "GMMs": ["train-ubm", "accumulate-stats", "update-ubm", "map-adapt", "compare-divergences"],
    "Factor analysis": ["train-ivector", "train-jfa", "extract-vectors", "train-plda"],
    "Kernels": ["compute-kernel", "transform-kernel", "train-nap", "train-wccn"],
    "Classifiers": ["train-svm", "train-mkl", "train-rvm", "train-frame-svm"],
    "Scores": ["score", "vote-svm", "normalise-scores", "fuse", "train-fusion", "write-submission"],
    "Evaluation": ["eval-det", "eval-id", "compare-systems", "report", "tabulate"],
    "New recordings": ["verifier"],
    "Archives": ["show", "merge", "import-data", "export-data"],
    "Jobs": ["step", "run-local", "run-slurm"],
}
STAGES = [name for names in SECTIONS.values() for name in names]


class Stages(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return STAGES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in STAGES:
            return None
        command: click.Command = import_module(f"sv.cli.{cmd_name.replace('-', '_')}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in STAGES and not ctx.resilient_parsing:
            from difflib import get_close_matches

            close = get_close_matches(args[0].replace("_", "-"), STAGES, 2)
            ctx.fail(f"there is no stage '{args[0]}'." + (f" Did you mean {' or '.join(close)}?" if close else ""))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = [(name, self.get_command(ctx, name)) for name in names]
            with formatter.section(title):
                formatter.write_dl([(name.ljust(19), each.get_short_help_str(200)) for name, each in commands if each])


@click.group(cls=Stages, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(sv.__version__, message="sv %(version)s")
def group() -> None:
    """Speaker verification with GMMs and kernel methods.

    Try `sv run demo exp/demo`. Every stage has an example in `sv STAGE --help`.
    """


def announce(name: str) -> None:
    """Start every line of the log with the stage's name."""
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"sv {name.replace('%', '%%')}: %(message)s"))


class _Stopped(BaseException):
    """A signal asked this process to end. It passes through click, and unwinds so that temporary files go."""


def _stop(number: int, frame: Any) -> None:
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    raise _Stopped(number)


def _stop_again(lost: Any) -> None:
    """Python drops an exception that is raised inside a destructor, where h5py spends much of its time."""
    if isinstance(lost.exc_value, _Stopped):
        number = lost.exc_value.args[0]
        signal.signal(signal.SIGALRM, lambda _, frame: _stop(number, frame))
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(lost)


def run(arguments: list[str]) -> int:
    """Run a command line, and return 0 if it is done, 1 for bad data and 2 for bad usage."""
    try:
        return int(group.main(arguments, "sv", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except SettingError as error:
        log.error("%s", error)
        return 2
    except DataError as error:
        log.error("%s", error)
    except MemoryError:
        log.error("out of memory. Use a smaller model, fewer impostors or fewer --threads.")
    except OSError as error:
        log.error(
            "%s",
            f"{error.filename}: {error.strerror}. Check the path and its permissions." if error.filename else error,
        )
    return 1


def _keep_memory() -> None:
    """Have glibc reuse freed arrays. Left alone it returns each to the system, and faults the next one in afresh."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**26)


def main() -> NoReturn:
    _keep_memory()
    # Imports make many objects and few cycles, so frequent collections only slow a short stage.
    gc.set_threshold(50000)
    # Threads go over utterances and blocks, each with a BLAS of its own. This must precede NumPy.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[name] = "1"
    sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")  # type: ignore[union-attr]
    # A worker that leaves a compiled loop should not wait 5 ms for the interpreter.
    sys.setswitchinterval(2e-4)
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    announce(" ".join(sys.argv[1:2]))
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    sys.unraisablehook = _stop_again
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except _Stopped as stopped:
        from sv.jobs.processes import stop_descendants

        stop_descendants()
        status = 128 + stopped.args[0]
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            log.error("standard output: %s", error.strerror)
        status = 1
    with suppress(OSError):
        sys.stderr.flush()
    # Everything is on disk by now. A normal exit would wait for worker threads, and let HDF5 retry a failed write.
    os._exit(status)
