"""Results of systems and of pairs of systems, as rows for people, spreadsheets and programs."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from sv.corpus.scores import align
from sv.corpus.task import Task
from sv.corpus.trials import Trials
from sv.evaluation.rates import System, error_rates, system_names
from sv.evaluation.significance import Resampling, differences, mcnemar, resample
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists
from sv.scoring.speakers import Speakers, speakers_of

Row = dict[str, Any]


def result(system: System, costs: Costs, speakers: Speakers | None = None, resampling: Resampling | None = None) -> Row:
    """Return a system's rates, its counts and the operating point, with intervals if the speakers are given."""
    rates, points = system.rates(costs), costs.points()
    row: Row = {"system": system.name, **rates._asdict()}
    if speakers is not None and resampling is not None:
        draws = resample(system.scores, system.targets, speakers, costs, resampling)
        row["eer_low"], row["eer_high"] = resampling.interval(draws[:, 0])
        row["min_dcf_low"], row["min_dcf_high"] = resampling.interval(draws[:, 1])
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


def comparisons(
    key: Trials, paths: Sequence[Path], task: Task | None, costs: Costs, resampling: Resampling, lists: Lists
) -> Iterator[Row]:
    """Yield the tests of each pair of systems, on the trials that all of them scored."""
    trials, scores = align(key, lists.scores(paths), lists.skip_missing)
    targets, speakers = trials.targets(), speakers_of(trials, task)
    rates = [error_rates(own, targets, costs) for own in scores.T]
    draws = [resample(own, targets, speakers, costs, resampling) for own in scores.T]
    names = system_names(paths)
    for a, b in combinations(range(len(paths)), 2):
        row: Row = {"first": names[a], "second": names[b]}
        observed = [rates[a].eer - rates[b].eer, rates[a].min_dcf - rates[b].min_dcf]
        found = differences(observed, draws[a], draws[b], resampling)
        for name, difference, point in zip(("eer", "min_dcf"), found, (None, costs.points()[0]), strict=True):
            test = mcnemar(scores[:, a], scores[:, b], targets, point)
            row |= {
                f"{name}_difference": difference.value,
                f"{name}_low": difference.low,
                f"{name}_high": difference.high,
            }
            row |= {
                f"{name}_p": difference.p,
                **{f"{name}_mcnemar_{part}": value for part, value in test._asdict().items()},
            }
        yield row | {"missing": len(key) - len(trials)}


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


def comparisons_text(rows: Sequence[Row], costs: Costs) -> str:
    table = [["first - second", "measure", "difference", "interval", "p (speakers)", "p (McNemar)", "missing"]]
    for row in rows:
        for title, name, scale, digits in (("EER %", "eer", 100, 2), ("minDCF", "min_dcf", 1, 4)):
            value, low, high = (
                f"{scale * row[f'{name}_{part}']:+.{digits}f}" for part in ("difference", "low", "high")
            )
            tests = [f"{row[f'{name}_{part}']:.2g}" for part in ("p", "mcnemar_p")]
            table.append(
                [f"{row['first']} - {row['second']}", title, value, f"{low} to {high}", *tests, str(row["missing"])]
            )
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
