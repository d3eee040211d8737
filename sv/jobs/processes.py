"""Stopping the processes that this one started."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

GRACE = 3.0


def _descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, parent = file.read_bytes().rpartition(b")")[2].split()[:2]
            if state != b"Z":
                children.setdefault(int(parent), []).append(int(file.parent.name))
    found = [os.getpid()]
    for process in found:
        found += children.get(process, [])
    return found[1:]


def _alive(process: int) -> bool:
    try:
        return Path(f"/proc/{process}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    except OSError:
        return False


def stop_descendants() -> None:
    """Ask every descendant to end, and give them a moment to clear up.

    They stay in the terminal's process group, so that job control reaches them. This covers a signal that is sent
    to one process alone.
    """
    processes = _descendants()
    for process in processes:
        with suppress(OSError):
            os.kill(process, signal.SIGTERM)
    deadline = time.monotonic() + GRACE
    while any(map(_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)
