"""Operating points of the detection cost function."""

import math
from typing import NamedTuple

from sv.records import Settings, setting


class Point(NamedTuple):
    """The costs of a miss and a false alarm, and the prior of a target."""

    c_miss: float
    c_fa: float
    p_target: float

    @property
    def log_odds(self) -> float:
        """The effective prior's log odds. The Bayes threshold on a log-likelihood ratio is its negative."""
        return math.log(self.c_miss * self.p_target) - math.log(self.c_fa * (1 - self.p_target))

    @property
    def default_cost(self) -> float:
        """The cost of the better of accepting and rejecting everything, by which costs are normalised."""
        return min(self.c_miss * self.p_target, self.c_fa * (1 - self.p_target))

    def weights(self) -> tuple[float, float]:
        """Return what the miss and false-alarm rates are multiplied by in the normalised cost."""
        return self.c_miss * self.p_target / self.default_cost, self.c_fa * (1 - self.p_target) / self.default_cost


_CLASSIC = (10.0, 1.0, (0.01,))
# Cmiss, Cfa, and the priors over which the cost is averaged.
PRESETS: dict[str, tuple[float, float, tuple[float, ...]]] = {
    **{f"sre{year:02d}": _CLASSIC for year in (1, 2, 3, 4, 5, 6, 8)},
    "sre10": (1.0, 1.0, (0.001,)),
    "sre16": (1.0, 1.0, (0.01, 0.005)),
    "sre18": (1.0, 1.0, (0.01, 0.005)),
    "sre21": (1.0, 1.0, (0.01, 0.05)),
    "voxceleb": (1.0, 1.0, (0.01,)),
}


class Costs(Settings, tag="costs"):
    preset: str = setting("sre08", "An evaluation's costs and prior; sre08 is 10, 1 and 0.01.", choices=tuple(PRESETS))
    c_miss: float | None = setting(None, "Cost of a miss, in place of the preset's.", least=1e-9, most=1e9)
    c_fa: float | None = setting(None, "Cost of a false alarm, in place of the preset's.", least=1e-9, most=1e9)
    p_target: float | None = setting(None, "Prior of a target, in place of the preset's.", least=1e-9, most=0.999999)

    def points(self) -> list[Point]:
        c_miss, c_fa, priors = PRESETS[self.preset]
        return [
            Point(self.c_miss or c_miss, self.c_fa or c_fa, each)
            for each in ([self.p_target] if self.p_target else priors)
        ]

    @property
    def log_odds(self) -> float:
        return sum(point.log_odds for point in self.points()) / len(self.points())

    def __str__(self) -> str:
        first, priors = self.points()[0], " and ".join(f"{point.p_target:g}" for point in self.points())
        return f"Cmiss {first.c_miss:g}, Cfa {first.c_fa:g}, Ptarget {priors}"
