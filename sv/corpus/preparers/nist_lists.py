"""The model lists, index files and keys of NIST's evaluations, whose form changes from year to year."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sv.corpus import text
from sv.corpus.data_dir import GENDERS, SIDES
from sv.corpus.preparers.tree import stem
from sv.corpus.trials import LABEL_NAMES, LABELS
from sv.errors import DataError

FOLDER_GENDERS = {"female": "f", "females": "f", "male": "m", "males": "m", "f": "f", "m": "m"}
_SEPARATORS = re.compile(r"[\s,;:\"]+")


class Side(NamedTuple):
    """One side of a call, or a file of one channel: its id, its name as listed, and the channel."""

    name: str
    listed: str
    channel: int | None


def side_of(listed: str, side: str | None) -> Side:
    if side is None:
        return Side(stem(listed), listed, None)
    return Side(f"{stem(listed)}_{side.lower()}", listed, SIDES[side.lower()])


def folder_gender(path: Path) -> str | None:
    """Return the gender that the nearest folders name, as in train/female/ or data_f/."""
    words = [re.split(r"[_-]", each.lower())[-1] for each in path.parts[-4:-1]]
    return next((FOLDER_GENDERS[word] for word in reversed(words) if word in FOLDER_GENDERS), None)


class Table:
    """The rows of a list, split at any of NIST's separators, and the roles of its columns if it has a header."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.roles: list[str] = []
        self.start = 0
        for number, fields in self._all():
            roles = [text.role(each) or each.lower() for each in fields]
            if {"model", "utterance", "call_id", "speaker"} & set(roles):
                self.roles, self.start = roles, number
            break

    def _all(self) -> Iterator[tuple[int, list[str]]]:
        for number, line in text.lines(self.path):
            if line[0] != "#" and (bare := line.strip(',;" \t')):
                yield number, _SEPARATORS.split(bare)

    def __iter__(self) -> Iterator[tuple[int, list[str]]]:
        return (row for row in self._all() if row[0] > self.start)

    def error(self, number: int, form: str, remedy: str = "Correct the line") -> DataError:
        return DataError(f"{self.path}, line {number}: expected '{form}'. {remedy}, or name another file.")

    def pairs(self, key: str, value: str) -> dict[str, str]:
        """Return two columns of a table whose cells may be empty or hold spaces, by their names."""
        if key not in self.roles or value not in self.roles:
            return {}
        lines = [line for number, line in text.lines(self.path) if number >= self.start]
        rows = [[cell.strip() for cell in line.split("\t")] if "\t" in lines[0] else text.split(line) for line in lines]
        first, second = self.roles.index(key), self.roles.index(value)
        return {row[first]: row[second] for row in rows[1:] if len(row) > max(first, second) and row[second]}

    def entries(self) -> Iterator[tuple[int, str, str | None, list[str]]]:
        """Yield each row of `model [gender] segment ...` as its number, model, gender and remaining fields."""
        order = []
        if "model" in self.roles and "utterance" in self.roles:
            first = ("model", "gender", "utterance", "channel", "label")
            order = [self.roles.index(role) for role in first if role in self.roles]
        default = folder_gender(self.path)
        for number, fields in self:
            if order != sorted(order) and len(fields) > max(order):
                fields = [fields[at] for at in order] + [each for at, each in enumerate(fields) if at not in order]
            gender = GENDERS.get(fields[1].lower()) if len(fields) > 2 else None
            if len(fields) < 2:
                raise self.error(number, "model [gender] segment [side]")
            yield number, fields[0], gender or default, fields[2 if gender else 1 :]


def _sides(fields: Sequence[str]) -> list[Side]:
    following = [*fields[1:], ""]
    return [
        side_of(field, after if after.lower() in SIDES else None)
        for field, after in zip(fields, following, strict=True)
        if field.lower() not in SIDES
    ]


def read_model_list(path: Path) -> Iterator[tuple[str, str | None, list[Side]]]:
    """Yield the model, gender and sides of each line such as `1234 f a.sph:A,b.sph:B`."""
    table = Table(path)
    for number, model, gender, rest in table.entries():
        # A row that its header covers has one segment, and any further fields are other columns.
        covered = len(rest) < len(table.roles) - ("gender" in table.roles)
        if not (sides := _sides(rest)[: 1 if covered else None]):
            raise table.error(number, "model [gender] segment[:side],...")
        yield model, gender, sides


def read_index(path: Path, segment_first: bool) -> Iterator[tuple[str, str | None, Side]]:
    """Yield each trial's model, gender and test. Before 2004 a line is a segment followed by its models."""
    table, known = Table(path), cache(side_of)
    if segment_first:
        gender = folder_gender(path)
        for number, (segment, *models) in table:
            if not models:
                raise table.error(number, "segment model ...")
            yield from ((stem(model), gender, known(segment, None)) for model in models)
        return
    for _, model, gender, (segment, *rest) in table.entries():
        yield model, gender, known(segment, rest[0] if rest and rest[0].lower() in SIDES else None)


def _label(word: str) -> str | None:
    """Return the label that a word spells. Letters and digits are genders, sides and flags here."""
    return LABEL_NAMES[LABELS[word.lower()]] if len(word) > 2 and word.lower() in LABELS else None


def is_trial_key(table: Table) -> bool:
    """Tell a key with a line per trial from one that names each segment's speaker."""
    return "label" in table.roles or any(map(_label, next(iter(table), (0, []))[1][2:5]))


def read_trial_key(table: Table, scored_flag: bool) -> Iterator[tuple[str, Side, tuple[str, ...]]]:
    """Yield each scored trial's model, test, and label with conditions, from `model segment side label Y N ...`."""
    known = cache(side_of)

    @cache
    def verdict(word: str, *flags: str) -> tuple[str, ...] | None:
        marks = [flag.upper() == "Y" for flag in flags if flag.upper() in ("Y", "N")]
        if scored_flag and marks and not marks.pop(0):
            return ()
        label = _label(word)
        return (label, *(f"det{at}" for at, mark in enumerate(marks, 1) if mark)) if label else None

    for number, model, _, (segment, *rest) in table.entries():
        side = rest.pop(0) if rest and rest[0].lower() in SIDES else None
        if not rest or (found := verdict(*rest)) is None:
            raise table.error(number, "model segment [side] target|nontarget ...")
        if found:
            yield model, known(segment, side), found


def read_speakers(table: Table, subject: str, columns: Sequence[str], option: str) -> dict[str, str]:
    """Return who speaks in each model or segment. `columns` are the roles, where there is no header."""
    found: dict[str, str] = {}
    # The header of 2008 has 'segment:side' in one cell, which is split as its rows are.
    named = (
        subject in table.roles and "speaker" in table.roles and ("utterance" not in table.roles or subject != "model")
    )
    for number, fields in table:
        roles = table.roles if named else [subject, "speaker"] if len(fields) == 2 else columns
        row = dict(zip(roles, fields, strict=False))
        if subject not in row or "speaker" not in row:
            raise table.error(number, f"{subject} speaker", f"Give the file a header{option}")
        name = row[subject]
        if subject == "utterance":
            name = side_of(name, row["channel"] if row.get("channel", "").lower() in SIDES else None).name
        if row["speaker"].upper() != "NOT_SCORED":
            found.setdefault(name, row["speaker"])
    return found
