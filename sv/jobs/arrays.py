"""Job arrays in Kaldi's calling convention: `RUNNER [options] JOB=1:N log.JOB.log command...`."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from sv.errors import DataError, SettingError

# As in Kaldi, these words are the shell's, and every other word is passed on as it is.
OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>", "2>>", "2>&1")
MOST_JOBS = 100_000
LOG_TAIL = 8


class JobArray(NamedTuple):
    variable: str
    numbers: range
    log: str
    command: Sequence[str]

    @classmethod
    def parse(cls, words: Sequence[str]) -> "JobArray":
        """Read `[JOB=FIRST:LAST] LOG COMMAND...`. Without a range there is one job, and nothing is replaced."""
        ranged = bool(words) and re.match(r"[A-Za-z_]\w*=[^/]*:", words[0])
        found = re.fullmatch(r"([A-Za-z_]\w*)=([0-9]{1,9})(?::([0-9]{1,9}))?", words[0]) if words else None
        rest = words[1:] if found else words
        if len(rest) < 2 or (ranged and not found):
            raise SettingError("expected [JOB=1:N] LOG COMMAND..., with a whole number for N.")
        numbers = range(int(found[2]), int(found[3] or found[2]) + 1) if found else range(1, 2)
        if not 1 <= len(numbers) <= MOST_JOBS or numbers[0] < 1:
            raise SettingError(f"the range {words[0]} must start at 1 or later, and hold 1 to {MOST_JOBS} jobs.")
        if found and len(numbers) > 1 and found[1] not in rest[0]:
            raise SettingError(f"the log's name must hold {found[1]}, or all the jobs would share it.")
        return cls(found[1] if found else "", numbers, rest[0], rest[1:])

    def _pieces(self, word: str) -> list[str]:
        return word.split(self.variable) if self.variable else [word]

    def log_of(self, number: int) -> Path:
        return Path(str(number).join(self._pieces(self.log)))

    def script(self) -> str:
        """Return bash that runs the job whose number is $1, with its output added to its log."""

        def quoted(word: str) -> str:
            return '"$1"'.join(shlex.quote(piece) for piece in self._pieces(word))

        line = " ".join(word if word in OPERATORS else quoted(word) for word in self.command)
        return f"set -o pipefail\nexec </dev/null >>{quoted(self.log)} 2>&1\n{line}\n"

    def start_logs(self) -> None:
        """Empty the logs, so that an earlier run's is never quoted for a job that did not start."""
        for number in self.numbers:
            self.log_of(number).parent.mkdir(parents=True, exist_ok=True)
            self.log_of(number).write_bytes(b"")

    def finish(self, faults: Mapping[int, str]) -> None:
        """End the log of each failed job with its fault, and name those jobs."""
        for number, fault in faults.items():
            with self.log_of(number).open("a", encoding="utf-8") as file:
                file.write(f"# {fault}\n")
        if faults:
            raise failure({number: self.log_of(number) for number in sorted(faults)}, len(self.numbers))


def _tail(log: Path) -> str:
    if not log.is_file() or not log.stat().st_size:
        return "\n    (it left no log)"
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 2**13))
        return "".join(f"\n    {line}" for line in file.read().decode(errors="replace").splitlines()[-LOG_TAIL:])


def failure(logs: Mapping[int, Path], total: int, remedy: str = "") -> DataError:
    """Return the error that names the failed jobs, with the end of the first few logs."""
    numbers = ", ".join(map(str, list(logs)[:20])) + (", ..." if len(logs) > 20 else "")
    tails = "".join(f"\n  job {number}, {log}:{_tail(log)}" for number, log in list(logs.items())[:3])
    return DataError(f"{len(logs)} of {total} jobs failed ({numbers}).{remedy}{tails}")
