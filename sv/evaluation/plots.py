"""DET and ROC plots."""

from collections.abc import Mapping
from pathlib import Path
from statistics import NormalDist

import numpy as np
from matplotlib.figure import Figure

from sv.files import replacing
from sv.scoring.costs import Costs
from sv.scoring.roc import Roc


def save(figure: Figure, path: Path) -> None:
    with replacing(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=150)


def curves(systems: Mapping[str, Roc], costs: Costs, kind: str = "det") -> Figure:
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    probit = np.vectorize(lambda p: NormalDist().inv_cdf(min(max(p, 1e-7), 1 - 1e-7)))
    for name, roc in systems.items():
        x, y = (probit(roc.false_alarms), probit(roc.misses)) if kind == "det" else (roc.false_alarms, 1 - roc.misses)
        axes.plot(x, y, label=name)
    axes.legend()
    return figure
