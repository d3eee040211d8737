"""Archives with one row per id. A ragged field holds a run of entries per row, which `offsets` delimits."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from sv import memory
from sv.archive.files import Archive, damaged, dataset, is_bounded, read_offsets, read_strings, reading, write_strings
from sv.arrays import offsets_of
from sv.errors import DataError

T = TypeVar("T")
# For each kind: the ragged fields and the plain ones, with their ranks. The first field is required.
LAYOUTS: dict[str, tuple[dict[str, int], dict[str, int]]] = {
    "features": ({"frames": 2, "frame_index": 1}, {"durations": 1}),
    "adapted-gmms": ({}, {"means": 3, "weights": 2, "variances": 3}),
    "vectors": ({}, {"vectors": 2}),
    "frame-svms": ({"frames": 2, "coefficients": 2}, {"background_coefficients": 3, "bias": 2, "usable": 2}),
    "svms": (
        {"coefficients": 1, "training_scores": 1},
        {"bias": 1, "positives": 1, "examples": 1, "kernel_weights": 2, "kernel_checks": 2},
    ),
}
# Squares and their sums must stay inside float32.
LARGEST_VALUE = 1e15
CHUNK_BYTES = 2**18


class _Column:
    """A dataset that grows by whole chunks, which bypass HDF5's selections and cache."""

    def __init__(self, file: Any, key: str, like: np.ndarray) -> None:
        self.file, self.key = file, key
        self.node: Any = None
        self.chunk = np.empty(
            (max(1, CHUNK_BYTES // max(1, like.itemsize * math.prod(like.shape[1:]))), *like.shape[1:]), like.dtype
        )
        self.written = self.held = 0

    def add(self, rows: np.ndarray) -> None:
        assert rows.shape[1:] == self.chunk.shape[1:] and np.can_cast(rows.dtype, self.chunk.dtype, "same_kind")
        while len(rows):
            count = min(len(rows), len(self.chunk) - self.held)
            self.chunk[self.held : self.held + count], rows = rows[:count], rows[count:]
            self.held += count
            if self.held == len(self.chunk):
                self._write()

    def _write(self) -> None:
        shape = self.chunk.shape[1:]
        if self.node is None:
            layout = {"maxshape": (None, *shape), "chunks": self.chunk.shape, "fill_time": "never"}
            self.node = self.file.create_dataset(self.key, (0, *shape), self.chunk.dtype, **layout).id
        self.node.set_extent((self.written + self.held, *shape))
        self.node.write_direct_chunk((self.written, *(0 for _ in shape)), self.chunk)
        self.written, self.held = self.written + self.held, 0

    def finish(self) -> None:
        if self.node is None:
            self.file[self.key] = self.chunk[: self.held]
        elif self.held:
            self.chunk[self.held :] = 0
            self._write()


class TableWriter:
    """Appends rows to a new archive. A field keeps the type and the shape of its first row."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.ragged = LAYOUTS[file.attrs["kind"]][0]
        self.ids: list[str] = []
        self.lengths: list[int] = []
        self.skipped: dict[str, str] = {}
        self._columns: dict[str, _Column] = {}

    def append(self, name: str, **fields: Any) -> None:
        self.ids.append(name)
        for key, value in fields.items():
            if value is not None:
                rows = np.asarray(value) if key in self.ragged else np.asarray(value)[None]
                if key not in self._columns:
                    self._columns[key] = _Column(self.file, key, rows)
                self._columns[key].add(rows)
        if self.ragged:
            self.lengths.append(len(fields[next(iter(self.ragged))]))

    def finish(self) -> None:
        for column in self._columns.values():
            column.finish()
        ragged, plain = LAYOUTS[self.file.attrs["kind"]]
        required, rank = next(iter((ragged | plain).items()))
        if not self.ids:
            self.file[required] = np.zeros((0,) * rank, np.float32)
        write_strings(self.file, "ids", self.ids)
        if ragged:
            self.file["offsets"] = offsets_of(self.lengths)
        if self.skipped:
            write_strings(self.file, "skipped/ids", list(self.skipped))
            write_strings(self.file, "skipped/reasons", list(self.skipped.values()))


class Part:
    """One file of a table, with its layout checked."""

    def __init__(self, file: Any, archive: Archive) -> None:
        self.file, self.archive, self.name = file, archive, str(file.filename)
        self.ragged, plain = LAYOUTS[archive.kind]
        self.ids = read_strings(file, "ids")
        ranks = self.ragged | plain
        required = next(iter(ranks))
        self.fields = {key: dataset(file, key, rank) for key, rank in ranks.items() if key in file or key == required}
        self.shape: tuple[int, ...] = self.fields[required].shape[1:]
        total = len(self.fields[required])
        self.offsets = read_offsets(file, "offsets", len(self.ids), total).tolist() if self.ragged else []
        for key, node in self.fields.items():
            if len(node) != (total if key in self.ragged else len(self.ids)) or (self.ids and 0 in node.shape[1:]):
                raise damaged(file, f"'{key}' has the shape {node.shape}, which does not fit {len(self.ids)} ids")
        longest = int(np.diff(self.offsets).max(initial=1))
        memory.require(8 * longest * np.prod(self.shape, dtype=float), f"a row of {self.name}", "Use shorter segments.")

    def read(self, key: str, row: int) -> Any:
        """Return a field of one row, or None if the archive lacks that field."""
        if key not in self.fields:
            return None
        with reading(self.name):
            values = self.fields[key][slice(*self.offsets[row : row + 2]) if key in self.ragged else row]
        if not is_bounded(values, LARGEST_VALUE):
            raise damaged(self.file, f"the {key} of '{self.ids[row]}' hold NaN, infinity or absurdly large values")
        return values


class Table(Mapping[str, T], Generic[T]):
    """The rows of several archives of one kind, read by id."""

    noun: ClassVar[str] = "archives"

    def __init__(self, archives: Sequence[Archive]) -> None:
        self.archives = archives
        self.parts: list[Part] = []
        self.skipped: dict[str, str] = {}
        self.places: dict[str, tuple[Part, int]] = {}
        for archive in archives:
            for file in archive.files:
                with reading(file.filename):
                    self._add(Part(file, archive))

    def _add(self, part: Part) -> None:
        self.parts.append(part)
        if "skipped" in part.file:
            names, reasons = (read_strings(part.file, f"skipped/{key}") for key in ("ids", "reasons"))
            self.skipped.update(zip(names, reasons, strict=True))
        for row, name in enumerate(part.ids):
            if name.split() != [name]:
                raise damaged(part.file, f"the id '{name}' is empty or holds white space")
            other, other_row = self.places.setdefault(name, (part, row))
            if (other, other_row) != (part, row):
                compared = ["frames"] if part.archive.kind == "features" else part.fields.keys() | other.fields.keys()
                if not all(np.array_equal(part.read(key, row), other.read(key, other_row)) for key in compared):
                    raise DataError(
                        f"'{name}' has different content in {other.name} and in {part.name}. "
                        "Give only one of the two, or make the ids distinct."
                    )

    @property
    def name(self) -> str:
        return ", ".join(archive.name for archive in self.archives[:3])

    def common_shape(self) -> tuple[int, ...]:
        """Return the shape of an entry, on which all the archives must agree."""
        filled = [part for part in self.parts if part.ids]
        for part in filled:
            if part.shape != filled[0].shape:
                raise DataError(
                    f"{filled[0].name} and {part.name} differ in dimension, {filled[0].shape} and {part.shape}. "
                    "Make them with the same settings."
                )
        return filled[0].shape if filled else ()

    def field(self, name: str, key: str) -> Any:
        part, row = self.places[name]
        return part.read(key, row)

    def fields(self, name: str) -> dict[str, Any]:
        """Return everything that is stored for one id."""
        part, row = self.places[name]
        return {key: part.read(key, row) for key in part.fields}

    def __getitem__(self, name: str) -> T:
        raise NotImplementedError

    def __contains__(self, name: object) -> bool:
        return name in self.places

    def __iter__(self) -> Iterator[str]:
        return iter(self.places)

    def __len__(self) -> int:
        return len(self.places)
