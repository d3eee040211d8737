"""Short, stable names for values and files."""

import hashlib
import json
from pathlib import Path
from typing import Any

from sv.records import Record

PIECES, PIECE = 64, 2**16


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return [value.tag, value.as_dict()]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if hasattr(value, "tobytes"):
        return [value.shape, value.tobytes()]
    return str(value)


def digest(*values: Any) -> str:
    """Return 16 hexadecimal digits that stand for JSON values, bytes, arrays and records."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_plain).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    """Return a digest of a file's whole content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def sample_digest(path: Path) -> str:
    """Return a digest of a file's size and of 4 MB spread over it: quick at any size, and kept by a copy."""
    size = path.stat().st_size
    pieces = []
    with path.open("rb") as file:
        for start in range(0, size, max(PIECE, size // PIECES)):
            file.seek(start)
            pieces.append(file.read(PIECE))
    return digest(size, pieces)
