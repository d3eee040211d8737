"""Handing the shards of a stage to a job runner: ours, or a site's own in Kaldi's convention."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sv.errors import SettingError
from sv.files import write_text
from sv.jobs.arrays import failure
from sv.threads import thread_count

SV = [sys.executable, "-P", "-m", "sv"]


def _is_plain(path: str) -> bool:
    """Tell whether a runner will leave a path alone. Kaldi's replace JOB anywhere, and do not always quote."""
    return bool(re.fullmatch(r"[\w./+][\w./+-]*", path, re.ASCII)) and "JOB" not in path


def _absolute(word: str) -> str:
    """Return an option's word so that the file it names, if any, is found from another folder."""
    name, equals, value = word.partition("=") if word.startswith("--") else ("", "", word)
    return name + equals + os.path.abspath(value) if os.path.isfile(value) else word


class Runner(NamedTuple):
    """A runner's command, and how many jobs of how many threads a stage is split into."""

    program: Sequence[str]
    options: Sequence[str]
    jobs: int
    threads: int

    @classmethod
    def parse(cls, cmd: str, jobs: int, threads: int) -> "Runner":
        """Read --cmd. With 0 threads, local jobs share out the CPUs and a cluster's take one each."""
        try:
            name, *options = shlex.split(cmd) or ["local"]
        except ValueError:
            raise SettingError(f"--cmd has a quote that is not closed: {cmd}") from None
        if name in ("local", "slurm"):
            program = [*SV, f"run-{name}"]
        elif found := shutil.which(name):
            program = [os.path.abspath(found)]
        else:
            raise SettingError(f"--cmd names '{name}', which is not a program. Give local, slurm or a runner's path.")
        return cls(program, options, jobs, threads or (max(1, thread_count() // jobs) if name == "local" else 1))

    def _call(self, script: Path, count: int) -> str:
        """Run `bash SCRIPT JOB` as an array, and return what the runner said."""
        # A site's runner may read its configuration from the current folder, so that is left only as a last resort.
        stem = next(filter(_is_plain, (str(script), os.path.relpath(script))), None)
        folder, options = (None, self.options) if stem else (script.parent, [*map(_absolute, self.options)])
        stem = (stem or script.name).removesuffix(".sh")
        threads = ["--num-threads", str(self.threads)] if self.threads > 1 else []
        call = [*self.program, *options, *threads, f"JOB=1:{count}", f"{stem}.JOB.log", "bash", f"{stem}.sh", "JOB"]
        # Not subprocess.run, which on an interrupt would kill the runner before it could cancel its jobs.
        runner = subprocess.Popen(
            call, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        return runner.communicate()[0].decode(errors="replace").strip()

    def run(self, words: Sequence[str], folder: Path, suffix: str) -> list[Path]:
        """Run `sv WORDS --shard I/N FILE` for each shard that `folder` lacks, and return all the files."""
        files = [folder / f"{number}of{self.jobs}{suffix}" for number in range(1, self.jobs + 1)]
        pending = [number for number, file in enumerate(files, 1) if not file.exists()]
        if not pending:
            return files
        # The runner sees only a script, so it cannot misread a quote, a space or the word JOB in an argument.
        script = folder / f"run-{os.urandom(3).hex()}.sh"
        command = shlex.join([*SV, *words, "--threads", str(self.threads)])
        write_text(
            script,
            f"set -e\ncd {shlex.quote(os.getcwd())}\nshards=(0 {' '.join(map(str, pending))})\nshard=${{shards[$1]}}\n"
            f'exec {command} --shard "$shard/{self.jobs}" {shlex.quote(str(folder))}/"$shard"of{self.jobs}{suffix}\n',
        )
        said = self._call(script, len(pending))
        os.listdir(folder)  # a network file system may not show other hosts' files until the folder is read again
        logs = {
            number: script.with_suffix(f".{job}.log")
            for job, number in enumerate(pending, 1)
            if not files[number - 1].exists()
        }
        if logs:
            silent = not any(log.is_file() and log.stat().st_size for log in logs.values())
            cause = f" The runner said: {said[-500:] or 'nothing'}" if silent else ""
            raise failure(logs, self.jobs, f" Run again to repeat only those.{cause}")
        return files
