"""The log, and progress: a bar on a terminal, plain lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
log = logging.getLogger("sv")
log.addHandler(logging.NullHandler())

BAR_DELAY = 0.5
LINE_INTERVAL = 10.0


def progress(items: Iterable[T], total: int, unit: str) -> Iterator[T]:
    """Yield the items, and report how far along they are once that takes a noticeable time."""
    terminal = log.isEnabledFor(logging.INFO) and sys.stderr.isatty()
    start = last = time.monotonic()
    bar = None
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if bar is not None:
                bar.update()
            elif terminal and now - start > BAR_DELAY:
                from tqdm import tqdm

                bar = tqdm(total=total, initial=done, desc=unit, unit="", leave=False, dynamic_ncols=True)
            elif now - last > LINE_INTERVAL:
                log.info("%d of %d %s in %.0f s", done, total, unit, now - start)
                last = now
    finally:
        if bar is not None:
            bar.close()
