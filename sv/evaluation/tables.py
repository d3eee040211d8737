"""The report's tables of error rates, differences and errors."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

import numpy as np

from sv.arrays import BoolArray, FloatArray, batches, groups
from sv.corpus.trials import Trials
from sv.evaluation.breakdown import MOST_GROUPS, Grouping, highest, worst_speakers
from sv.evaluation.page import Markup, join, note, table, tag
from sv.evaluation.rates import System, minimum_dcf, printable
from sv.evaluation.results import MEASURES, Comparison, difference_cells
from sv.scoring.costs import Costs
from sv.scoring.roc import roc_of

# With more systems than these, pairs are shown as a matrix.
MOST_IN_PAIRS = 5
WORST, MOST_MATCHES = 10, 500


class Names:
    """Shows ids as the names that the user typed, where the task has those."""

    def __init__(self, typed: Mapping[str, str]) -> None:
        self.typed = typed

    def __call__(self, name: str) -> Markup:
        # Isolated, so that a name written from right to left does not reorder its neighbours.
        return tag("bdi", printable(self.typed.get(name, name)), title=name if name in self.typed else "")

    def trial(self, trials: Trials, index: int) -> list[Markup]:
        return [self(trials.models[trials.model[index]]), self(trials.utterances[trials.utterance[index]])]


def systems_table(comparison: Comparison) -> list[Markup]:
    rows, missing = [], comparison.systems[0].missing
    for system, row in zip(comparison.systems, comparison.rows, strict=True):
        cells: list[object] = [system.name]
        for name, scale, digits in (("eer", 100, 2), ("min_dcf", 1, 3)):
            value, low, high = (f"{scale * row[name + part]:.{digits}f}" for part in ("", "_low", "_high"))
            best = row[name] == min(each[name] for each in comparison.rows) and len(comparison.rows) > 1
            cells += [tag("b", value) if best else value, tag("small", f"{low}–{high}")]
        raw = not system.rates(comparison.costs).calibrated
        cells += [tag("small", f"({row[name]:.3f})") if raw else f"{row[name]:.3f}" for name in ("act_dcf", "cllr")]
        rows.append([*cells, f"{row['min_cllr']:.3f}", *[f"{missing:,}"] * bool(missing)])
    head = [
        "System",
        "EER %",
        "interval",
        "minDCF",
        "interval",
        "actDCF",
        "Cllr",
        "minCllr",
        *["Missing"] * bool(missing),
    ]
    resampling = comparison.resampling
    return [
        note(
            f"Lower is better. Costs are normalised, at {comparison.costs}. The {100 * resampling.confidence:g}% "
            f"intervals come from drawing the speakers again {resampling.resamples:,} times. actDCF and Cllr are in "
            "brackets where the scores are not calibrated."
        ),
        table(head, rows),
    ]


def _better(comparison: Comparison, a: int, b: int, measure: str) -> int:
    """Return 1 if the first system is significantly better, -1 if the second is, and else 0."""
    significant = comparison.p(a, b, measure) < 1 - comparison.resampling.confidence
    return int(significant * np.sign(comparison.rows[b][measure] - comparison.rows[a][measure]))


def _matrix(comparison: Comparison, measure: str) -> Markup:
    order = sorted(range(len(comparison.rows)), key=lambda index: comparison.rows[index][measure])
    marks = {1: "●", -1: "○", 0: ""}
    rows = [
        [
            f"{rank}. {comparison.systems[a].name}",
            *("–" if a == b else marks[_better(comparison, a, b, measure)] for b in order),
        ]
        for rank, a in enumerate(order, 1)
    ]
    return table(["", *range(1, len(order) + 1)], rows, kind="dense")


def differences_tables(comparison: Comparison, focus: int) -> list[Markup]:
    count, level = len(comparison.systems), 1 - comparison.resampling.confidence
    if count < 2:
        return []
    many = count > MOST_IN_PAIRS
    pairs = [(focus, other) for other in range(count) if other != focus] if many else combinations(range(count), 2)
    found = {pair: comparison.pair(*pair) for pair in pairs}
    parts = [
        note(
            f"A difference is significant if p < {level:.3g} on resampling the speakers, with no correction for the "
            "number of pairs. The test is paired, so it can separate systems whose intervals overlap. McNemar's test "
            "takes trials as independent, and overstates significance when they share speakers."
        )
    ]
    for measure, title in zip(MEASURES, ("EER, in points", "minDCF"), strict=True):
        verdicts = {1: tag("b", "first better"), -1: tag("b", "second better"), 0: Markup("no")}
        rows = [
            [
                row["first"],
                row["second"],
                *difference_cells(row, measure),
                verdicts[_better(comparison, *pair, measure)],
            ]
            for pair, row in found.items()
        ]
        head = ["First", "Second", "First − second", "interval", "p, speakers", "p, McNemar", "Significant"]
        parts += [tag("h3", title), table(head, rows, text=2)]
        if many:
            parts += [
                note("All pairs: ● the row is significantly better, ○ it is worse."),
                _matrix(comparison, measure),
            ]
    return parts


def _group_cell(system: System, chosen: BoolArray, costs: Costs) -> object:
    targets = system.targets[chosen]
    if targets.all() or not targets.any():
        return "–"
    roc = roc_of(system.scores[chosen], targets)
    return join(f"{100 * roc.eer():.2f} ", tag("small", f"{minimum_dcf(roc, costs):.3f}"))


def group_tables(systems: Sequence[System], groupings: Iterable[Grouping], costs: Costs) -> list[Markup]:
    parts, targets = [], systems[0].targets
    for title, found in groupings:
        parts.append(tag("h3", f"By {title}"))
        if len(found) > MOST_GROUPS:
            parts.append(note(f"Only the first {MOST_GROUPS} are shown."))
        for shown in batches(found[:MOST_GROUPS], 6):
            counts = [f"{(own & targets).sum():,} / {(own & ~targets).sum():,}" for _, own in shown]
            head = [join(name, tag("small", count)) for (name, _), count in zip(shown, counts, strict=True)]
            rows = [[each.title, *(_group_cell(each, own, costs) for _, own in shown)] for each in systems]
            parts.append(table(["System", *head], rows))
    if not parts:
        return [note("The key names no conditions, and no task gives genders or durations.")]
    meaning = "Each cell holds EER % and minDCF, and each heading the numbers of target / non-target trials."
    return [note(f"{meaning} A trial has its model's gender. A dash marks a group with only one class."), *parts]


def error_tables(comparison: Comparison, focus: int, names: Names) -> list[Markup]:
    system, wrong = comparison.systems[focus], comparison.errors[focus]["eer"]
    opening = f"Of {system.name}, at its threshold of equal error, {system.roc.threshold():.4g}."
    if not wrong.any():
        return [note(f"{opening} It makes no error there.")]
    rows = [
        [names(each.name), *(f"{errors:,} of {trials:,}" for errors, trials in each[1:4]), f"{100 * each.share:.1f}"]
        for each in worst_speakers(wrong, system.targets, comparison.speakers, WORST)
    ]
    parts = [
        note(f"{opening} A trial that every system gets badly wrong may have a wrong label or a faulty recording."),
        tag("h3", "Speakers"),
        table(["Speaker", "Missed", "Others accepted as them", "Accepted as others", "Share of error %"], rows),
    ]
    for title, sign, own in (("Targets that scored lowest", -1, True), ("Non-targets that scored highest", 1, False)):
        rows = [
            [
                *names.trial(system.trials, trial),
                f"{system.scores[trial]:.4g}",
                f"{sum(each['eer'][trial] for each in comparison.errors)} of {len(comparison.errors)}",
            ]
            for trial in highest(sign * system.scores, wrong & (system.targets == own), WORST)
        ]
        if rows:
            parts += [tag("h3", title), table(["Model", "Test", "Score", "Systems that err"], rows, text=2)]
    return parts


def summary_table(titles: Sequence[str], scores: FloatArray) -> Markup:
    """Describe each system's scores, which are the columns of `scores`."""
    rows = [
        [title, *(f"{value:.4g}" for value in (own.mean(), own.std(), own.min(), np.median(own), own.max()))]
        for title, own in zip(titles, scores.T, strict=True)
    ]
    return table(["System", "Mean", "Deviation", "Lowest", "Median", "Highest"], rows)


def matches_table(system: str, trials: Trials, scores: FloatArray, names: Names) -> list[Markup]:
    """List each test's two best models, the tests with the highest scores first."""
    best = np.full(len(trials.utterances), -np.inf)
    np.maximum.at(best, trials.utterance, scores)
    shown = highest(best, np.isfinite(best), MOST_MATCHES)
    listed = np.flatnonzero(np.isin(trials.utterance, shown))
    of_test = {test: listed[places] for test, places in groups(trials.utterance[listed])}
    rows = []
    for test in shown.tolist():
        top = of_test[test][np.argsort(-scores[of_test[test]], kind="stable")[:2]]
        models = [names(trials.models[model]) for model in trials.model[top]]
        values = [f"{value:.4g}" for value in scores[top]]
        rows.append([names(trials.utterances[test]), *[*models, ""][:2], *[*values, ""][:2]])
    count = np.isfinite(best).sum()
    cut = f" These are the {len(rows)} tests of {count:,} that scored highest." if count > len(rows) else ""
    return [
        note(f"By {system}, on the unlabelled trials. The best model is only the nearest of those tried.{cut}"),
        table(["Test", "Best model", "Next model", "Best score", "Next score"], rows, text=3),
    ]
