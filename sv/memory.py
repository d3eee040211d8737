"""Refusing, before it starts, a job that cannot fit in memory."""

import os
import resource
from functools import cache
from pathlib import Path

from sv.errors import DataError


@cache
def limit() -> int:
    """Return the bytes that this process may use: the least of the machine's, its cgroup's and its own limit."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), resource.getrlimit(resource.RLIMIT_AS)[0]]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            for folder in [Path(group), *Path(group).parents]:
                file = Path(f"/sys/fs/cgroup/{controllers}/{folder}/{name}")
                if os.access(file, os.R_OK) and (text := file.read_text().strip()).isdigit():
                    limits.append(int(text))
    return min(each for each in limits if each > 0)


def require(size: float, job: str, remedy: str) -> None:
    """Stop with the estimate and the remedy if `size` bytes are more than this process may have."""
    if size > 2**26 and size > limit():
        raise DataError(
            f"{job} needs about {size / 2**30:,.1f} GB of memory, and {limit() / 2**30:,.1f} GB is available. {remedy}"
        )
