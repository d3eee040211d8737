"""Lines and fields of text lists, as people save them."""

import csv
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from sv.errors import DataError

# A first row is a header only if it is made of these names, so that no row is dropped on a guess.
_NAMES = {
    "model": "model enrol enroll enrolment enrollment enrolmodel enrollmodel targetmodel",
    "utterance": "utterance utt segment seg test testsegment testutterance testutt probe",
    "recording": "recording reco rec wav",
    "speaker": "speaker spk subject",
    "label": "label key target targettype trialtype type truth istarget class",
    "score": "score llr",
    "path": "path file filename filepath audio wavpath audiopath wavfile command extendedfilename",
    "start": "start begin starttime",
    "end": "end stop endtime",
    "channel": "channel side chan",
    "gender": "gender sex",
    "session": "session",
    "text": "text transcript transcription words",
    "condition": "condition",
}
_ROLES = {name + ending: role for role, names in _NAMES.items() for name in names.split() for ending in ("", "id", "s")}
LONGEST_LINE = 2**24


@contextmanager
def opened(path: Path) -> Iterator[TextIO]:
    """Open a list for reading, and name it in any error."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Check that it is the right file, or save it as UTF-8.") from None
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise DataError(f"{path}: {error.strerror}. Check the path.") from None


def chunks(path: Path) -> Iterator[str]:
    """Yield the file in large pieces that each end with a line."""
    with opened(path) as file:
        while text := file.read(2**22):
            rest = file.readline(LONGEST_LINE)
            if len(rest) == LONGEST_LINE or "\0" in text or "\0" in rest:
                raise DataError(
                    f"{path} is not a UTF-8 list: it has null bytes or a line of over 16 MB. Check the file."
                )
            yield text + rest


def _stripped(line: str) -> str:
    # Files joined with cat have a byte-order mark on later lines too.
    return line.strip().lstrip("\ufeff").lstrip()


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, stripped, with its number."""
    number = 0
    for chunk in chunks(path):
        for line in chunk.removesuffix("\n").split("\n"):
            number += 1
            if stripped := _stripped(line):
                yield number, stripped


def _delimited(line: str, delimiter: str) -> list[str]:
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        cells = line.split(delimiter)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _delimiter(line: str, words: list[str]) -> str | None:
    """Return the comma or semicolon that separates a line's fields, or None if white space does."""
    if len(words) == 1 or words[0][-1] in ",;" or words[1][0] in ",;" or re.match(r'"[^"]*"[,;]', line):
        return ";" if ";" in line else ","
    return None


def _spaced(words: list[str]) -> list[str]:
    return _delimited(" ".join(words), " ") if any(word[0] == '"' for word in words) else words


def split(line: str) -> list[str]:
    """Split at white space or, if the line is written that way, at commas or semicolons."""
    line = _stripped(line)
    if not (words := line.split()):
        return []
    delimiter = _delimiter(line, words)
    return _delimited(line, delimiter) if delimiter else _spaced(words)


def role(name: str) -> str | None:
    """Return what a column of this name holds, if the name is known."""
    return _ROLES.get(re.sub(r"[\s_#\"'<>.-]", "", name.lower()))


def _header(line: str, needed: Collection[str]) -> tuple[list[str], str | None] | None:
    for delimiter in ("\t", ";", ",", None):
        cells = _delimited(line, delimiter) if delimiter else _spaced(line.split())
        # Tabs that only line the columns up are white space.
        if delimiter == "\t" and not all(cells):
            continue
        roles = [role(cell) or cell for cell in cells if cell != "#"]
        if "model" in needed and "model" not in roles:
            roles = ["model" if each == "speaker" else each for each in roles]
        if all(each in roles for each in needed):
            return roles, delimiter
    return None


def header(line: str, needed: Collection[str]) -> list[str] | None:
    """Return the roles (or, where unknown, the names) of the columns if the line is a header with those needed."""
    found = _header(line, needed)
    return found and found[0]


def refuse_late_header(path: Path, needed: Collection[str]) -> None:
    """Stop if a title or a comment stands above the header, since it would be read as a row."""
    start = [(number, line) for number, line in islice(lines(path), 12) if split(line)]
    for number, line in start[1:]:
        if header(line, needed) and len(needed) > 1:
            raise DataError(
                f"{path}, line {number} names the columns, but is not the first. Remove it, or the lines above it."
            )


def splitter(first: str, needed: Collection[str]) -> Callable[[str], list[str]]:
    """Return `split` for a file with this first line. If that shows a table, a cell may be empty or hold spaces."""
    found = _header(first, needed)
    delimiter = found[1] if found else _delimiter(first, first.split())
    if delimiter is None or not (count := first.count(delimiter)):
        return split

    def split_row(line: str) -> list[str]:
        fits = line.count(delimiter) == count if delimiter == "\t" else line.count(delimiter) >= count
        return _delimited(line.lstrip("\ufeff"), delimiter) if fits else split(line)

    return split_row


def rows(path: Path, *columns: str, optional: str = "") -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and fields. A header may give the columns in another order.

    `optional` names one more column that a row may have, or is "..." for any number more.
    """
    order: list[int] | None = None
    split_row = None
    refuse_late_header(path, columns)
    for number, line in lines(path):
        if not (fields := (split_row or split)(line)):
            continue
        if split_row is None:
            split_row = splitter(line, columns)
            if roles := header(line, columns):
                if optional != "...":
                    order = [roles.index(name) for name in (*columns, optional) if name in roles]
                continue
        if order is not None:
            fields = [fields[index] if index < len(fields) else "" for index in order]
            if len(fields) > len(columns) and not fields[-1]:
                fields.pop()
        most = len(fields) if optional == "..." else len(columns) + bool(optional)
        if not len(columns) <= len(fields) <= most or not all(fields):
            form = " ".join(columns) + (f" [{optional}]" if optional else "")
            raise DataError(
                f"{path}, line {number}: expected '{form}', found '{line[:80]}'. Correct or remove the line."
            )
        if len("".join(fields).split()) > 1:
            raise DataError(f"{path}, line {number}: an id in {line[:80]!r} has a space. Write it with _ instead.")
        yield number, fields


def put(table: dict, key: str, value: object, path: Path, number: int) -> None:
    """Add a row to a table. A repeated row is harmless; one that contradicts an earlier row is an error."""
    if table.setdefault(key, value) != value:
        raise DataError(f"{path}, line {number}: '{key}' was given another value earlier. Keep one of the two lines.")


def mapping(path: Path, key: str, value: str) -> dict[str, str]:
    """Read a list of two columns, such as utt2spk."""
    table: dict[str, str] = {}
    for number, (name, entry) in rows(path, key, value):
        put(table, name, entry, path, number)
    return table
