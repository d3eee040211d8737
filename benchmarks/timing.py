"""Timing whole processes, and calls inside this one."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import click

from sv.threads import thread_count

SV = [sys.executable, "-P", "-m", "sv"]
ONE_BLAS_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# A short run is repeated until this many seconds have gone by, and the quickest counts.
PATIENCE = 1.0


class Usage(NamedTuple):
    """Seconds of CPU time (user and system, children included) and on the clock."""

    cpu: float
    wall: float

    def times(self, factor: float) -> "Usage":
        return Usage(self.cpu * factor, self.wall * factor)


def run(*words: object) -> tuple[Usage, str]:
    """Run a command to its end, and return what it used and what it printed."""
    command = [str(word) for word in words]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | ONE_BLAS_THREAD)
        _, process.returncode, used = os.wait4(process.pid, 0)
        usage = Usage(used.ru_utime + used.ru_stime, time.perf_counter() - start)
        out.seek(0)
        err.seek(0)
        if process.returncode:
            raise click.ClickException(f"{' '.join(command)} failed:\n{err.read()[-2000:]}")
        return usage, out.read()


def warm(words: Iterable[object]) -> None:
    """Read the files among some words, so that whoever runs first does not wait for the disk."""
    for name in (str(word).removeprefix("ark:") for word in words):
        if os.path.isfile(name):
            with open(name, "rb") as file:
                while file.read(2**20):
                    pass


def _quickest(attempt: Callable[[], Usage]) -> Usage:
    found = [attempt()]
    while sum(each.wall for each in found) < PATIENCE:
        found.append(attempt())
    return Usage(min(each.cpu for each in found), min(each.wall for each in found))


def process(*words: object) -> Usage:
    """Time a command."""
    warm(words)
    return _quickest(lambda: run(*words)[0])


def stage(*words: object) -> tuple[Usage, Usage]:
    """Time a stage of sv, whose last word is its output, on one thread and on all."""

    def attempt(threads: int) -> Usage:
        # Freeing the last run's file is not part of the work.
        Path(str(words[-1])).unlink(missing_ok=True)
        return run(*SV, *words, "--threads", threads)[0]

    warm(words[:-1])
    return _quickest(lambda: attempt(1)), _quickest(lambda: attempt(thread_count()))


def peer(name: str, *words: object) -> Usage:
    """Time one of the scripts in peers/."""
    return process(sys.executable, "-P", Path(__file__).parent / "peers" / f"{name}.py", *words)


def call(function: Callable[[], object]) -> Usage:
    """Time a call in this process."""

    def attempt() -> Usage:
        cpu, wall = time.process_time(), time.perf_counter()
        function()
        return Usage(time.process_time() - cpu, time.perf_counter() - wall)

    return _quickest(attempt)
