"""What every format's reader yields."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.errors import DataError


class Entry(NamedTuple):
    """A matrix or a vector under its id, with where it was found and, if known, the seconds between frames."""

    name: str
    values: np.ndarray
    place: str
    frame_shift: float | None = None


def id_of(path: Path, source: Path) -> str:
    """Return the id of a file that holds one entry: its name less the ending, with any folders below the source."""
    return path.stem if path == source else path.relative_to(source).with_suffix("").as_posix()


def require_file_names(names: Iterable[str], suffix: str) -> None:
    """Stop unless every id makes a path that stays inside its folder, and that `id_of` reads back."""
    for name in names:
        parts = name.split("/")
        if any(not part or part.startswith(".") for part in parts) or len((parts[-1] + suffix).encode()) > 255:
            raise DataError(f"the id '{name}' cannot be a file's name. Export to a Kaldi archive instead.")
