"""The error rates of one system."""

import math
import unicodedata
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

CALIBRATION_LOSS = 0.1


class Rates(NamedTuple):
    """Rates are fractions, costs are normalised, and Cllr is in bits."""

    eer: float
    min_dcf: float
    act_dcf: float
    cllr: float
    min_cllr: float

    @property
    def calibrated(self) -> bool:
        """Whether the scores serve as log-likelihood ratios: they lose little to the best calibration."""
        return self.cllr < 1 and self.cllr - self.min_cllr <= CALIBRATION_LOSS


class Curve(NamedTuple):
    """What a DET plot shows of a system. `actual` holds the miss and false-alarm rates at each Bayes threshold."""

    name: str
    roc: Roc
    actual: Sequence[tuple[float, float]] = ()


def actual_rates(scores: FloatArray, targets: BoolArray, point: Point) -> tuple[float, float]:
    """Return the miss and false-alarm rates of taking the scores for log-likelihood ratios, at the Bayes threshold."""
    accepted = scores >= -point.log_odds
    return float((~accepted[targets]).mean()), float(accepted[~targets].mean())


def minimum_dcf(roc: Roc, costs: Costs) -> float:
    return sum(roc.min_dcf(point) for point in costs.points()) / len(costs.points())


def actual_dcf(scores: FloatArray, targets: BoolArray, point: Point) -> float:
    return float(np.dot(point.weights(), actual_rates(scores, targets, point)))


def bayes_errors(
    scores: FloatArray, targets: BoolArray, roc: Roc, log_odds: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the normalised actual and minimum costs at each of several prior log odds."""
    miss, false_alarm = np.exp(np.maximum(log_odds, 0)), np.exp(np.maximum(-log_odds, 0))
    missed, rejected = (
        np.searchsorted(np.sort(own), -log_odds) / len(own) for own in (scores[targets], scores[~targets])
    )
    least = np.outer(miss, roc.misses[roc.hull]) + np.outer(false_alarm, roc.false_alarms[roc.hull])
    return miss * missed + false_alarm * (1 - rejected), least.min(axis=1)


def cllr(scores: FloatArray, targets: BoolArray) -> float:
    """Return the cost of the scores as log-likelihood ratios (Brümmer and du Preez, 2006)."""
    return float(softplus(-scores[targets]).mean() + softplus(scores[~targets]).mean()) / (2 * math.log(2))


def error_rates(scores: FloatArray, targets: BoolArray, costs: Costs | None = None, roc: Roc | None = None) -> Rates:
    """Return every rate. Where the costs have several priors, a DCF is the mean over them."""
    scores, targets = np.asarray(scores, np.float64), np.asarray(targets, bool)
    if scores.shape != targets.shape or targets.all() or not targets.any() or not np.isfinite(scores).all():
        raise DataError("error rates need a finite score for each label, and both target and non-target trials.")
    roc, costs = roc or roc_of(scores, targets), costs or Costs()
    actual = sum(actual_dcf(scores, targets, point) for point in costs.points()) / len(costs.points())
    return Rates(roc.eer(), minimum_dcf(roc, costs), actual, cllr(scores, targets), roc.min_cllr())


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

    @property
    def title(self) -> str:
        """The name, with the count of any trials that were left out."""
        return f"{self.name} ({self.missing} missing)" if self.missing else self.name

    def curve(self, costs: Costs) -> Curve:
        points = costs.points() if self.rates(costs).calibrated else []
        return Curve(self.title, self.roc, [actual_rates(self.scores, self.targets, point) for point in points])


def printable(text: str) -> str:
    """Replace what a terminal, a page or a plot cannot show: control characters, and bytes that are not UTF-8."""
    return "".join("\ufffd" if unicodedata.category(each) in ("Cc", "Cs") else each for each in text)


def system_names(paths: Sequence[Path]) -> list[str]:
    """Name each system after its file, or after its whole path if two files have one name."""
    stems = [path.stem if path.suffix in (".txt", ".tsv", ".csv", ".scores") else path.name for path in paths]
    names = [stem if stems.count(stem) == 1 else str(path) for stem, path in zip(stems, paths, strict=True)]
    return [printable(name) for name in names]


def read_system(key: Trials, path: Path, name: str, lists: Lists) -> System:
    (read,) = lists.scores([path])
    trials, scores = align(key, [read], lists.skip_missing)
    return System(
        name, path, trials, scores[:, 0], trials.targets(), len(key) - len(trials), len(read.trials) - len(trials)
    )


def read_systems(key: Trials, paths: Sequence[Path], lists: Lists) -> list[System]:
    """Return systems on the same trials: those of the key that all of them scored."""
    trials, scores = align(key, lists.scores(paths), lists.skip_missing)
    targets = trials.targets()
    return [
        System(name, path, trials, np.ascontiguousarray(own), targets, len(key) - len(trials))
        for name, path, own in zip(system_names(paths), paths, scores.T, strict=True)
    ]
