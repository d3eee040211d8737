"""Score files: `model utterance score`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from sv.arrays import FloatArray
from sv.corpus import text
from sv.corpus.fields import Fields, Layout, head, number
from sv.corpus.trials import Trials, column_roles, first_of_each, pairs_of
from sv.errors import DataError
from sv.progress import log

ROLES = ["model", "utterance", "score"]
# Anything larger stands for infinity, and its square would overflow.
LARGEST = 1e100


@dataclass(frozen=True, eq=False)
class Scores:
    """One score for each of some trials."""

    trials: Trials
    values: FloatArray

    def of(self, wanted: Trials) -> FloatArray:
        """Return the scores of the wanted trials, with NaN for those that have none."""
        return np.append(self.values, np.nan)[self.trials.find(wanted)]

    def write(self, file: TextIO) -> None:
        if not np.isfinite(self.values).all():
            trial = int(np.flatnonzero(~np.isfinite(self.values))[0])
            raise DataError(
                f"{self.trials.describe(trial)} scores {self.values[trial]}. Check the scale of the inputs."
            )
        pairs = zip(self.trials.pairs(), map(float, self.values), strict=True)
        file.writelines(f"{model} {utterance} {value:.9g}\n" for (model, utterance), value in pairs)


def _guess_roles(path: Path, rows: list[list[str]]) -> list[str]:
    if any(len(row) < 3 for row in rows):
        return ROLES
    first, third = ([number(row[index].replace(",", ".")) for row in rows] for index in (0, 2))
    if not all(map(math.isfinite, first)):
        return ROLES
    if not any(map(math.isfinite, third)) and not all(value.is_integer() for value in first):
        return ["score", "model", "utterance"]
    if all(row[2].isdigit() for row in rows) and not all(value.is_integer() for value in first):
        raise DataError(
            f"{path}: both the first and the third column could be the scores. Pass --score-columns "
            "model,utterance,score or --score-columns score,model,utterance, or add that as a header."
        )
    return ROLES


def read_scores(path: Path, columns: Sequence[str] = ()) -> Scores:
    """Read a score file. `columns` names their order where the file cannot."""
    layout = Layout.of(path, ROLES)
    if columns:
        roles = column_roles(columns, *ROLES)
    else:
        roles = layout.roles or _guess_roles(path, [layout.split(line) for _, line in head(path)])
    fields = Fields(path, layout, roles.index("score"))
    form = " ".join(roles)
    if (wrong := np.flatnonzero((fields.lengths > len(roles)) | (fields.lengths <= roles.index("score")))).size:
        raise fields.error(wrong[0], f"is not '{form}'. Correct the line, or name the columns with --score-columns.")
    if (bad := np.flatnonzero(~(np.abs(fields.numbers) < LARGEST))).size:
        raise fields.error(
            bad[0],
            f"has a score that is not a finite number ({len(bad)} of {len(fields)} lines do). "
            f"Lines are '{form}'; correct them or score those trials again.",
        )
    trials = pairs_of(fields, roles)
    keep = first_of_each(trials, fields.numbers, "score")
    return Scores(trials, fields.numbers) if keep is None else Scores(trials.subset(keep), fields.numbers[keep])


def holds_scores(path: Path) -> bool:
    """Tell whether a file starts like a score file, and not like a key, whose labels may be numbers too."""
    try:
        rows = [text.split(line) for _, line in head(path)]
    except DataError:
        return False
    if not rows or any(len(row) != 3 for row in rows):
        return not rows
    if all(row[2] in ("0", "1", "-1") for row in rows) or all(
        row[0] in ("0", "1") and row[2].isdigit() for row in rows
    ):
        return False
    return all(math.isfinite(number(row[2])) for row in rows)


def align(wanted: Trials, systems: Sequence[Scores], skip_missing: bool) -> tuple[Trials, FloatArray]:
    """Return the wanted trials that every system scored, and their scores as (trials, systems)."""
    values = np.column_stack([system.of(wanted) for system in systems])
    missing = np.isnan(values)
    for system, absent in zip(systems, missing.T, strict=True):
        if absent.any() and (not skip_missing or absent.all()):
            swapped = absent.all() and set(system.trials.models) <= set(wanted.utterances)
            remedy = "Score them, or pass --skip-missing to use the rest."
            if absent.all():
                remedy = "Check the order of the columns." if swapped else "Check that the two files belong together."
            raise DataError(
                f"{wanted.describe(int(absent.argmax()))} has no score in {system.trials.path} "
                f"({absent.sum()} of {len(wanted)} trials have none). {remedy}"
            )
    if not missing.any():
        return wanted, values
    keep = np.asarray(~missing.any(axis=1))
    log.warning("%d of %d trials of %s have no score and are left out", (~keep).sum(), len(wanted), wanted.path)
    return wanted.subset(keep), values[keep]
