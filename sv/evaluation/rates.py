"""The error rates of one system."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.corpus.scores import align
from sv.corpus.trials import Trials
from sv.errors import DataError
from sv.scoring.costs import Costs, Point
from sv.scoring.fuse import Lists
from sv.scoring.fusion import softplus
from sv.scoring.roc import Roc, roc_of


class Rates(NamedTuple):
    """Rates are fractions, costs are normalised, and Cllr is in bits."""

    eer: float
    min_dcf: float
    act_dcf: float
    cllr: float
    min_cllr: float


def actual_dcf(scores: FloatArray, targets: BoolArray, point: Point) -> float:
    """Return the cost of taking the scores for log-likelihood ratios, at the Bayes threshold."""
    accepted = scores >= -point.log_odds
    miss, false_alarm = point.weights()
    return float(miss * (1 - accepted[targets].mean()) + false_alarm * accepted[~targets].mean())


def cllr(scores: FloatArray, targets: BoolArray) -> float:
    """Return the cost of the scores as log-likelihood ratios (Brümmer and du Preez, 2006)."""
    return float(softplus(-scores[targets]).mean() + softplus(scores[~targets]).mean()) / (2 * math.log(2))


def error_rates(scores: FloatArray, targets: BoolArray, costs: Costs | None = None, roc: Roc | None = None) -> Rates:
    """Return every rate. Where the costs have several priors, a DCF is the mean over them."""
    scores, targets = np.asarray(scores, np.float64), np.asarray(targets, bool)
    if scores.shape != targets.shape or targets.all() or not targets.any() or not np.isfinite(scores).all():
        raise DataError("error rates need a finite score for each label, and both target and non-target trials.")
    roc, points = roc or roc_of(scores, targets), (costs or Costs()).points()
    least = sum(roc.min_dcf(point) for point in points) / len(points)
    actual = sum(actual_dcf(scores, targets, point) for point in points) / len(points)
    return Rates(roc.eer(), least, actual, cllr(scores, targets), roc.min_cllr())


@dataclass(frozen=True, eq=False)
class System:
    """A score file joined with a key. `missing` counts trials without a score, and `unlisted` the reverse."""

    name: str
    path: Path
    trials: Trials
    scores: FloatArray
    targets: BoolArray
    missing: int
    unlisted: int = 0

    @cached_property
    def roc(self) -> Roc:
        return roc_of(self.scores, self.targets)

    def rates(self, costs: Costs) -> Rates:
        return error_rates(self.scores, self.targets, costs, self.roc)


def system_names(paths: Sequence[Path]) -> list[str]:
    """Name each system after its file, or after its whole path if two files have one name."""
    stems = [path.stem if path.suffix in (".txt", ".tsv", ".csv", ".scores") else path.name for path in paths]
    return [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]


def read_system(key: Trials, path: Path, name: str, lists: Lists) -> System:
    (read,) = lists.scores([path])
    trials, scores = align(key, [read], lists.skip_missing)
    return System(
        name, path, trials, scores[:, 0], trials.targets(), len(key) - len(trials), len(read.trials) - len(trials)
    )
