"""NumPy's .npy and .npz files. Nothing is ever unpickled."""

import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as layout

from sv.errors import DataError
from sv.interchange.entries import Entry
from sv.interchange.streams import Malformed, array, naming

SUFFIXES = (".npy", ".npz")
# What zipfile raises for damage, encryption and unknown methods.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError, OverflowError)


def read_array(file: IO[bytes], kinds: str = "fiu") -> np.ndarray:
    """Read an array as np.load would, but without first allocating what its header declares."""
    try:
        with warnings.catch_warnings(action="ignore"):
            first = layout.read_magic(file) == (1, 0)
            shape, fortran, kind = (layout.read_array_header_1_0 if first else layout.read_array_header_2_0)(file)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError, RecursionError, MemoryError):
        raise Malformed("it is not a NumPy array") from None
    if kind.hasobject:
        raise Malformed("it holds pickled objects, which could run code when loaded. Save plain arrays")
    if kind.kind not in kinds or not kind.itemsize or len(shape) > 3:
        raise Malformed(f"it holds {kind} in the shape {shape}, which cannot be used here")
    return array(file, kind, *map(int, shape[::-1])).T if fortran else array(file, kind, *map(int, shape))


def rows_of(matrix: np.ndarray, ids: Sequence[str], place: str) -> Iterator[Entry]:
    """Yield each row of a matrix under its id."""
    if matrix.ndim < 2 or len(matrix) != len(ids):
        raise DataError(f"{place} has the shape {matrix.shape}, but there are {len(ids)} ids. Give an id for each row.")
    return (Entry(name, row, place) for name, row in zip(ids, matrix, strict=True))


def read_npy(path: Path) -> np.ndarray:
    with naming(path), path.open("rb") as file:
        return read_array(file)


def read_npz(path: Path) -> Iterator[Entry]:
    """Yield each array under its name or, from the two arrays `ids` and `vectors`, each row."""
    with naming(path), path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = [(each.filename.removesuffix(".npy"), each) for each in archive.infolist()]
                if "ids" in dict(members) and "vectors" in dict(members):
                    ids = read_array(archive.open(dict(members)["ids"]), "USiu").ravel()
                    names = [each.decode() if isinstance(each, bytes) else str(each) for each in ids.tolist()]
                    yield from rows_of(read_array(archive.open(dict(members)["vectors"])), names, str(path))
                    return
                for name, member in members:
                    with naming(f"{path}, array '{name}'"), archive.open(member) as own:
                        yield Entry(name, read_array(own), str(path))
        except _ZIP_ERRORS as error:
            raise Malformed(f"it is not a sound .npz file ({str(error)[:100]})") from None


def write_npz(entries: Iterable[tuple[str, np.ndarray]], file: IO[bytes]) -> None:
    """Write arrays one at a time, where np.savez would need them all at once."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, values in entries:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
