"""Describing an archive."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py

from sv.archive.files import attribute, open_file, read_strings, reading
from sv.errors import DataError


def _contents(group: Any, depth: int = 0) -> Iterator[str]:
    for name in sorted(group):
        node = group[name]
        if isinstance(node, h5py.Dataset):
            kind = "text" if node.dtype.kind in "OS" else node.dtype.name
            values = f"  {node[()].ravel().round(6).tolist()}" if kind != "text" and 0 < node.size <= 8 else ""
            yield f"  {node.name[1:]}: {' × '.join(map(str, node.shape)) or 'scalar'} {kind}{values}"
        elif name == "blocks":
            yield f"  blocks: {len(node)}, of which the first has"
            if len(node):
                yield from _contents(node["0"], depth + 1)
        elif name == "tests":
            yield f"  {node.name[1:]}: {sum(len(panel['model']) for panel in node.values())} trials"
        elif depth < 2:
            yield from _contents(node, depth + 1)


def describe(path: Path, ids: bool = False) -> Iterator[str]:
    """Yield lines on an archive's kind, sizes and making, or else its ids."""
    archive = open_file(path)
    file = archive.files[0]
    if ids:
        if "ids" not in file:
            raise DataError(f"{path} is of kind '{archive.kind}', which has no ids. Leave --ids out.")
        yield from read_strings(file, "ids")
        return
    with reading(path):
        for name in ("kind", *sorted(file.attrs.keys() - {"kind", "provenance"})):
            yield f"{name}: {attribute(file, name)}"
        yield "datasets:"
        yield from _contents(file)
        if "skipped" in file:
            yield "skipped:"
            for name, reason in zip(*(read_strings(file, f"skipped/{key}") for key in ("ids", "reasons")), strict=True):
                yield f"  {name}: {reason}"
        made = archive.provenance
        if "stage" in made:
            yield f"made by: sv {made['stage']} {shlex.join(made.get('arguments', []))}  (sv {made.get('version')})"
            yield "options:"
            for name, value in made.get("options", {}).items():
                yield f"  --{name.replace('_', '-')}={','.join(map(str, value)) if isinstance(value, list) else value}"
        for name in ("fingerprint", "frontend"):
            if name in made:
                yield f"{name}: {made[name]}"
