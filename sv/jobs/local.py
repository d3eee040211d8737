"""Running a job array on this machine."""

import subprocess
import time
from collections import deque

from sv.jobs.arrays import JobArray
from sv.threads import thread_count

POLL = 0.01


def run_local(array: JobArray, threads: int, most: int) -> None:
    """Run `most` jobs at a time or, for 0, as many as the CPUs allow when each uses `threads`."""
    most = most or max(1, thread_count() // threads)
    array.start_logs()
    waiting, script = deque(array.numbers), array.script()
    running: dict[int, subprocess.Popen[bytes]] = {}
    faults = {}
    # One thread starts every job, so that none can start after an interrupt.
    while waiting or running:
        while waiting and len(running) < most:
            number = waiting.popleft()
            running[number] = subprocess.Popen(["bash", "-c", script, "job", str(number)])
        time.sleep(POLL)
        for number in [number for number, job in running.items() if job.poll() is not None]:
            if status := running.pop(number).returncode:
                faults[number] = f"ended with status {status}" if status > 0 else f"was killed by signal {-status}"
    array.finish(faults)
