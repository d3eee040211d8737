"""Arrays that are needed again but would not all fit in memory."""

import os
import tempfile
import threading
import weakref
from collections.abc import Hashable, Sequence

import numpy as np

from sv.errors import DataError


class Spill:
    """Tuples of arrays under keys, in a nameless temporary file. It is safe across threads."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[Hashable, list[tuple[int, tuple[int, ...], np.dtype]]] = {}
        self._end = 0
        self._lock = threading.Lock()

    def put(self, key: Hashable, arrays: Sequence[np.ndarray]) -> None:
        places = []
        for array in arrays:
            with self._lock:
                start, self._end = self._end, self._end + array.nbytes
            try:
                written = os.pwrite(self._file.fileno(), np.ascontiguousarray(array).data, start)
            except OSError:
                written = -1
            if written != array.nbytes:
                raise DataError(f"{tempfile.gettempdir()} has no room for working data. Set TMPDIR to a larger folder.")
            places.append((start, array.shape, array.dtype))
        self._places[key] = places

    def get(self, key: Hashable) -> list[np.ndarray]:
        arrays = [np.empty(shape, kind) for _, shape, kind in self._places[key]]
        for array, (start, _, _) in zip(arrays, self._places[key], strict=True):
            os.preadv(self._file.fileno(), [array.data], start)
        return arrays

    def __contains__(self, key: Hashable) -> bool:
        return key in self._places
