"""From a system's score to a log-likelihood ratio that claims no more than the calibration data supports."""

import math
from collections.abc import Iterator

import numpy as np

from sv.arrays import BoolArray, FloatArray
from sv.errors import DataError
from sv.records import Record

# Speech is unlike the calibration data's if it lies this factor outside the range of 95% of that.
SLACK = 1.5


class Calibration(Record, tag="calibration"):
    """llr = scale·score + offset, within `lowest` and `highest`. The ranges are seconds of speech."""

    scale: float
    offset: float
    lowest: float
    highest: float
    enrolment_range: FloatArray
    test_range: FloatArray
    source: str

    def __call__(self, score: float) -> float:
        return min(max(self.scale * score + self.offset, self.lowest), self.highest)

    def doubts(self, llr: float, enrolment: list[float], test: list[float]) -> Iterator[str]:
        """Yield what a reader of this ratio should know, given the seconds of speech on each side."""
        for role, own, (low, high) in (("enrolment", enrolment, self.enrolment_range), ("test", test, self.test_range)):
            for seconds in own:
                if not low / SLACK <= seconds <= high * SLACK:
                    yield f"{seconds:.1f} s of {role} speech is unlike the calibration data's {low:.1f} to {high:.1f} s"
        if llr in (self.lowest, self.highest):
            yield "the ratio is held at the most that the calibration data can support"


def calibrate(
    scores: FloatArray,
    targets: BoolArray,
    independent: tuple[int, int],
    enrolment: FloatArray,
    test: FloatArray,
    source: str,
) -> Calibration:
    """Fit by logistic regression. `independent` counts the target and the non-target comparisons that differ.

    By the rule of succession, n comparisons cannot show that an error is rarer than 1 in n + 1. That bounds the ratio
    (after Vergeer et al., 2016), and one misleading trial added to each class keeps the slope finite.
    """
    from sv.scoring.fusion import logistic

    misleading = [np.median(scores[~targets]), np.median(scores[targets])]
    fusion = logistic(np.append(scores, misleading)[:, None], np.append(targets, [True, False]), 0.0)
    if not fusion.weights[0] > 0:
        raise DataError(f"on {source}, this system is no better than chance. Pack another, or add data.")
    ranges = (np.percentile(seconds, [2.5, 97.5]) for seconds in (enrolment, test))
    lowest, highest = -math.log1p(independent[0]), math.log1p(independent[1])
    return Calibration(float(fusion.weights[0]), fusion.offset, lowest, highest, next(ranges), next(ranges), source)
