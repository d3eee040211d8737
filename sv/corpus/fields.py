"""A long list held as integer codes, one column at a time."""

import math
from itertools import islice
from pathlib import Path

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


def head(path: Path, count: int = 200) -> list[tuple[int, str]]:
    """Return the first lines that hold any field."""
    if path.exists() and not path.is_file() and not path.is_dir():
        raise DataError(f"{path} is a pipe or a device, and lists are read twice. Save it to a file first.")
    return list(islice(((at, line) for at, line in text.lines(path) if text.split(line)), count))


class Fields:
    """The rows of a file, less its header line. One column may be read as numbers."""

    def __init__(self, path: Path, header_line: int = 0, number_column: int = -1) -> None:
        splitter = Splitter(text.split, number, number_column, header_line)
        for chunk in text.chunks(path):
            splitter.feed(chunk.encode())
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
        return DataError(f"{self.path}, line {at}: '{line[:100]}' {cause}")
