"""The stage that evaluates score files against a key."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sv.corpus.task import Task
from sv.corpus.text import lines
from sv.errors import DataError, some
from sv.evaluation.rates import read_system, system_names
from sv.evaluation.results import Row, result, spreadsheet_text
from sv.evaluation.significance import Resampling, resample
from sv.files import write_text
from sv.progress import log
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists
from sv.scoring.speakers import speakers_of


class Outputs(NamedTuple):
    det_plots: Sequence[Path] = ()
    roc_plots: Sequence[Path] = ()
    table: Path | None = None


def evaluate(
    key_path: Path,
    paths: Sequence[Path],
    task: Task | None,
    condition: str | None,
    costs: Costs,
    resampling: Resampling | None,
    lists: Lists,
    outputs: Outputs,
) -> list[Row]:
    """Return each system's results, and write the plots and the table. One system is held at a time."""
    table = outputs.table
    if table and table.is_file() and not all(line.startswith("system\teer\t") for _, line in list(lines(table))[:1]):
        raise DataError(
            f"{table} exists and is not a table of results, so it is left alone. Is --tsv's file name missing?"
        )
    key = lists.key(key_path)
    if condition is not None:
        if condition not in (known := key.conditions()):
            raise DataError(f"{key_path} has no condition '{condition}'. It has: {some(known, 20) or 'none'}.")
        key = key.subset(key.having(condition))
    key.targets()
    all_speakers = speakers_of(key, task) if resampling else None
    rows, curves = [], []
    for path, name in zip(paths, system_names(paths), strict=True):
        system = read_system(key, path, name, lists)
        if system.unlisted and condition is None:
            log.info(
                "%s: %d scores are of trials that the key does not list, and are not counted", path, system.unlisted
            )
        draws = None
        if resampling and all_speakers:
            speakers = all_speakers.subset(key.find(system.trials)) if system.missing else all_speakers
            draws = resample(system.scores, system.targets, speakers, costs, resampling)
        rows.append(result(system, costs, resampling, draws))
        if outputs.det_plots or outputs.roc_plots:
            curves.append(system.curve(costs))
    if table:
        write_text(table, spreadsheet_text(rows))
    for kind, files in (("det", outputs.det_plots), ("roc", outputs.roc_plots)):
        for file in files:
            from sv.evaluation import canvas, plots

            canvas.save(canvas.figure(plots.trade_offs(curves, costs, kind)), file)
    return rows
