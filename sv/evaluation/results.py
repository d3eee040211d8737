"""Results of systems and of pairs of systems, as rows for people, spreadsheets and programs."""

import csv
import io
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from sv.arrays import FloatArray
from sv.corpus.task import Task
from sv.corpus.trials import Trials
from sv.evaluation.rates import System, read_systems
from sv.evaluation.significance import Resampling, errors, mcnemar, paired_p, resample
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists
from sv.scoring.speakers import Speakers, speakers_of

Row = dict[str, Any]
MEASURES = ("eer", "min_dcf")


def result(system: System, costs: Costs, resampling: Resampling | None = None, draws: FloatArray | None = None) -> Row:
    """Return a system's rates, its counts and the operating point, with intervals if it was resampled."""
    rates, points = system.rates(costs), costs.points()
    row: Row = {"system": system.name, **rates._asdict()}
    if resampling is not None and draws is not None:
        row["eer_low"], row["eer_high"] = resampling.interval(draws[:, 0], rates.eer)
        row["min_dcf_low"], row["min_dcf_high"] = resampling.interval(draws[:, 1], rates.min_dcf)
    scale = sum(point.default_cost for point in points) / len(points)
    return row | {
        "targets": int(system.targets.sum()),
        "nontargets": int((~system.targets).sum()),
        "missing": system.missing,
        "c_miss": points[0].c_miss,
        "c_fa": points[0].c_fa,
        "p_target": points[0].p_target if len(points) == 1 else [point.p_target for point in points],
        **({"min_dcf_raw": rates.min_dcf * scale, "act_dcf_raw": rates.act_dcf * scale} if len(points) == 1 else {}),
        "file": str(system.path),
    }


class Comparison:
    """Systems on the same trials, resampled together."""

    def __init__(self, systems: Sequence[System], speakers: Speakers, costs: Costs, resampling: Resampling) -> None:
        self.systems, self.speakers, self.costs, self.resampling = systems, speakers, costs, resampling
        self.draws = [resample(each.scores, each.targets, speakers, costs, resampling) for each in systems]
        self.rows = [result(each, costs, resampling, own) for each, own in zip(systems, self.draws, strict=True)]
        points = dict(zip(MEASURES, (None, costs.points()[0]), strict=True))
        self.errors = [
            {name: errors(each.scores, each.targets, each.roc, point) for name, point in points.items()}
            for each in systems
        ]

    def p(self, a: int, b: int, measure: str) -> float:
        """Return the p-value, by resampling speakers, that two systems are equal in one of MEASURES."""
        return paired_p(self.draws[a][:, MEASURES.index(measure)], self.draws[b][:, MEASURES.index(measure)])

    def pair(self, a: int, b: int) -> Row:
        """Return the first system's EER and minDCF less the second's, with intervals and both tests."""
        row: Row = {"first": self.systems[a].name, "second": self.systems[b].name}
        for name, gaps in zip(MEASURES, (self.draws[a] - self.draws[b]).T, strict=True):
            row[f"{name}_difference"] = self.rows[a][name] - self.rows[b][name]
            row[f"{name}_low"], row[f"{name}_high"] = self.resampling.interval(gaps)
            row[f"{name}_p"] = self.p(a, b, name)
            test = mcnemar(self.errors[a][name], self.errors[b][name])
            row |= {f"{name}_mcnemar_{part}": value for part, value in test._asdict().items()}
        return row | {"missing": self.systems[a].missing}


def comparisons(
    key: Trials, paths: Sequence[Path], task: Task | None, costs: Costs, resampling: Resampling, lists: Lists
) -> list[Row]:
    """Return the tests of each pair of systems, on the trials that all of them scored."""
    systems = read_systems(key, paths, lists)
    comparison = Comparison(systems, speakers_of(systems[0].trials, task), costs, resampling)
    return [comparison.pair(a, b) for a, b in combinations(range(len(systems)), 2)]


def aligned_text(rows: Sequence[Sequence[str]]) -> str:
    """Lay out a table with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.rjust(width) if index else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    )


def results_text(rows: Sequence[Row], costs: Costs) -> str:
    def cells(row: Row) -> dict[str, str]:
        shown = {"system": row["system"], "EER %": f"{100 * row['eer']:.2f}"}
        if "eer_low" in row:
            shown["interval"] = f"{100 * row['eer_low']:.1f}-{100 * row['eer_high']:.1f}"
        for title, name in (("minDCF", "min_dcf"), ("actDCF", "act_dcf"), ("Cllr", "cllr"), ("minCllr", "min_cllr")):
            shown[title] = f"{row[name]:.4f}"
        counts = ["targets", "nontargets", *(["missing"] if any(each["missing"] for each in rows) else [])]
        return shown | {name: str(row[name]) for name in counts}

    table = [list(cells(rows[0])), *(list(cells(row).values()) for row in rows)]
    return f"{aligned_text(table)}\nCosts are normalised, at {costs}. actDCF and Cllr need calibrated scores."


def difference_cells(row: Row, measure: str) -> list[str]:
    """Return the difference of a pair of systems, its interval, and the p-values by speakers and by McNemar."""
    scale, digits = (100, 2) if measure == "eer" else (1, 4)
    value, low, high = (f"{scale * row[f'{measure}_{part}']:+.{digits}f}" for part in ("difference", "low", "high"))
    tests = [row[f"{measure}_{part}"] for part in ("p", "mcnemar_p")]
    return [value, f"{low} to {high}", *(f"{p:.2g}" if p >= 1e-6 else "<1e-06" for p in tests)]


def comparisons_text(rows: Sequence[Row], costs: Costs) -> str:
    table = [["first - second", "measure", "difference", "interval", "p (speakers)", "p (McNemar)", "missing"]]
    table += [
        [f"{row['first']} - {row['second']}", title, *difference_cells(row, name), str(row["missing"])]
        for row in rows
        for title, name in zip(("EER %", "minDCF"), MEASURES, strict=True)
    ]
    note = "McNemar's test takes trials as independent, and so overstates significance when they share speakers."
    return f"{aligned_text(table)}\nCosts are normalised, at {costs}.\n{note}"


def spreadsheet_text(rows: Sequence[Row]) -> str:
    """Return tab-separated values. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: Any) -> Any:
        if isinstance(value, list):
            return ",".join(map(str, value))
        if isinstance(value, float):
            return f"{value:.6g}"
        return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value

    text = io.StringIO()
    names = [name for name in rows[0] if name != "file"]
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [names, *([cell(row[name]) for name in names] for row in rows)]
    )
    return text.getvalue()
