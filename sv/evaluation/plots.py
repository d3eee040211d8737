"""DET and ROC curves, score distributions, and Tippett and Bayes-error plots."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sv.arrays import BoolArray, FloatArray, batches
from sv.evaluation.canvas import COLOURS, MARKERS, Panel, line_style
from sv.evaluation.rates import Curve, bayes_errors
from sv.scoring.costs import Costs
from sv.scoring.roc import Roc

DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.1, 0.5, 2, 5, 10, 20, 40, 60, 80, 95, 99]) / 100
_DEVIATES = np.linspace(-6, 6, 4801)
_RATES = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in _DEVIATES.tolist()])
GUIDE: dict[str, Any] = {"color": "#777777", "linewidth": 0.6}
TARGETS, NONTARGETS = line_style(0), line_style(1)


def probit(rates: Any) -> FloatArray:
    """Return normal deviates, held within ±6."""
    return np.asarray(np.interp(rates, _RATES, _DEVIATES))


def sampled(roc: Roc, levels: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the miss and false-alarm rates wherever either crosses a level.

    Few points then stand for any number of trials, and a tie, which is straight in the ROC, bends as it should.
    """
    along = roc.misses - roc.false_alarms
    crossings = np.interp(levels, roc.misses, along), np.interp(-levels, -roc.false_alarms, along)
    # The corners at which each kind of error ends, which no level between 0 and 1 reaches.
    ends = [-1, along[roc.misses == 0][-1], along[roc.false_alarms == 0][0], 1]
    places = np.unique(np.concatenate([*crossings, ends]))
    return np.interp(places, along, roc.misses), np.interp(places, along, roc.false_alarms)


def _least_costs(roc: Roc, costs: Costs) -> FloatArray:
    best = [roc.costs(point).argmin() for point in costs.points()]
    return np.column_stack([roc.misses[best], roc.false_alarms[best]])


def _det_ticks(curves: Sequence[Curve], costs: Costs) -> FloatArray:
    """Return ticks from 0.1% to 40%, or further where an operating point lies further."""
    marks = np.concatenate(
        [[each.roc.eer(), *_least_costs(each.roc, costs).flat, *np.ravel(each.actual)] for each in curves]
    )
    marks = marks[(marks > 0) & (marks < 1)]
    low, high = min(marks.min(initial=1) / 1.2, 0.001), max(marks.max(initial=0) * 1.1, 0.4)
    first, last = np.searchsorted(DET_TICKS, low * 1.001) - 1, np.searchsorted(DET_TICKS, high * 0.999)
    return DET_TICKS[max(first, 0) : last + 1]


def _det_axes(axes: Axes, ticks: FloatArray) -> None:
    low, high = probit(ticks[[0, -1]])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(probit(ticks), [f"{100 * tick:g}" for tick in ticks])
    axes.set(xlim=(low - 0.04, high), ylim=(low - 0.04, high), xlabel="False alarms (%)", ylabel="Misses (%)")
    axes.plot([low, high], [low, high], **GUIDE)


def _roc_axes(axes: Axes) -> None:
    axes.set(xlim=(-1, 100), ylim=(0, 101), xlabel="False alarms (%)", ylabel="Targets accepted (%)")
    axes.plot([0, 100], [100, 0], **GUIDE)


def _line(roc: Roc, ticks: FloatArray | None, count: int) -> tuple[FloatArray, FloatArray]:
    """Return x and y along a DET curve between these ticks or, for None, along a ROC."""
    if ticks is None:
        return _place(*sampled(roc, np.linspace(0, 1, count)[1:-1]), ticks)
    low, high = probit(ticks[[0, -1]])
    misses, false_alarms = sampled(roc, np.interp(np.linspace(low - 0.1, high + 0.1, count), _DEVIATES, _RATES))
    # A rate of 0 has no place on these axes. Where too few trials allow none between it and them, it takes their edge.
    x, y = (
        np.maximum(probit(rates), low) if corners[corners > 0].min() >= ticks[0] else probit(rates)
        for rates, corners in ((false_alarms, roc.false_alarms), (misses, roc.misses))
    )
    return x, y


def _place(misses: FloatArray, false_alarms: FloatArray, ticks: FloatArray | None) -> tuple[FloatArray, FloatArray]:
    if ticks is None:
        return 100 * false_alarms, 100 * (1 - misses)
    return probit(np.clip(false_alarms, ticks[0], ticks[-1])), probit(np.clip(misses, ticks[0], ticks[-1]))


