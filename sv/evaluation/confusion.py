"""The confusion plot of closed-set identification."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from sv.arrays import FloatArray, IntArray
from sv.evaluation.canvas import Panel
from sv.evaluation.rates import printable

MOST_NAMES, MOST_CELLS, LONGEST_NAME = 50, 400, 7


def shares(count: int, spoke: IntArray, chosen: IntArray, weights: FloatArray) -> FloatArray:
    """Return the share of each speaker's tests that go to each speaker. Very many speakers are pooled in runs."""
    cells = min(count, MOST_CELLS)
    table = np.bincount(spoke * cells // count * cells + chosen * cells // count, weights, cells**2).reshape(cells, -1)
    totals = table.sum(axis=1, keepdims=True)
    return np.divide(table, totals, out=np.full(table.shape, np.nan), where=totals > 0)


def _label(name: str) -> str:
    half = LONGEST_NAME // 2
    return printable(name if len(name) <= LONGEST_NAME else f"{name[:half]}…{name[-half:]}")


def confusions(title: str, names: Sequence[str], spoke: IntArray, chosen: IntArray, weights: FloatArray) -> Panel:
    """Return a matrix with a row for each true speaker. That of a speaker with no tests is grey."""

    def draw(axes: Axes) -> None:
        count = len(names)
        axes.set_facecolor("#dddddd")
        # The root keeps a single error among many tests visible.
        table = np.sqrt(shares(count, spoke.astype(np.int64), chosen.astype(np.int64), weights))
        axes.imshow(table, "Blues", vmin=0, vmax=1, interpolation="nearest", extent=(0, count, count, 0))
        shown = np.arange(0, count, -(-count // MOST_NAMES))
        labels = [_label(names[index]) for index in shown.tolist()]
        axes.set_xticks(shown + 0.5, labels, rotation=90, fontsize=5)
        axes.set_yticks(shown + 0.5, labels, fontsize=5)
        axes.set(xlabel="Chosen speaker", ylabel="True speaker")
        axes.xaxis.labelpad = axes.yaxis.labelpad = 1
        axes.tick_params(length=1.5, pad=1)
        axes.grid(False)

    return Panel(draw, 3.8, 3.8, f"{title}\nDarker: a larger share of the speaker's tests")
