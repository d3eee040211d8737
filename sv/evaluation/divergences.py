"""How far each approximation of the KL divergence between GMMs lies from a Monte Carlo estimate."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sv import memory
from sv.archive.files import Archives
from sv.arrays import BoolArray, FloatArray, groups
from sv.corpus.draws import balanced
from sv.errors import DataError, SettingError, some
from sv.evaluation.rates import printable
from sv.evaluation.results import Row, aligned_text
from sv.gmm.archives import AdaptedGmms, identity, read_gmm
from sv.gmm.divergences import matched_pair, monte_carlo
from sv.gmm.model import Gmm
from sv.gmm.variational import Pruning, Tightening, Variational
from sv.records import setting
from sv.threads import ordered_map

REFERENCE, FEWER = "monte-carlo", "monte-carlo-tenth"
# Deviations below this are float32's rounding.
LEAST_DEVIATION = 1e-6


class Comparing(Tightening, Pruning):
    max_gmms: int = setting(24, "Most GMMs to compare, drawn evenly over their UBMs; 0 for all.", least=0)
    samples: int = setting(10000, "Samples for the Monte Carlo reference.", least=10, most=10**9)
    seed: int = setting(0, "Seed for both draws.", least=0)

    def check(self) -> None:
        if self.max_gmms == 1:
            raise SettingError("--max-gmms is 1, which leaves no pair. Give 2 or more, or 0 for all.")


class Divergences(NamedTuple):
    """Each method's KL(row ‖ column). The matched-pair bound is NaN between GMMs of different sizes."""

    names: Sequence[str]
    same_ubm: BoolArray
    values: dict[str, FloatArray]

    def deviations(self, method: str, chosen: BoolArray) -> FloatArray:
        """Return |KL - reference| / reference for those chosen pairs that have both, and a reference above 0."""
        values, reference = self.values[method][chosen], self.values[REFERENCE][chosen]
        usable = ~np.isnan(values) & (reference > 0)
        return np.maximum(np.abs(values[usable] / reference[usable] - 1), LEAST_DEVIATION)

    def kinds_of_pair(self) -> dict[str, BoolArray]:
        kinds = {"same": self.same_ubm & ~np.eye(len(self.names), dtype=bool), "different": ~self.same_ubm}
        return {name: chosen for name, chosen in kinds.items() if chosen.any()}


