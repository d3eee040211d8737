"""The verifier's file: a system, the background that it reads only when it must, and the enrolled speakers."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

from sv.archive import records
from sv.archive.files import attribute, fixed, open_kind, read_strings, reading, write_strings
from sv.archive.output import Output, writing
from sv.errors import DataError
from sv.files import locked, replacing
from sv.kernels.catalogue import MODULES
from sv.records import Record

R = TypeVar("R", bound=Record)
KIND = "verifier"
# Where records are defined, the most used first. Importing all would double the time that one verdict takes.
_DEFINERS = (
    *("sv.frontend.normalise", "sv.verifier.kernels", "sv.kernels.fisher", "sv.verifier.gmms", "sv.verifier.cohorts"),
    *("sv.classifiers.svm", *MODULES.values(), "sv.kernels.compensated", "sv.verifier.packing"),
)


def _tags(value: Any) -> set[str]:
    if isinstance(value, Record):
        return {value.tag, *_tags(value.as_dict())}
    if isinstance(value, dict | list | tuple):
        return set().union(*map(_tags, value.values() if isinstance(value, dict) else value))
    return set()


def _save(group: Any, name: str, record: Record) -> None:
    records.save(group, name, record)
    group[name].attrs["types"] = fixed(" ".join(sorted(_tags(record))))


def _load(group: Any, name: str, expected: type[R]) -> R:
    with reading(group.file.filename):
        needed = set(attribute(group[name], "types").split())
    for module in _DEFINERS:
        if needed <= Record.by_tag.keys():
            break
        import_module(module)
    return records.load(group, name, expected)


class Background:
    """Large records under keys. A system holds only the keys, so a verdict reads no more than it needs."""

    def __init__(self, group: Any = None) -> None:
        self.group = group
        self.held: dict[str, Any] = {}

    def add(self, record: Record) -> str:
        self.held[key := str(len(self.held))] = record
        return key

    def get(self, key: str, expected: type[R]) -> R:
        if key not in self.held:
            self.held[key] = _load(self.group, key, expected)
        found: R = self.held[key]
        return found


class Store:
    """A verifier's file as it was when opened. A change replaces the file whole, so readers never see half of one."""

    def __init__(self, path: Path) -> None:
        self.path, self.file = path, open_kind(path, KIND).files[0]
        # A change must reach this file even if the program has moved to another folder since.
        self.absolute = path.absolute()
        with reading(path):
            self.background = Background(self.file["background"])
            self.identity = attribute(self.file, "identity")
        self.places = {name: str(index) for index, name in enumerate(read_strings(self.file, "ids"))}

    def load(self, name: str, expected: type[R]) -> R:
        return _load(self.file, name, expected)

    def require(self, name: str) -> None:
        if name not in self.places:
            raise DataError(f"{self.path} has no speaker '{name}'. Enrol them, or see 'sv verifier list'.")

    def speaker(self, name: str, expected: type[R]) -> R:
        self.require(name)
        return self.load(f"speakers/{self.places[name]}", expected)


def create(output: Output, system: Record, background: Background) -> None:
    """Write a verifier that has no speakers."""
    with output.archive(KIND) as file:
        # Tells a speaker's system from one that was packed to the same path later.
        file.attrs["identity"] = fixed(os.urandom(8).hex())
        _save(file, "system", system)
        group = file.create_group("background")
        for key, record in background.held.items():
            _save(group, key, record)
        write_strings(file, "ids", [])


def _version(path: Path) -> tuple[int, int]:
    found = path.stat()
    return found.st_ino, found.st_mtime_ns


@contextmanager
def _alone(path: Path) -> Iterator[tuple[int, int]]:
    """Lock the file itself. The writer that was waited for has replaced it, and then the new one is locked."""
    while True:
        version = _version(path)
        with locked(path):
            if _version(path) == version:
                yield version
                return


def change(opened: Store, name: str, record: Record | None, check: Callable[[Store], None]) -> Store:
    """Set or remove one speaker in the file as it is now, which `check` may refuse.

    Everything is copied to a new file, so a removed speaker leaves no trace in the unused space of the old one.
    """
    path = opened.absolute
    with _alone(path) as version:
        current = Store(path)
        if current.identity != opened.identity:
            raise DataError(f"{path} has been packed again since it was opened. Run this again.")
        check(current)
        with replacing(path) as temporary:
            with writing(temporary, "w") as file, reading(path):
                file.attrs.update(current.file.attrs)
                for part in current.file.keys() - {"ids", "speakers"}:
                    current.file.copy(part, file)
                names = sorted(current.places.keys() - {name} | ({name} if record else set()))
                write_strings(file, "ids", names)
                group = file.create_group("speakers")
                for index, each in enumerate(names):
                    if record and each == name:
                        _save(group, str(index), record)
                    else:
                        current.file.copy(f"speakers/{current.places[each]}", group, str(index))
            # A file system without locks lets another writer in.
            if _version(path) != version:
                raise DataError(f"{path} was changed by another process meanwhile, and is left so. Run this again.")
    return Store(path)
