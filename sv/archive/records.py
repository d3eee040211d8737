"""Records in HDF5: a record is a group with a `type`, its arrays are datasets and its numbers attributes."""

from typing import Any, TypeVar

import h5py
import numpy as np

from sv.archive.files import attribute, damaged, read_array, read_strings, reading, write_strings
from sv.records import Record

R = TypeVar("R", bound=Record)


def save(group: Any, name: str, value: Any) -> None:
    """Store a record, an array, a plain value, or a sequence or string-keyed dict of those. None is left out."""
    if value is None:
        return
    if isinstance(value, np.ndarray):
        group[name] = value
    elif isinstance(value, Record):
        save_parts(group.create_group(name), value.as_dict(), value.tag)
    elif isinstance(value, dict):
        save_parts(group.create_group(name), {"keys": list(value), "values": list(value.values())}, "dict")
    elif isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        write_strings(group, name, value)
    elif isinstance(value, list | tuple):
        parts = {"length": len(value)} | {str(index): each for index, each in enumerate(value)}
        save_parts(group.create_group(name), parts, "sequence")
    else:
        group.attrs[name] = value


def save_parts(group: Any, parts: dict[str, Any], tag: str) -> None:
    group.attrs["type"] = tag
    for name, value in parts.items():
        save(group, name, value)


def _load(group: Any, name: str) -> Any:
    if name not in group:
        return attribute(group, name)
    node = group[name]
    if isinstance(node, h5py.Dataset):
        return tuple(read_strings(group, name)) if node.dtype.kind in "OS" else read_array(group, name)
    tag = attribute(node, "type")
    if tag == "dict":
        return dict(zip(_load(node, "keys"), _load(node, "values"), strict=True))
    if tag == "sequence":
        if (length := attribute(node, "length")) > len(node) + len(node.attrs) + 1000:
            raise damaged(node, f"'{node.name}' declares {length} items that are not there")
        return tuple(_load(node, str(index)) for index in range(length))
    if tag not in Record.by_tag:
        raise damaged(node, f"'{node.name}' is a '{tag}', which this sv does not know; a newer one may")
    record: Any = Record.by_tag[tag]
    parts = {part: _load(node, part) for part in record.__match_args__}
    defaults = {part for part in parts if hasattr(record, part)}
    return record(**{part: value for part, value in parts.items() if value is not None or part not in defaults})


def load(group: Any, name: str, expected: type[R]) -> R:
    """Read a record back. The modules that define its parts must have been imported."""
    with reading(group.file.filename):
        record = _load(group, name)
    if not isinstance(record, expected):
        raise damaged(group, f"'{name}' is missing or of the wrong type")
    return record
