"""Lines and fields of text lists, as people save them."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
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


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, stripped, with its number."""
    number = 0
    for chunk in chunks(path):
        for line in chunk.removesuffix("\n").split("\n"):
            number += 1
            if stripped := line.strip().lstrip("\ufeff"):
                yield number, stripped


def _delimited(line: str, delimiter: str) -> list[str]:
    try:
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error:
        cells = line.split(delimiter)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split(line: str) -> list[str]:
    """Split at white space or, if the line is written that way, at commas or semicolons."""
    line = line.strip().lstrip("\ufeff")
    words = line.split()
    if not words:
        return []
    if len(words) == 1 or words[0][-1] in ",;" or words[1][0] in ",;" or re.match(r'"[^"]*"[,;]', line):
        return _delimited(line, ";" if ";" in line else ",")
    return _delimited(" ".join(words), " ") if '"' in line else words


def role(name: str) -> str | None:
    """Return what a column of this name holds, if the name is known."""
    return _ROLES.get(re.sub(r"[\s_#\"'<>.-]", "", name.lower()))


def header(line: str, needed: Collection[str]) -> list[str] | None:
    """Return the roles (or, where unknown, the names) of the columns if the line is a header with those needed."""
    for cells in (_delimited(line, delimiter) for delimiter in "\t;, "):
        cells = [cell for cell in cells if cell != "#"]
        roles = [role(cell) or cell for cell in cells]
        if all(each in roles for each in needed):
            return roles
    return None


def rows(path: Path, *columns: str, optional: str = "") -> Iterator[tuple[int, list[str]]]:
    """Yield each row's line number and fields. A header may give the columns in another order.

    `optional` names one more column that a row may have, or is "..." for any number more.
    """
    order: list[int] | None = None
    first = True
    for number, line in lines(path):
        if not (fields := split(line)):
            continue
        if first and (roles := header(line, columns)):
            first = False
            if optional != "...":
                order = [roles.index(name) for name in (*columns, optional) if name in roles]
            continue
        first = False
        if order is not None:
            fields = [fields[index] for index in order if index < len(fields)]
        most = len(fields) if optional == "..." else len(columns) + bool(optional)
        if not len(columns) <= len(fields) <= most or not all(fields):
            form = " ".join(columns) + (f" [{optional}]" if optional else "")
            raise DataError(
                f"{path}, line {number}: expected '{form}', found '{line[:80]}'. Correct or remove the line."
            )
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
