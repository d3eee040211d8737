"""A long list held as integer codes, one column at a time."""

import math
import re
from collections.abc import Callable, Collection
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.arrays import IntArray
from sv.corpus import text
from sv.corpus._fields import Splitter
from sv.errors import DataError


def number(word: str) -> float:
    """Return the number that a word spells, or NaN."""
    try:
        return math.nan if "_" in word else float(word.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return math.nan


class _Numbers:
    """Reads a column's numbers. A comma is a decimal one, unless every number that has one could be thousands."""

    def __init__(self) -> None:
        self.doubtful = ""
        self.decimal_commas = False

    def __call__(self, word: str) -> float:
        if "," not in word:
            return number(word)
        value = number(word.replace(",", "."))
        if re.fullmatch(r"\W?[1-9]\d{0,2},\d{3}", word):
            self.doubtful = self.doubtful or word
        elif not math.isnan(value):
            self.decimal_commas = True
        return value


def head(path: Path, count: int = 200) -> list[tuple[int, str]]:
    """Return the first lines that hold any field."""
    if path.exists() and not path.is_file() and not path.is_dir():
        raise DataError(f"{path} is a pipe or a device, and lists are read twice. Save it to a file first.")
    return list(islice(((at, line) for at, line in text.lines(path) if text.split(line)), count))


class Layout(NamedTuple):
    """What a file's first line shows: how to split rows and, if it is a header, its number and the columns' roles."""

    split: Callable[[str], list[str]] = text.split
    header_line: int = 0
    roles: list[str] | None = None

    @classmethod
    def of(cls, path: Path, needed: Collection[str]) -> "Layout":
        for at, line in head(path, 1):
            text.refuse_late_header(path, needed)
            roles = text.header(line, needed)
            if roles and (twice := [each for each in (*needed, "label") if roles.count(each) > 1]):
                raise DataError(f"{path}, line {at}: two columns are named as the {twice[0]}. Rename one.")
            return cls(text.splitter(line, needed), at if roles else 0, roles)
        return cls()


class Fields:
    """The rows of a file, less its header line. One column may be read as numbers."""

    def __init__(self, path: Path, layout: Layout, number_column: int = -1) -> None:
        numbers = _Numbers()
        splitter = Splitter(layout.split, numbers, number_column, layout.header_line)
        for chunk in text.chunks(path):
            splitter.feed(chunk.encode())
        if numbers.doubtful and not numbers.decimal_commas:
            raise DataError(
                f"{path}: the comma in '{numbers.doubtful}' could mark decimals or thousands. "
                "Save the numbers with a decimal point, and with no mark between thousands."
            )
        self.path = path
        self.words: list[str] = list(splitter.words)
        self.codes = np.frombuffer(splitter.codes, np.int32)
        self.lengths = np.frombuffer(splitter.lengths, np.int32)
        self.lines = np.frombuffer(splitter.lines, np.int32)
        self.numbers = np.frombuffer(splitter.numbers, np.float64)
        self.width = int(self.lengths.max(initial=0))

    def __len__(self) -> int:
        return len(self.lengths)

    def column(self, index: int) -> tuple[list[str], IntArray]:
        """Return a column's distinct words, sorted, and each row's place among them: -1 if the row is too short."""
        if index < self.width == self.lengths.min():
            codes = self.codes[index :: self.width]
        else:
            codes = np.full(len(self), -1, np.int32)
            reach = self.lengths > index
            codes[reach] = self.codes[(np.cumsum(self.lengths) - self.lengths)[reach] + index]
        used = np.zeros(len(self.words) + 1, bool)
        used[codes] = True
        order = sorted(np.flatnonzero(used[:-1]).tolist(), key=self.words.__getitem__)
        places = np.full(len(used), -1, np.int32)
        places[order] = np.arange(len(order))
        return [self.words[code] for code in order], places[codes]

    def error(self, row: int, cause: str) -> DataError:
        """Return an error that quotes a row's line."""
        at = int(self.lines[row])
        line = next(line for place, line in text.lines(self.path) if place == at)
        return DataError(f"{self.path}, line {at}: {line[:100]!r} {cause}")
