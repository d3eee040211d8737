"""Opening archives: their kind, version and provenance, and the shards that read as one."""

import json
import math
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sv import memory
from sv.digests import sample_digest
from sv.errors import DataError
from sv.files import NO_ROOM
from sv.jobs.shards import WHOLE, Shard

FORMAT_VERSION = 1
# No HDF5 filter shrinks real data further than this, so a dataset that claims more is not there.
GREATEST_COMPRESSION = 2000
LARGEST_SINGLE = 3e38


def system_error(error: Exception) -> int:
    """Return the operating system's number for an error that HDF5 reported, or 0 if it gave none."""
    found = re.search(r"errno = (\d+)", str(error))
    return int(found[1]) if found else 0


@contextmanager
def reading(path: object) -> Iterator[None]:
    """Report what goes wrong while reading an archive as damage to that file."""
    try:
        yield
    except (OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError, OverflowError) as error:
        if (number := system_error(error)) in NO_ROOM:  # from a copy, which reads and writes
            raise OSError(number, os.strerror(number)) from None
        if "locking flag" in str(error):  # HDF5 shares an open file within a process, and only on equal terms
            raise DataError(f"{path} is open in this program. Close it, or open it with locking=False.") from None
        cause = " ".join(str(error).split())[:160]
        raise DataError(f"{path} is damaged, or is not an archive of sv ({cause}). Make it again.") from None


def file_name(node: Any) -> str:
    # node.file.filename builds a File each time, which takes longer than reading a small dataset.
    return os.fsdecode(h5py.h5f.get_name(node.id))


def damaged(node: Any, cause: str) -> DataError:
    """Return the error for an archive whose content breaks its layout."""
    return DataError(f"{file_name(node)}: {cause}. Correct the archive, or make it again.")


def attribute(node: Any, name: str, default: Any = None) -> Any:
    """Return an attribute as a plain Python value: a finite number if the default is a number."""
    with reading(file_name(node)):
        value = node.attrs.get(name, default)
        value = value.item() if isinstance(value, np.generic | np.ndarray) else value
        value = value.decode() if isinstance(value, bytes) else value
    wrong = isinstance(default, int | float) and not (isinstance(value, int | float) and math.isfinite(value))
    if wrong or not isinstance(value, str | int | float | None):
        raise damaged(node, f"the attribute '{name}' has the wrong type or value")
    return value


def dataset(group: Any, name: str, dimensions: int | None = None, kinds: str = "fiub") -> Any:
    """Return a dataset, after checking its rank, its type and that the file can really hold it."""
    node = group.get(name)
    if not isinstance(node, h5py.Dataset) or node.shape is None:
        raise damaged(group, f"the dataset '{name}' is missing")
    if node.dtype.kind not in kinds or dimensions not in (None, node.ndim):
        raise damaged(group, f"the dataset '{name}' has the wrong type or shape ({node.dtype}, {node.shape})")
    if node.external or node.is_virtual or node.id.fileno != group.id.fileno:
        raise damaged(group, f"the dataset '{name}' points into another file")
    size = max(math.prod(node.shape) * node.dtype.itemsize, *node.shape, 0)
    if size > 2**24 and size > GREATEST_COMPRESSION * node.file.id.get_filesize():
        raise damaged(group, f"the dataset '{name}' declares the shape {node.shape}, far more than the file holds")
    return node


def is_bounded(values: np.ndarray, bound: float) -> bool:
    """Tell whether no value is NaN, or as large as the bound."""
    return values.dtype.kind != "f" or not values.size or -bound < float(values.min()) <= float(values.max()) < bound


def read_array(group: Any, name: str, dimensions: int | None = None, kinds: str = "fiub") -> np.ndarray:
    """Read a whole numeric dataset, which must be finite."""
    with reading(file_name(group)):
        node = dataset(group, name, dimensions, kinds)
        memory.require(node.nbytes, f"{file_name(group)}: '{name}'", "Check the archive.")
        values = np.asarray(node[()], node.dtype.newbyteorder("="))
    if not is_bounded(values, LARGEST_SINGLE):
        raise damaged(group, f"the dataset '{name}' holds NaN, infinity or absurdly large values")
    return values


def read_strings(group: Any, name: str) -> list[str]:
    """Read a dataset of ids."""
    with reading(file_name(group)):
        if isinstance(group.get(name), h5py.Dataset) and group[name].shape == (0,):
            return []
        node = dataset(group, name, 1, "OS")
        memory.require(node.nbytes + 80 * len(node), f"{file_name(group)}: '{name}'", "Check the archive.")
        return [each.decode() for each in node[()].tolist()]


def read_offsets(group: Any, name: str, rows: int, total: int) -> np.ndarray:
    """Read where each row's run starts. Nothing downstream has to trust the file's word for it."""
    offsets = read_array(group, name, 1, "iu").astype(np.int64)
    if len(offsets) != rows + 1 or offsets[0] != 0 or offsets[-1] != total or (offsets[1:] < offsets[:-1]).any():
        raise damaged(group, f"'{name}' must be {rows + 1} values that rise from 0 to {total}")
    return offsets


def fixed(text: str | Sequence[str]) -> np.ndarray:
    """Return text as UTF-8 of fixed width. HDF5 keeps other strings in a heap, and hangs if that is damaged."""
    encoded = np.array(text.encode() if isinstance(text, str) else [each.encode() for each in text], "S")
    return encoded.view(h5py.string_dtype("utf-8", encoded.itemsize))


