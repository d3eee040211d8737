"""Kaldi's tables: archives (ark), the lists that point into them (scp), and the specifiers that name both."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import IO, NamedTuple

from sv.arrays import FloatArray
from sv.corpus import text
from sv.corpus.data_dir import is_command
from sv.errors import DataError, SettingError
from sv.interchange.entries import Entry
from sv.interchange.kaldi_objects import BINARY, compress, encode, is_binary, read_array, token
from sv.interchange.streams import Malformed, locate, naming, opened, require_consent

# Kaldi's hints on order and reuse change nothing here. Nor does 'p': an entry that cannot be read is an error.
_OPTIONS = {"ark", "scp", "b", "t", "o", "no", "s", "ns", "cs", "ncs", "p", "np", "bg", "f", "nf"}
_ENDING = re.compile(r"(?=[:\[])(?::([0-9]{1,18}))?(?:\[([0-9:,]*)\])?$")


def specifier(name: str) -> tuple[list[str], str]:
    """Split 'ark,t:FILE' into its options and the rest. A plain name has no options."""
    start, colon, rest = name.partition(":")
    options = start.split(",")
    return (options, rest) if colon and {"ark", "scp"} & set(options) and set(options) <= _OPTIONS else ([], name)


def _object(file: io.BufferedReader) -> FloatArray:
    return read_array(file, is_binary(file))


def read_ark(name: str, allow_commands: bool) -> Iterator[Entry]:
    with opened(name, allow_commands) as file:
        place = f"{name}, at its start"
        while True:
            with naming(place):
                if not (word := token(file)):
                    return
                if not (key := word.decode(errors="replace")).isprintable() or "\ufffd" in key:
                    raise Malformed("there is no id in UTF-8 text")
            with naming(f"{name}, id '{key[:200]}'"):
                yield Entry(key, _object(file), name)
            place = f"{name}, after id '{key[:200]}'"


class _Pointer(NamedTuple):
    name: str
    place: str
    source: str
    offset: int
    ranges: str | None


def _part(values: FloatArray, ranges: str) -> FloatArray:
    """Take the rows and columns that '[first:last,first:last]' names. Kaldi lets rows overshoot by 3."""
    found = re.fullmatch(r"(?:([0-9]{1,9}):([0-9]{1,9})|:)(?:,(?:([0-9]{1,9}):([0-9]{1,9})|:))?", ranges)
    if not found or (found[3] and values.ndim < 2):
        raise Malformed(f"[{ranges[:40]}] is not a range of rows, or of rows and columns")
    for axis, spare in enumerate((3, 0)):
        if found[2 * axis + 1]:
            first, last = int(found[2 * axis + 1]), int(found[2 * axis + 2])
            if not first <= last < values.shape[axis] + spare or first >= values.shape[axis]:
                raise Malformed(f"the range [{ranges}] lies outside the shape {values.shape}")
            values = values[:, first : last + 1] if axis else values[first : last + 1]
    return values


def _lines(name: str, allow_commands: bool) -> Iterable[tuple[int, str]]:
    if name != "-" and not is_command(name.rstrip()):
        return text.lines(Path(name))
    with opened(name, allow_commands) as file:
        lines = [line.decode(errors="replace").strip() for line in file]
    return [(number, line) for number, line in enumerate(lines, 1) if line]


def _pointers(listing: str, allow_commands: bool) -> Iterator[_Pointer]:
    files: dict[str, str] = {}
    for number, line in _lines(listing, allow_commands):
        place = f"{listing}, line {number}"
        name, *rest = line.split(maxsplit=1)
        if not rest:
            raise DataError(f"{place}: expected an id and a place. If this lists HTK files, pass --format htk.")
        found = _ENDING.search(rest[0])
        source, offset, ranges = (rest[0][: found.start()], found[1], found[2]) if found else (rest[0], None, None)
        if is_command(source):
            require_consent(source, place, allow_commands)
        elif source not in files:
            files[source] = locate(source, listing, place)
        yield _Pointer(name, place, files.get(source, source), int(offset or 0), ranges)


def read_scp(listing: str, allow_commands: bool) -> Iterator[Entry]:
    # The whole list is checked before anything is read. Going through each archive in order keeps reads sequential.
    pointers = sorted(_pointers(listing, allow_commands), key=lambda each: (each.source, each.offset))
    for source, own in groupby(pointers, lambda each: each.source):
        with opened(source, allow_commands) as file:
            held, values, size = None, None, os.fstat(file.fileno()).st_size
            for pointer in own:
                with naming(f"{pointer.place}, id '{pointer.name[:200]}' in {source}"):
                    if values is None or held != pointer.offset:
                        if pointer.offset:
                            if pointer.offset > size:
                                raise Malformed(f"the offset {pointer.offset} lies beyond its end")
                            file.seek(pointer.offset)
                        held, values = pointer.offset, _object(file)
                    chosen = values if pointer.ranges is None else _part(values, pointer.ranges)
                yield Entry(pointer.name, chosen, pointer.place)


def read_table(source: str, allow_commands: bool) -> Iterator[Entry]:
    """Yield the entries of an rspecifier, or of a file, which is a list if its name ends in .scp."""
    options, name = specifier(source)
    if {"ark", "scp"} <= set(options):
        raise SettingError(f"'{source}' names a pair of outputs. To read, give one of ark:FILE and scp:FILE.")
    listed = "scp" in options if options else name.lower().endswith(".scp")
    return (read_scp if listed else read_ark)(name, allow_commands)


def write_ark(
    entries: Iterable[tuple[str, FloatArray]], file: IO[bytes], binary: bool, compressed: bool
) -> dict[str, int]:
    """Write an archive, and return the offset of each id's object."""
    offsets, end = {}, 0
    for name, values in entries:
        key = name.encode() + b" "
        body = BINARY * binary + (compress(values) if compressed else encode(values, binary))
        file.write(key + body)
        offsets[name], end = end + len(key), end + len(key) + len(body)
    return offsets
