"""Running a job array on Slurm, through `sbatch --array --wait`."""

import getpass
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sv.errors import DataError, SettingError
from sv.jobs.arrays import JobArray
from sv.records import Settings, flag, setting


class Slurm(Settings):
    num_threads: int = setting(1, "CPUs for each job.", least=1)
    mem: str | None = setting(None, "Memory for each job, such as 4G.")
    time: str | None = setting(None, "Time limit for each job, such as 2:00:00.")
    partition: str | None = setting(None, "Partition to submit to.")
    account: str | None = setting(None, "Account to charge.")
    qos: str | None = setting(None, "Quality of service.")
    max_jobs_run: int = setting(0, "Jobs at a time; 0 for no limit.", least=0)
    max_array_size: int = setting(1000, "Most jobs in one array. More are submitted as several, in turn.", least=1)

    def sbatch_options(self, jobs: int) -> list[str]:
        limit = f"%{self.max_jobs_run}" if self.max_jobs_run else ""
        same = {name: getattr(self, name) for name in ("mem", "time", "partition", "account", "qos")}
        chosen = [f"{flag(name)}={value}" for name, value in same.items() if value]
        return [*chosen, f"--cpus-per-task={self.num_threads}", f"--array=1-{jobs}{limit}"]


def _batch_script(array: JobArray, first: int) -> str:
    """Return what each task runs. It leaves its status in a file, because a site may have no accounting to ask."""
    return f"""#!/usr/bin/env bash
number=$((SLURM_ARRAY_TASK_ID + {first - 1}))
(cd {shlex.quote(os.getcwd())} && exec bash -c {shlex.quote(array.script())} job "$number")
status=$?
echo "$status" >"$SLURM_ARRAY_TASK_ID.status"
exit "$status"
"""


def _submit(options: Sequence[str], script: str, folder: Path) -> str:
    """Wait for an array whose tasks start in `folder`, and return what sbatch complained of."""
    name = folder.name.lstrip(".")
    # In an output's path Slurm expands what follows %, unless the path holds a backslash. Then the tasks share a file.
    escaped = str(folder).replace("\\", "\\\\") if "\\" in str(folder) else str(folder).replace("%", "%%")
    outputs = [f"--output={escaped}/%a.out", f"--error={escaped}/%a.out", "--open-mode=append"]
    call = ["sbatch", *options, *outputs, "--wait", "--parsable", f"--job-name={name}"]
    pipe = subprocess.PIPE
    sbatch = subprocess.Popen(call, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe, errors="replace")
    try:
        job, complaint = sbatch.communicate(script)
    except BaseException:
        sbatch.kill()
        raise
    finally:
        # The jobs outlive sbatch, whether it was interrupted or lost touch with the controller.
        if sbatch.wait():
            subprocess.run(["scancel", f"--user={getpass.getuser()}", f"--name={name}"], capture_output=True)
    if sbatch.returncode > 0 and not job.strip():
        raise DataError(f"Slurm refused the jobs. Check the options and slurm.conf. {' '.join(complaint.split())}")
    return complaint


def _text(path: Path) -> str:
    return path.read_text(errors="replace").strip() if path.is_file() else ""


def run_slurm(array: JobArray, settings: Slurm, extra: Sequence[str] = ()) -> None:
    """Run the jobs on a cluster that shares this file system. `extra` holds further options for sbatch."""
    if not shutil.which("sbatch"):
        raise SettingError("sbatch is not on the PATH. Run this on a node that can submit to Slurm, or use run-local.")
    array.start_logs()
    faults = {}
    for start in range(0, len(array.numbers), settings.max_array_size):
        numbers = array.numbers[start : start + settings.max_array_size]
        place = array.log_of(numbers[0]).parent.resolve()
        with tempfile.TemporaryDirectory(prefix=".sv-", dir=place, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            options = ["--nodes=1", "--ntasks=1", "--export=ALL", *extra, *settings.sbatch_options(len(numbers))]
            complaint = _submit(options, _batch_script(array, numbers[0]), folder)
            os.listdir(folder)  # a network file system may not show other hosts' files until the folder is read again
            for task, number in enumerate(numbers, 1):
                if (status := _text(folder / f"{task}.status")) != "0":
                    fault = f"ended with status {status}" if status else "was cancelled, or stopped by Slurm"
                    said = _text(folder / f"{task}.out") or _text(folder / "%a.out")
                    faults[number] = " ".join(f"{fault}. {said} {complaint}".split())
    array.finish(faults)
