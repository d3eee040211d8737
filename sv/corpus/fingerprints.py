"""Digests of a stage's inputs, by their roles."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from sv.corpus import text
from sv.corpus.data_dir import DataDir, is_command
from sv.corpus.task import Task
from sv.digests import digest
from sv.errors import DataError


def _stamps(entry: str, folders: Sequence[str] = ("",)) -> list[tuple[str, int, int]]:
    """Return the size and modification time of each file that a path, a table's entry or a command may name."""
    names = {entry, re.sub(r"(:[0-9]+)?(\[.*\])?$", "", entry)}
    if is_command(entry):
        with suppress(ValueError):
            names = {re.sub(r"^[a-z,]+:", "", word) for word in shlex.split(entry)}
    paths = sorted(filter(os.path.isfile, {os.path.join(folder, name) for folder in folders for name in names}))
    return [(os.path.basename(path), (found := os.stat(path)).st_size, found.st_mtime_ns) for path in paths]


def source_digest(source: str) -> str:
    """Return a digest of data to import: a file, a folder, a Kaldi specifier, or a list and the files in it."""
    found = None if os.path.exists(source) else re.fullmatch(r"([a-z,]+):(.*)", source, re.DOTALL)
    kind, name = found.groups() if found else ("", source)
    if os.path.isdir(name):
        files = sorted(Path(folder, file) for folder, _, own in os.walk(name) for file in own)
        return digest([(str(file.relative_to(name)), _stamps(str(file))) for file in files])
    if not os.path.isfile(name) and not is_command(name):
        return os.urandom(8).hex()  # a stream never gives the same twice
    entries: set[str] = set()
    if "scp" in kind.split(",") or name.lower().endswith((".scp", ".list", ".lst", ".txt")):
        with suppress(DataError):
            for _, line in text.lines(Path(name)):
                rest = (line, line.split(maxsplit=1)[-1], line.partition("=")[2])
                entries.update(re.sub(r":[0-9]+(\[.*\])?$", "", each) for each in rest)
    named = [_stamps(entry, ("", os.path.dirname(name))) for entry in sorted(entries)]
    return digest(kind, is_command(name) and name, _stamps(name), named)


def fingerprints(
    inputs: Mapping[str, tuple[str, list[str]]],
    of_file: Callable[[Path], str],
    known: Callable[[Path], str | None] = lambda path: None,
) -> dict[str, list[str]]:
    """Return a digest for each input: what `known` says, or else one that fits the input's role."""

    def identify(name: str, role: str) -> str:
        path = Path(name)
        if role == "audio":
            return DataDir(path).audio_digest()
        if role == "source":
            return source_digest(name)
        if found := known(path):
            return found
        if path.is_dir():
            return DataDir(path).labels_digest() if role == "data" else Task(path).digest()
        return of_file(path) if path.is_file() else "absent"

    return {name: [identify(path, role) for path in paths] for name, (role, paths) in inputs.items()}
