"""Records in HDF5: a record is a group with a `type`, its arrays are datasets and its numbers attributes."""

import zlib
from typing import Any, TypeVar

import h5py
import numpy as np

from sv.archive.files import attribute, damaged, fixed, read_array, read_strings, reading, write_strings
from sv.records import Record

R = TypeVar("R", bound=Record)
CHECKSUM = "crc32"


def _summed(name: str, value: Any, total: int = 0) -> int:
    """Add a named array, list of strings or plain value to a checksum."""
    if isinstance(value, np.ndarray):
        total = zlib.crc32(np.ascontiguousarray(value).data, total) if value.size else total
        value = value.shape, value.dtype.str
    return zlib.crc32(repr((name, value)).encode(), total)


def _save(group: Any, name: str, value: Any) -> int:
    """Store a value, and return its checksum."""
    if value is None:
        return 0
    if isinstance(value, np.ndarray):
        group[name] = value
        return _summed(name, value)
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        write_strings(group, name, value)
        return _summed(name, tuple(map(str, value)))
    if isinstance(value, Record):
        tag, parts = value.tag, value.as_dict()
    elif isinstance(value, dict):
        tag, parts = "dict", {"keys": list(value), "values": list(value.values())}
    elif isinstance(value, list | tuple):
        tag, parts = "sequence", {"length": len(value)} | {str(index): each for index, each in enumerate(value)}
    else:
        value = value.item() if isinstance(value, np.generic) else value
        group.attrs[name] = fixed(value) if isinstance(value, str) else value
        return _summed(name, attribute(group, name))
    own = group.create_group(name)
    own.attrs["type"] = fixed(tag)
    return _summed(
        "", (tag, sum(_summed(part, _save(own, part, each)) for part, each in parts.items() if each is not None))
    )


def save(group: Any, name: str, record: Record) -> None:
    """Store a record of arrays, plain values, records, and sequences or string-keyed dicts of those."""
    checksum = _save(group, name, record)
    group[name].attrs[CHECKSUM] = checksum


def _load(group: Any, name: str) -> tuple[Any, int]:
    """Return a value and its checksum."""
    node = group.get(name)
    if not isinstance(node, h5py.Group):
        if node is None:
            value = attribute(group, name)
        else:
            value = tuple(read_strings(group, name)) if node.dtype.kind in "OS" else read_array(group, name)
        return value, _summed(name, value)
    tag = attribute(node, "type")
    if tag == "sequence":
        if (length := attribute(node, "length", 0)) > len(node) + len(node.attrs) + 1000:
            raise damaged(node, f"'{node.name}' declares {length} items that are not there")
        names = ["length", *map(str, range(length))]
    elif tag == "dict" or tag in Record.by_tag:
        names = ["keys", "values"] if tag == "dict" else list(getattr(Record.by_tag[tag], "__match_args__", ()))
    else:
        raise damaged(node, f"'{node.name}' is a '{tag}', which this sv does not know; a newer one may")
    loaded = {part: _load(node, part) for part in names}
    checksum = _summed("", (tag, sum(_summed(part, own) for part, (each, own) in loaded.items() if each is not None)))
    return _assembled(tag, {part: each for part, (each, _) in loaded.items()}), checksum


def _assembled(tag: str, parts: dict[str, Any]) -> Any:
    if tag == "sequence":
        return tuple(parts.values())[1:]
    if tag == "dict":
        return dict(zip(parts["keys"], parts["values"], strict=True))
    record = Record.by_tag[tag]
    return record(**{part: value for part, value in parts.items() if value is not None or not hasattr(record, part)})


def load(group: Any, name: str, expected: type[R]) -> R:
    """Read a record back. The modules that define its parts must have been imported."""
    with reading(group.file.filename):
        record, checksum = _load(group, name)
    if not isinstance(record, expected):
        raise damaged(group, f"'{name}' is missing or of the wrong type")
    # The parts of a record fit one another when it is made, and what uses it relies on that.
    if attribute(group[name], CHECKSUM) != checksum:
        raise damaged(group, f"'{name}' has changed since it was written")
    return record