def _draw_curves(
    axes: Axes, shown: Sequence[Curve], rest: Sequence[Curve], costs: Costs, ticks: FloatArray | None
) -> None:
    if ticks is None:
        _roc_axes(axes)
    else:
        _det_axes(axes, ticks)
    for curve in rest:
        axes.plot(*_line(curve.roc, ticks, 100), color="#d0d0d0", linewidth=0.5, zorder=1.8)
    for index, curve in enumerate(shown):
        axes.plot(*_line(curve.roc, ticks, 500), **line_style(index))
        mark: dict[str, Any] = {"marker": MARKERS[index], "color": COLOURS[index], "linestyle": "", "clip_on": False}
        for points, face, size in ((_least_costs(curve.roc, costs), None, 5.5), (curve.actual, "none", 8)):
            misses, false_alarms = np.reshape(points, (-1, 2)).T
            axes.plot(*_place(misses, false_alarms, ticks), zorder=3, markerfacecolor=face, markersize=size, **mark)


def trade_offs(curves: Sequence[Curve], costs: Costs, kind: str = "det") -> list[Panel]:
    """Return DET or ROC panels. Each names at most six systems, and has the others faint behind them."""
    ticks = _det_ticks(curves, costs) if kind == "det" else None
    panels, count = [], math.ceil(len(curves) / len(COLOURS))
    for shown in batches(curves, math.ceil(len(curves) / count)):
        legend = [(each.name, line_style(k) | {"marker": MARKERS[k]}) for k, each in enumerate(shown)]
        rest = [each for each in curves if not any(each is own for own in shown)]
        actual = "; open: actDCF" if any(each.actual for each in shown) else ""
        draw = partial(_draw_curves, shown=shown, rest=rest, costs=costs, ticks=ticks)
        panels.append(Panel(draw, 3.5, 3.5, f"{costs}\nFilled marks: minDCF{actual}", legend))
    return panels


def _span(scores: FloatArray, targets: BoolArray | None) -> tuple[float, float]:
    """Return a range that holds all of each class but its outliers."""
    classes = [scores] if targets is None else [scores[targets], scores[~targets]]
    ends = np.array([np.quantile(each, [0.001, 0.999]) for each in classes])
    low, high = ends.min(), ends.max()
    margin = max(0.04 * (high - low), 1e-6 * abs(high)) or 1
    return float(low - margin), float(high + margin)


def distributions(name: str, scores: FloatArray, targets: BoolArray | None, threshold: float | None = None) -> Panel:
    """Return histograms of the two classes, or of all scores if there are no labels."""

    def draw(axes: Axes) -> None:
        span = _span(scores, targets)
        classes = (
            [(scores, TARGETS)] if targets is None else [(scores[targets], TARGETS), (scores[~targets], NONTARGETS)]
        )
        for own, style in classes:
            counts, edges = np.histogram(own, int(np.clip(2 * len(own) ** 0.4, 12, 60)), span)
            heights = counts / (len(own) * (edges[1] - edges[0]))
            axes.plot(np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), **style)
        if threshold is not None and span[0] < threshold < span[1]:
            axes.axvline(threshold, **GUIDE)
        axes.set(xlim=span, ylim=(0, None), xlabel="Score", ylabel="Density", yticks=[])
        axes.locator_params(axis="x", nbins=5)

    return Panel(draw, 2.2, 1.3, name, [] if targets is None else [("Targets", TARGETS), ("Non-targets", NONTARGETS)])


def tippett(name: str, scores: FloatArray, targets: BoolArray) -> Panel:
    """Return the share of each class whose likelihood ratio is at least each value."""

    def draw(axes: Axes) -> None:
        low, high = _span(scores, targets)
        grid = np.linspace(min(low, -1), max(high, 1), 400)
        for own, style in ((scores[targets], TARGETS), (scores[~targets], NONTARGETS)):
            axes.plot(grid / math.log(10), 100 * (1 - np.searchsorted(np.sort(own), grid) / len(own)), **style)
        axes.axvline(0, **GUIDE)
        axes.set(ylim=(-1, 101), xlabel="log₁₀ likelihood ratio", ylabel="Trials at or above it (%)")
        axes.margins(x=0)

    return Panel(draw, 3.5, 2.1, name, [("Targets", TARGETS), ("Non-targets", NONTARGETS)])


def bayes_error(name: str, scores: FloatArray, targets: BoolArray, roc: Roc, costs: Costs) -> Panel:
    """Return the normalised actual and minimum cost at each prior (Brümmer and de Villiers, 2011)."""

    def draw(axes: Axes) -> None:
        reach = max(7, *(abs(point.log_odds) + 1 for point in costs.points()))
        log_odds = np.linspace(-reach, reach, 281)
        for index, values in enumerate(bayes_errors(scores, targets, roc, log_odds)):
            axes.plot(log_odds, values, **line_style(index))
        axes.axhline(1, **GUIDE)
        for point in costs.points():
            axes.axvline(point.log_odds, **GUIDE)
        axes.set(xlim=(-reach, reach), ylim=(0, 1.25), xlabel="Prior log odds of a target", ylabel="Normalised cost")

    return Panel(draw, 3.5, 2.1, name, [("Actual", line_style(0)), ("Minimum", line_style(1))])
