"""Waiting for other processes."""

import subprocess
import time


def until(condition, seconds=120, pause=0.01):
    """Return the condition's value once it is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return value


def ended(process):
    """Tell whether a process has gone, or only waits for its status to be collected."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True, text=True).stdout
    return state.strip()[:1] in ("", "Z")
