"""Job arrays in Kaldi's calling convention: `RUNNER [options] JOB=1:N log.JOB.log command...`."""

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sv.errors import DataError, SettingError
from sv.files import write_text
from sv.threads import thread_count

# As in Kaldi, these words are the shell's, and every other word is passed on as it is.
OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>", "2>>", "2>&1")
LOG_TAIL = 8


class JobArray(NamedTuple):
    variable: str
    numbers: range
    log: str
    command: Sequence[str]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "JobArray":
        """Read `[JOB=FIRST:LAST] LOG COMMAND...`. Without a range there is one job, and nothing is replaced."""
        found = re.fullmatch(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?", words[0]) if words else None
        rest = words[1:] if found else words
        if len(rest) < 2:
            raise SettingError("expected [JOB=1:N] LOG COMMAND...")
        numbers = range(int(found[2]), int(found[3] or found[2]) + 1) if found else range(1, 2)
        if not numbers or numbers[0] < 1:
            raise SettingError(f"the range {words[0]} must start at 1 or later, and not end before it starts.")
        if found and len(numbers) > 1 and found[1] not in rest[0]:
            raise SettingError(f"the log's name must hold {found[1]}, or all the jobs would share it.")
        return cls(found[1] if found else "", numbers, rest[0], rest[1:])

    def _fill(self, word: str, number: int) -> str:
        return word.replace(self.variable, str(number)) if self.variable else word

    def log_of(self, number: int) -> Path:
        return Path(self._fill(self.log, number))

    def line(self, number: int) -> str:
        """Return one job's command as a line of bash."""
        return " ".join(word if word in OPERATORS else shlex.quote(self._fill(word, number)) for word in self.command)


def log_tail(log: Path) -> str:
    """Return the last lines of a log, indented."""
    lines = log.read_text(errors="replace").splitlines()[-LOG_TAIL:] if log.is_file() else ["(it left no log)"]
    return "".join(f"\n    {line}" for line in lines)


def failure(array: JobArray, failed: Sequence[int]) -> DataError:
    """Return the error that names the failed jobs, with the end of the first few logs."""
    logs = "".join(
        f"\n  job {number}, {array.log_of(number)}:{log_tail(array.log_of(number))}" for number in failed[:3]
    )
    return DataError(f"{len(failed)} of {len(array.numbers)} jobs failed ({', '.join(map(str, failed[:20]))}).{logs}")


def run_local(array: JobArray, threads: int, most: int) -> None:
    """Run the jobs here, as many at a time as the CPUs allow."""
    from concurrent.futures import ThreadPoolExecutor

    def run(number: int) -> int:
        log = array.log_of(number)
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w") as file:
            shell = ["bash", "-o", "pipefail", "-c", array.line(number)]
            status = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=file, stderr=subprocess.STDOUT).returncode
            if status:
                file.write(f"# ended with status {status}\n")
        return status

    pool = ThreadPoolExecutor(most or max(1, thread_count() // threads))
    try:
        statuses = list(pool.map(run, array.numbers))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failed := [number for number, status in zip(array.numbers, statuses, strict=True) if status]:
        raise failure(array, failed)


def run_shards(
    runner: Sequence[str], command: Sequence[str], folder: Path, total: int, suffix: str, threads: int
) -> list[Path]:
    """Run `command --shard I/N FILE` for each shard that `folder` lacks, and return all the files."""
    files = [folder / f"{number}of{total}{suffix}" for number in range(1, total + 1)]
    pending = [number for number, file in enumerate(files, 1) if not file.exists()]
    if not pending:
        return files
    folder.mkdir(parents=True, exist_ok=True)
    # The runner sees only a script, so it cannot misread a quote, a space or the word JOB in an argument.
    name = f"run-{os.urandom(3).hex()}"
    script = [
        "set -e",
        f"cd {shlex.quote(os.getcwd())}",
        f"shards=(0 {' '.join(map(str, pending))})",
        "shard=${shards[$1]}",
        f'exec {shlex.join(command)} --shard "$shard/{total}" {shlex.quote(str(folder))}/"$shard"of{total}{suffix}',
    ]
    write_text(folder / f"{name}.sh", "\n".join(script) + "\n")
    # A site's runner may read its configuration from the current folder, so that is left only for an unsafe path.
    safe = re.fullmatch(r"[\w./+-]+", str(folder), re.ASCII) and "JOB" not in str(folder)
    place = f"{folder}/{name}" if safe else name
    if not (program := shutil.which(runner[0])):
        raise SettingError(f"--cmd names '{runner[0]}', which is not a program on the PATH.")
    options = [each if safe or not os.path.isfile(each) else os.path.abspath(each) for each in runner[1:]]
    options += ["--num-threads", str(threads)] if threads > 1 else []
    call = [
        os.path.abspath(program),
        *options,
        f"JOB=1:{len(pending)}",
        f"{place}.JOB.log",
        "bash",
        f"{place}.sh",
        "JOB",
    ]
    done = subprocess.run(call, cwd=None if safe else folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    os.listdir(folder)  # a network file system may not show other hosts' files until the folder is read again
    failed = [(job, number) for job, number in enumerate(pending, 1) if not files[number - 1].exists()]
    if failed:
        logs = [(number, folder / f"{name}.{job}.log") for job, number in failed]
        detail = "".join(f"\n  job {number}/{total}, {log}:{log_tail(log)}" for number, log in logs[:3])
        if not any(log.exists() for _, log in logs):
            detail += f"\n  the runner said: {(done.stdout + done.stderr).strip()[-500:]}"
        numbers = ", ".join(str(number) for number, _ in logs[:20])
        raise DataError(f"{len(failed)} of {total} jobs failed ({numbers}). Run again to repeat only those.{detail}")
    return files
