"""Threads over utterances or blocks. Results come back in order, so sums do not depend on the thread count."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_count = 0
_worker = threading.local()


def set_threads(count: int) -> None:
    """Use this many threads from now on; 0 means the CPUs that this process may use."""
    global _count
    _count = count


def thread_count() -> int:
    """Return the number of threads that work is spread over."""
    return _count or (len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1)


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def _one_blas_thread() -> AbstractContextManager[Any]:
    # The command line sets this before NumPy loads, which spares every stage the search for libraries.
    return nullcontext() if os.environ.get("OPENBLAS_NUM_THREADS") == "1" else _controller().limit(limits=1)


def ordered_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield function(item) in order, a few items ahead at most. Inside a worker it runs on that worker alone."""
    workers = thread_count()
    if workers == 1 or getattr(_worker, "active", False) or (isinstance(items, list) and len(items) < 2):
        yield from map(function, items)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(workers, initializer=setattr, initargs=(_worker, "active", True))
    pending: deque[Future[R]] = deque()
    try:
        with _one_blas_thread():
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def for_each(function: Callable[[T], object], items: Iterable[T]) -> None:
    """Call a function for its effect on every item, across the threads."""
    deque(ordered_map(function, items), maxlen=0)