def write_strings(group: Any, name: str, strings: Sequence[str]) -> None:
    group[name] = fixed(strings)


@dataclass(frozen=True, eq=False)
class Archive:
    """One archive: a single file, or the shards of one run in order."""

    kind: str
    files: list[Any]
    shard: Shard
    level: str | None
    provenance: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.files[0].filename)

    @property
    def frontend(self) -> str | None:
        """A digest of how the frames behind it were made, if known."""
        return self.provenance.get("frontend")

    def fingerprint(self) -> str:
        """Return what identifies the run that made it, and is the same for all its shards."""
        return str(self.provenance.get("fingerprint") or sample_digest(Path(self.name)))


def is_hdf5(path: Path) -> bool:
    return path.is_file() and h5py.is_hdf5(path)


def open_file(path: Path) -> Archive:
    """Open one file of an archive."""
    if not is_hdf5(path):
        cause = "is not an HDF5 archive" if path.exists() else "does not exist"
        raise DataError(f"{path} {cause}. Check the path, and the order of the arguments in --help.")
    with reading(path):
        # Archives never change once named, so they need no locks, which some file systems lack.
        file = h5py.File(path, "r", locking=False)
        kind, version = attribute(file, "kind"), attribute(file, "format_version")
        if not isinstance(kind, str) or version is None:
            raise damaged(file, "it lacks the root attribute 'kind' or 'format_version'")
        if float(version) != FORMAT_VERSION:
            remedy = "Install a newer sv" if float(version) > FORMAT_VERSION else "Correct the attribute"
            raise DataError(f"{path} has format version {version}, and this sv reads {FORMAT_VERSION}. {remedy}.")
        for name in file:
            if isinstance(file.get(name, getlink=True), h5py.SoftLink):
                file.get(name)  # a link that loops fails here, and not wherever it is first used
        provenance, level = dict(json.loads(attribute(file, "provenance", "{}"))), attribute(file, "level")
        if not all(isinstance(provenance.get(key, ""), str) for key in ("fingerprint", "frontend", "space")):
            raise damaged(file, "the fingerprint, front end and space in its provenance must be text")
        if level not in (None, "model", "utterance"):
            raise damaged(file, f"its level is '{level}', and must be 'model' or 'utterance'")
        return Archive(kind, [file], Shard.parse(attribute(file, "shard", "1/1")), level, provenance)


def _join(parts: list[Archive]) -> Archive:
    first = parts[0]
    counts = Counter(part.shard.number for part in parts)
    # Without provenance, the shards of several runs cannot be told apart, and read as one.
    copies = 1 if first.provenance else max(counts.values())
    for number in range(1, first.shard.total + 1):
        if counts[number] != copies:
            fault = "is given twice" if counts[number] > copies else "is missing"
            raise DataError(
                f"{first.name}: shard {number}/{first.shard.total} of this archive {fault}. "
                "Give each shard once, all made with the same options and inputs."
            )
    files = [part.files[0] for part in sorted(parts, key=lambda part: part.shard)]
    return Archive(first.kind, files, WHOLE, first.level, first.provenance)


class Archives:
    """The inputs of a stage, in argument order, to be picked out by kind."""

    def __init__(self, paths: Sequence[Path], *kinds: str) -> None:
        runs: dict[object, list[Archive]] = {}
        for index, path in enumerate(paths):
            part = open_file(path)
            if kinds and part.kind not in kinds:
                raise wrong_kind(part, kinds)
            run = (part.kind, part.level, part.shard.total, str(part.provenance.get("fingerprint")))
            runs.setdefault(index if part.shard == WHOLE else run, []).append(part)
        self.all = [_join(parts) for parts in runs.values()]
        self.frontend = same_frontend(self.all)

    def of(self, kind: str) -> list[Archive]:
        return [archive for archive in self.all if archive.kind == kind]

    def some(self, kind: str) -> list[Archive]:
        """Return the archives of a kind, of which there must be at least one."""
        if not (found := self.of(kind)):
            names = ", ".join(archive.name for archive in self.all[:3])
            raise DataError(f"none of the inputs ({names}) is an archive of kind '{kind}'. Add one; see --help.")
        return found

    def one(self, kind: str) -> Archive:
        """Return the only archive of a kind."""
        first, *others = self.some(kind)
        if others:
            raise DataError(f"{first.name} and {others[0].name} are both of kind '{kind}'. Give only one.")
        return first


def wrong_kind(archive: Archive, kinds: Sequence[str]) -> DataError:
    wanted = " or ".join(f"'{kind}'" for kind in kinds)
    return DataError(f"{archive.name} is an archive of kind '{archive.kind}', where {wanted} is needed. See --help.")


def open_kind(path: Path, *kinds: str) -> Archive:
    """Open one file, which may be a single shard, and check its kind."""
    archive = open_file(path)
    if archive.kind not in kinds:
        raise wrong_kind(archive, kinds)
    return archive


def same_frontend(archives: Sequence[Archive]) -> str | None:
    """Return the front end that the archives share, where they record one. Kernels and SVMs record none."""
    known = [archive for archive in archives if archive.frontend]
    for archive in known:
        if archive.frontend != known[0].frontend:
            raise DataError(
                f"{known[0].name} and {archive.name} come from different front ends. "
                "Extract, normalise and transform all features alike; 'sv show' tells how each was made."
            )
    return known[0].frontend if known else None
