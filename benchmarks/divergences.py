"""The variational divergences beside dense float32 NumPy: python -m benchmarks.divergences GMMS..."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.results import Figure, Race, Result, tables
from benchmarks.timing import call
from benchmarks.workload import Workload
from sv.archive.files import Archives
from sv.arrays import FloatArray, single
from sv.gmm.archives import AdaptedGmms
from sv.gmm.model import Gmm
from sv.gmm.variational import Pruning, Tightening, Variational
from sv.threads import set_threads

# sv compares all pairs of this many GMMs, and NumPy all pairs of every so many of those.
GMMS, THINNING = 400, 25


class Dense:
    """One product gives every pair of components. What depends on one GMM alone is worked out once."""

    def __init__(self, gmm: Gmm) -> None:
        log_determinants = np.log(gmm.variances).sum(axis=1, keepdims=True)
        constants = (gmm.means**2 * gmm.precisions).sum(axis=1, keepdims=True) + log_determinants
        ones = np.ones_like(constants)
        self.left = single(np.hstack([gmm.means, gmm.means**2 + gmm.variances, ones, log_determinants + gmm.dim]))
        self.right = single(np.hstack([2 * gmm.means * gmm.precisions, -gmm.precisions, -constants, ones]).T / 2)
        self.weights = single(gmm.weights)
        self.own = self.cross(self)

    def affinities(self, target: "Dense") -> FloatArray:
        values = self.left @ target.right
        return np.exp(np.maximum(values, -40, out=values), out=values)

    def cross(self, target: "Dense") -> float:
        return -self.weights @ np.log(self.affinities(target) @ target.weights)

    def variational(self, target: "Dense") -> float:
        return self.cross(target) - self.own

    def bound(self, target: "Dense") -> float:
        affinities, settings, last = self.affinities(target), Tightening(), np.inf
        shares = np.outer(self.weights, target.weights)
        for _ in range(settings.iterations):
            shares *= affinities
            np.maximum(shares, 1e-20, out=shares)
            ratios = self.weights / (shares @ np.ones_like(target.weights))
            if last - (bound := self.weights @ np.log(ratios)) < settings.tolerance * (abs(bound) + 0.01):
                break
            shares *= target.weights / (ratios @ shares)
            shares *= ratios[:, None]
            last = bound
        return bound


def compare(archives: AdaptedGmms) -> Iterator[Result]:
    """sv's time includes choosing each GMM's pairs of components, and NumPy's leaves its preparation out."""
    gmms = [archives[name] for name in list(archives)[:: max(1, len(archives) // GMMS)][:GMMS]]
    dense, found = [Dense(gmm) for gmm in gmms[::THINNING]], {}
    distinct = ~np.eye(len(dense), dtype=bool)

    def ours(iterations: int) -> None:
        divergence = Variational(tuple(archives.ubms.values()), Pruning().prune, iterations, Tightening().tolerance)
        divergence = divergence.suited_to(gmms[:: 1 + len(gmms) // 64])
        anchored = [divergence.anchored(gmm) for gmm in gmms]
        found["ours"] = divergence.between(anchored, anchored)[::THINNING, ::THINNING][distinct]

    def theirs(method: str) -> None:
        found["theirs"] = np.array([getattr(a, method)(b) for a in dense for b in dense if a is not b])

    set_threads(1)
    try:
        for kind, method, iterations in (
            ("variational", "variational", 0),
            ("variational-bound", "bound", Tightening().iterations),
        ):
            with threadpool_limits(1):
                usage, rival = call(partial(ours, iterations)), call(partial(theirs, method))
            size = f"{len(gmms)}² pairs of {gmms[0].components} components"
            peer = f"dense NumPy (scaled from {distinct.sum()} pairs)", rival.times(len(gmms) ** 2 / distinct.sum())
            yield Race(f"`{kind}` divergences, in process", size, usage, None, *peer, 10)
            error = 100 * np.abs(found["ours"] / found["theirs"] - 1).max()
            yield Figure(f"`{kind}`: largest difference from the dense divergence, %", error, 1)
    finally:
        set_threads(0)


def divergences(work: Workload) -> Iterator[Result]:
    adapt = "map-adapt", "--tau", 1, work.ubm(512)
    paths = [work.step(*adapt, work.features(part)) for part in ("background", "test")]
    yield from compare(AdaptedGmms(Archives(paths).all))


@click.command()
@click.argument("paths", nargs=-1, required=True, metavar="GMMS...", type=click.Path(path_type=Path, exists=True))
def main(paths: tuple[Path, ...]) -> None:
    """Time the variational divergences between the GMMs in some archives from map-adapt."""
    click.echo(tables(list(compare(AdaptedGmms(Archives(paths, "adapted-gmms").all)))))


if __name__ == "__main__":
    main(prog_name="python -m benchmarks.divergences")