def estimates(gmms: Sequence[Gmm], ubms: Sequence[Gmm], settings: Comparing) -> dict[str, FloatArray]:
    """Return each method's divergences between all the GMMs."""
    values = {
        REFERENCE: monte_carlo(gmms, gmms, settings.samples, settings.seed),
        FEWER: monte_carlo(gmms, gmms, settings.samples // 10, settings.seed),
        "matched-pair": np.full((len(gmms), len(gmms)), np.nan),
    }
    for _, places in groups(np.array([gmm.components for gmm in gmms])):
        alike = [gmms[place] for place in places]
        values["matched-pair"][np.ix_(places, places)] = matched_pair(alike, alike, alike[0])
    for method, iterations in (("variational", 0), ("variational-bound", settings.iterations)):
        divergence = Variational(tuple(ubms), settings.prune, iterations, settings.tolerance).suited_to(gmms[:64])
        anchored = list(ordered_map(divergence.anchored, gmms))
        values[method] = divergence.between(anchored, anchored)
    return values


def compare_divergences(paths: Sequence[Path], settings: Comparing) -> Divergences:
    """Compare the GMMs in some archives. A plain GMM goes by its file's name, and is its own UBM."""
    inputs = Archives(paths, "adapted-gmms", "gmm")
    adapted = AdaptedGmms(inputs.of("adapted-gmms"))
    plain = {archive.name: read_gmm(archive.files[0]) for archive in inputs.of("gmm")}
    ubms = {identity(gmm): gmm for gmm in plain.values()} | adapted.ubms
    origins = {name: adapted.origin(name) for name in adapted} | {name: identity(gmm) for name, gmm in plain.items()}
    files = some([archive.name for archive in inputs.all])
    if len(origins) < 2:
        raise DataError(f"there are fewer than two GMMs in {files}. Add another archive.")
    if len(dims := sorted({ubm.dim for ubm in ubms.values()})) > 1:
        raise DataError(f"{files} hold GMMs of dimensions {dims[0]} and {dims[1]}. Use one front end for all.")
    names = balanced(origins, settings.max_gmms, settings.seed)
    keys = np.array([origins[name] for name in names])
    used = [ubms[key] for key in np.unique(keys)]
    needed = len(names) * (60 * len(names) + 50 * sum(ubm.means.size for ubm in used))
    memory.require(needed, f"comparing {len(names)} GMMs", "Lower --max-gmms.")
    gmms = [plain[name] if name in plain else adapted[name] for name in names]
    return Divergences(names, keys[:, None] == keys, estimates(gmms, used, settings))


def pair_rows(found: Divergences) -> Iterator[Row]:
    """Yield each ordered pair's divergences, with None where a method has none."""
    for pair in permutations(range(len(found.names)), 2):
        row: Row = {"source": found.names[pair[0]], "target": found.names[pair[1]]}
        row["ubms"] = "same" if found.same_ubm[pair] else "different"
        yield row | {name: None if np.isnan(each[pair]) else float(each[pair]) for name, each in found.values.items()}


def summary_rows(found: Divergences) -> Iterator[Row]:
    """Yield a row for each method, apart for pairs from one UBM and from two."""
    for ubms, chosen in found.kinds_of_pair().items():
        for method, values in found.values.items():
            if len(present := values[chosen & ~np.isnan(values)]):
                row: Row = {"method": method, "ubms": ubms, "pairs": len(present), "mean": float(present.mean())}
                deviations = found.deviations(method, chosen) if method != REFERENCE else present[:0]
                for name, share in (("deviation_10", 0.1), ("deviation_50", 0.5), ("deviation_90", 0.9)):
                    row[name] = float(np.quantile(deviations, share)) if len(deviations) else None
                yield row


def rows_text(rows: Sequence[Row]) -> str:
    def cell(name: str, value: Any) -> str:
        if isinstance(value, float):
            return f"{100 * value:.1f}" if name.startswith("deviation") else f"{value:.4f}"
        return "-" if value is None else printable(str(value))

    titles = {"mean": "mean KL", "deviation_10": "deviation %: 10th", "deviation_50": "median", "deviation_90": "90th"}
    body = [[cell(*each) for each in row.items()] for row in rows]
    return aligned_text([[titles.get(name, name) for name in rows[0]], *body])


def plot_deviations(found: Divergences, paths: Sequence[Path]) -> None:
    """Draw, for each method, the distribution over pairs of log(|KL - reference| / reference)."""
    from sv.evaluation.canvas import Panel, figure, line_style, save

    distinct = ~np.eye(len(found.names), dtype=bool)
    logs = {method: np.log(found.deviations(method, distinct)) for method in found.values if method != REFERENCE}
    logs = {method: values for method, values in logs.items() if len(values)}
    if not logs:
        raise DataError("these GMMs are all alike, so there is no deviation to plot. Add others, or leave out --plot.")
    styles = {method: line_style(index) for index, method in enumerate(sorted(logs))}

    def panel(title: str, methods: list[str]) -> Panel:
        # A few deviations near 0 would stretch the axis far to the left. They go in the first bin.
        low = min(np.quantile(logs[method], 0.02) for method in methods) - 0.2
        edges = np.linspace(low, max(logs[method].max() for method in methods) + 0.2, 61)

        def draw(axes: Any) -> None:
            for method in methods:
                counts = np.histogram(np.maximum(logs[method], low), edges)[0]
                axes.plot((edges[1:] + edges[:-1]) / 2, 100 * counts / counts.sum(), **styles[method])
            axes.set(xlabel="ln(|KL − Monte Carlo| / Monte Carlo)", ylabel="Pairs of GMMs (%)", ylim=(0, None))

        return Panel(draw, 3.4, 2.6, title, [(method, styles[method]) for method in methods])

    shown = {"Approximations": [method for method in logs if method != FEWER], "A tenth of the samples": [FEWER]}
    made = figure([panel(*each) for each in shown.items()])
    for path in paths:
        save(made, path)
