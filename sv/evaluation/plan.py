"""A paper's experiments as data: tables, figures and claims, in which each entry names a system."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sv.errors import DataError, SettingError
from sv.records import Settings, setting

NOT_RUN = "-"


class Selection(Settings):
    tables: tuple[str, ...] = setting((), "Tables to take, with their figures and claims.  [default: all]")
    shrink: int = setting(1, "Divide every model's components by this, for a task with little data.", least=1)


class Cell(NamedTuple):
    system: str
    published: str


class Table(NamedTuple):
    name: str
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell | None]]]


class Figure(NamedTuple):
    """DET curves of one system each or, with a parameter, each curve's EER over that parameter's values."""

    name: str
    curves: dict[str, list[str]]
    parameter: str
    values: Sequence[float]


class Claim(NamedTuple):
    text: str
    better: str
    worse: str


class Plan:
    def __init__(self, path: Path, selection: Selection) -> None:
        self._shrink = selection.shrink
        try:
            data = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            known = [table["name"] for table in data["table"]]
            if unknown := set(selection.tables) - set(known):
                raise SettingError(f"there is no table '{min(unknown)}'. Choose from {', '.join(known)}.")
            chosen = selection.tables or known
            self.source = str(data["source"])
            self.tables = [self._table(each) for each in data["table"] if each["name"] in chosen]
            self.figures = [self._figure(each) for each in data.get("figure", []) if each["table"] in chosen]
            self.claims = [
                Claim(each["text"], self._system(each["better"]), self._system(each["worse"]))
                for each in data.get("claim", [])
                if each["table"] in chosen
            ]
            self._report = [self._system(each) for each in data.get("report", [])]
        except SettingError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise DataError(f"{path} is not a plan of experiments ({error!r}). See docs/papers.md.") from None

    def _system(self, *fragments: str) -> str:
        """Join names and settings. They are sorted, so that a system has one name wherever it appears."""
        words = [word for fragment in fragments for word in fragment.split(":") if word]
        settings = dict(word.split("=", 1) for word in words if "=" in word)
        name = ":".join([[word for word in words if "=" not in word][-1], *map("=".join, sorted(settings.items()))])
        return re.sub(r"(components=|@)(\d+)", lambda found: f"{found[1]}{-(-int(found[2]) // self._shrink)}", name)

    def _table(self, table: Mapping[str, Any]) -> Table:
        def cell(column: str, row: str, published: Any) -> Cell | None:
            shown = f"{published:.2f}" if isinstance(published, float) else str(published)
            return None if published == NOT_RUN else Cell(self._system(table.get("system", ""), column, row), shown)

        rows = [
            (label, [cell(column, row, value) for column, value in zip(table["columns"].values(), values, strict=True)])
            for label, row, *values in table["rows"]
        ]
        return Table(table["name"], table["title"], list(table["columns"]), rows)

    def _figure(self, figure: Mapping[str, Any]) -> Figure:
        parameter, values = figure.get("parameter", ""), figure.get("values", [])
        settings = [f"{parameter}={value}" for value in values] or [""]
        curves = {label: [self._system(own, each) for each in settings] for label, own in figure["curves"].items()}
        return Figure(figure["name"], curves, parameter, values)

    def _named(self) -> Iterator[str]:
        yield from (cell.system for table in self.tables for _, row in table.rows for cell in row if cell)
        yield from (system for figure in self.figures for own in figure.curves.values() for system in own)
        yield from (system for claim in self.claims for system in (claim.better, claim.worse))

    def systems(self) -> list[str]:
        return list(dict.fromkeys(self._named()))

    def headline(self) -> list[str]:
        """Return the few systems that the report shows."""
        systems = self.systems()
        return [system for system in self._report if system in systems] or systems[:4]
