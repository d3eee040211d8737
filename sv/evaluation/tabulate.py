"""A plan's tables, figures and claims, from the score files of its systems."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from sv.corpus.task import Task
from sv.evaluation import canvas, plots
from sv.evaluation.plan import Figure, Plan
from sv.evaluation.rates import System, read_systems
from sv.evaluation.results import Comparison, result, spreadsheet_text
from sv.evaluation.significance import Resampling
from sv.files import write_text
from sv.scoring.costs import Costs
from sv.scoring.fuse import Lists
from sv.scoring.speakers import speakers_of

LEVEL = 0.05


def _markdown(rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]])


def _claims(plan: Plan, systems: Mapping[str, System], task: Task, costs: Costs) -> Iterator[list[str]]:
    yield ["Claim", "EER %", "Holds here", "p (speakers)", "p (McNemar)"]
    speakers = speakers_of(next(iter(systems.values())).trials, task)
    for claim in plan.claims:
        pair = [systems[claim.better], systems[claim.worse]]
        row = Comparison(pair, speakers, costs, Resampling()).pair(0, 1)
        verdict = ("yes" if row["eer_difference"] < 0 else "no") + (", significant" if row["eer_p"] < LEVEL else "")
        rates = " against ".join(f"{100 * each.roc.eer():.2f}" for each in pair)
        yield [claim.text, rates, verdict, *(f"{row[name]:.2g}" for name in ("eer_p", "eer_mcnemar_p"))]


def _panels(figure: Figure, systems: Mapping[str, System], costs: Costs) -> list[canvas.Panel]:
    if not figure.parameter:
        curves = [systems[own[0]].curve(costs)._replace(name=label) for label, own in figure.curves.items()]
        return plots.trade_offs(curves, costs)
    legend = [(label, canvas.line_style(k) | {"marker": canvas.MARKERS[k]}) for k, label in enumerate(figure.curves)]

    def draw(axes: Any) -> None:
        for label, style in legend:
            axes.plot([100 * systems[name].roc.eer() for name in figure.curves[label]], **style)
        axes.set_xticks(range(len(figure.values)), [f"{value:g}" for value in figure.values])
        axes.set(xlabel=figure.parameter, ylabel="EER (%)")

    return [canvas.Panel(draw, 3.5, 2.6, legend=legend)]


def tabulate(plan: Plan, task: Task, scores: Path, costs: Costs, lists: Lists, folder: Path) -> str:
    """Write tables.md, every system's rates in all.tsv, and the figures. Return the tables."""
    names = plan.systems()
    systems = dict(
        zip(names, read_systems(task.trials, [scores / f"{each}.txt" for each in names], lists), strict=True)
    )
    first = systems[names[0]]
    sections = [
        f"Each cell is the EER in % on this task's {len(first.trials):,} trials"
        + (f" ({first.missing} more have no score)" if first.missing else "")
        + f". In brackets is that of {plan.source}: another corpus, so compare orders and not values."
    ]
    if plan.claims:
        note = f"A difference is significant if p < {LEVEL} by resampling speakers, with no correction for many tests."
        sections += ["## Claims", note, _markdown(list(_claims(plan, systems, task, costs)))]
    for table in plan.tables:
        rows = [
            [label, *(f"{100 * systems[cell.system].roc.eer():.2f} ({cell.published})" if cell else "" for cell in row)]
            for label, row in table.rows
        ]
        heading = f"Table {table.name}" if table.name[0].isdigit() else table.name.capitalize()
        sections += [f"## {heading}", f"{table.title}.", _markdown([["", *table.columns], *rows])]
    text = "\n\n".join(sections) + "\n"
    write_text(folder / "tables.md", text)
    write_text(folder / "all.tsv", spreadsheet_text([result(each, costs, None, None) for each in systems.values()]))
    for figure in plan.figures:
        drawn = canvas.figure(_panels(figure, systems, costs))
        for ending in ("pdf", "png"):
            canvas.save(drawn, folder / f"figure-{figure.name}.{ending}")
    return text
