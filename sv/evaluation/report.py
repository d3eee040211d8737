"""The report: one page on some systems, made again only when something that it shows has changed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import sv
from sv.corpus.scores import align
from sv.corpus.task import Task
from sv.corpus.trials import NONTARGET, TARGET, UNLABELLED
from sv.digests import digest, file_digest
from sv.errors import DataError, SettingError, some
from sv.evaluation import history, tables
from sv.evaluation.breakdown import Grouping, groupings
from sv.evaluation.page import GENERATOR, Markup, document, image, note, tag
from sv.evaluation.rates import CALIBRATION_LOSS, System, system_names
from sv.evaluation.results import Comparison
from sv.evaluation.significance import Resampling
from sv.files import write_text
from sv.jobs.steps import code_version
from sv.progress import log
from sv.scoring.costs import Costs
from sv.scoring.fuse import Choice, Lists
from sv.scoring.fusion import cross_validated, logistic
from sv.scoring.speakers import speakers_of

if TYPE_CHECKING:
    from sv.evaluation.canvas import Panel

Sections = dict[str, Sequence[Markup]]
# Beyond this many trials, calibrating a system only to draw it would be most of the report's time.
MOST_TO_CALIBRATE = 10**6


@dataclass(frozen=True)
class Request:
    """What to report on. `plots` is a folder for each plot as a file, and `focus` names a system."""

    key: Path
    paths: Sequence[Path]
    task: Task | None
    work: Path | None
    plots: Path | None
    focus: str | None
    costs: Costs
    resampling: Resampling
    lists: Lists


class _Gallery:
    """Puts plots on the page, and into the folder if there is one."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        self.files: list[str] = []

    def add(self, name: str, description: str, panel: "Panel") -> Markup:
        from sv.evaluation import canvas

        made, stem = canvas.figure([panel]), re.sub(r"[^A-Za-z0-9.=-]+", "_", name)[:100]
        svg = canvas.render(made, "svg")
        if self.folder:
            while f"{stem}.svg".lower() in map(str.lower, self.files):
                stem += "_"
            drawing, printed = (self.folder / f"{stem}.{ending}" for ending in ("svg", "pdf"))
            self.files += [drawing.name, printed.name]
            # PDF takes most of the time, and is the same as before if the SVG is.
            if not (printed.is_file() and drawing.is_file() and drawing.read_bytes() == svg):
                canvas.save(made, printed)
                canvas.write(svg, drawing)
        return image(svg, description)


def _calibration(comparison: Comparison, focus: int, gallery: _Gallery) -> list[Markup]:
    from sv.evaluation import plots

    costs, chosen = comparison.costs, comparison.systems[focus]
    systems = [each for each in comparison.systems if each.rates(costs).calibrated]
    parts = [
        note(
            f"Scores count as calibrated log-likelihood ratios if Cllr is within {CALIBRATION_LOSS} of its minimum; ",
            tag("code", "sv fuse --key"),
            " calibrates a system. In a Bayes-error plot the gap between the curves is the loss to "
            "calibration, 1 is the cost of deciding by the prior alone, and upright lines mark the operating point.",
        )
    ]
    if not systems:
        parts.append(note("No system here is calibrated."))
    if chosen not in systems and len(chosen.trials) <= MOST_TO_CALIBRATE:
        # A key with too few speakers cannot be cross-validated, and then there is nothing more to draw.
        with suppress(DataError):
            train = partial(logistic, log_odds=costs.log_odds)
            found = cross_validated(train, chosen.scores[:, None], chosen.targets, comparison.speakers, Choice.folds)
            systems.append(replace(chosen, name=f"{chosen.name}, once calibrated", scores=found))
            parts.append(
                note(f"For these plots alone, {chosen.name} was calibrated by cross-validation over speakers.")
            )
    images = []
    for each in systems:
        tippett = plots.tippett(each.title, each.scores, each.targets)
        bayes = plots.bayes_error(each.title, each.scores, each.targets, each.roc, costs)
        images.append(gallery.add(f"tippett-{each.name}", f"Tippett plot of {each.name}", tippett))
        images.append(gallery.add(f"bayes-error-{each.name}", f"Bayes-error plot of {each.name}", bayes))
    return [*parts, tag("div", *images, kind="figures")]


def _evaluation(
    comparison: Comparison, focus: int, groups: Iterable[Grouping], names: tables.Names, gallery: _Gallery
) -> Sections:
    from sv.evaluation import plots

    systems, costs = comparison.systems, comparison.costs
    panels = plots.trade_offs([each.curve(costs) for each in systems], costs)
    curves = [
        gallery.add("det" if len(panels) == 1 else f"det-{number}", "DET curves", panel)
        for number, panel in enumerate(panels, 1)
    ]
    histograms = [
        gallery.add(
            f"scores-{each.name}",
            f"Score distributions of {each.name}",
            plots.distributions(each.title, each.scores, each.targets, each.roc.threshold()),
        )
        for each in systems
    ]
    return {
        "Systems": tables.systems_table(comparison),
        "DET curves": [
            note("Nearer the lower left is better. A curve meets the diagonal at its EER."),
            tag("div", *curves, kind="figures" if len(curves) > 1 else "figures one"),
        ],
        "Differences": tables.differences_tables(comparison, focus),
        "Score distributions": [
            note("The upright line is the threshold of equal error."),
            tag("div", *histograms, kind="figures small"),
        ],
        "Tippett and Bayes-error plots": _calibration(comparison, focus, gallery),
        "Results by group": tables.group_tables(systems, groups, costs),
        "Worst errors": tables.error_tables(comparison, focus, names),
    }


def _results(request: Request, durations: Mapping[str, float], gallery: _Gallery) -> tuple[list[Markup], Sections]:
    """Return the opening lines and the sections that the scores alone give."""
    key, titles = request.lists.key(request.key), system_names(request.paths)
    names = tables.Names(request.task.names() if request.task else {})
    trials, scores = align(key, request.lists.scores(request.paths), request.lists.skip_missing)
    missing, counts = (
        len(key) - len(trials),
        {k: int((trials.labels == k).sum()) for k in (TARGET, NONTARGET, UNLABELLED)},
    )
    summary = (
        f"{len(trials):,} trials of {len(trials.models):,} models and {len(trials.utterances):,} tests: "
        f"{counts[TARGET]:,} target, {counts[NONTARGET]:,} non-target"
        + (f", {counts[UNLABELLED]:,} unlabelled." if counts[UNLABELLED] else ".")
    )
    warnings = [f"{missing:,} of the key's {len(key):,} trials lack a score, and are left out for all."] * bool(missing)
    focus = titles.index(request.focus) if request.focus else 0
    sections: Sections = {}
    if counts[TARGET] and counts[NONTARGET]:
        known = trials.labels != UNLABELLED
        labelled = trials if known.all() else trials.subset(known)
        systems = [
            System(title, path, labelled, own[known], labelled.targets(), missing)
            for title, path, own in zip(titles, request.paths, scores.T, strict=True)
        ]
        comparison = Comparison(systems, speakers_of(labelled, request.task), request.costs, request.resampling)
        if not request.focus:
            focus = min(range(len(systems)), key=lambda index: comparison.rows[index]["eer"])
        sections = _evaluation(comparison, focus, groupings(labelled, request.task, durations), names, gallery)
        source = "named by the task" if request.task else "taken as the connected components of the target trials"
        summary += f" There are {len(comparison.speakers.names):,} speakers, {source}."
        warnings += ["Error rates cover only the labelled trials."] * bool(counts[UNLABELLED])
    else:
        from sv.evaluation.plots import distributions

        warnings.append("There are no error rates, since those need both target and non-target trials.")
        titles = [f"{title} ({missing} missing)" if missing else title for title in titles]
        images = [
            gallery.add(f"scores-{title}", f"Scores of {title}", distributions(title, own, None))
            for title, own in zip(titles, scores.T, strict=True)
        ]
        sections["Score distributions"] = [
            tables.summary_table(titles, scores),
            tag("div", *images, kind="figures small"),
        ]
    if counts[UNLABELLED]:
        unknown = trials.labels == UNLABELLED
        sections["Best matches"] = tables.matches_table(
            titles[focus], trials.subset(unknown), scores[unknown, focus], names
        )
    return [tag("p", summary), *(tag("p", each, kind="warning") for each in warnings)], sections


def _stamp(request: Request, steps: history.Histories, command: Sequence[str]) -> str:
    """Return a digest of all that the page is made from."""
    files = [request.key, *request.paths, *([request.task.path / "names"] if request.task else [])]
    return digest(
        [file_digest(path) if path.is_file() else None for path in files],
        request.task and request.task.digest(),
        {name: [step.record() for step in own] for name, own in steps.items()},
        [repr(each) for each in (request.costs, request.resampling, request.lists)],
        [request.focus, request.plots, command, sv.__version__, code_version(__name__)],
    )


def _is_current(path: Path, stamp: str, plots: Path | None) -> bool:
    """Tell whether the page and its plots exist as they would be made. Refuse to replace any other file."""
    page = path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
    if page and GENERATOR not in page[:200]:
        raise DataError(f"{path} exists and is not a report, so it is left alone. Name another file, or delete it.")
    found = re.search(f'<meta name="inputs" content="{stamp} ([^"]*)">', page)
    return bool(found and all(Path(plots or "", name).is_file() for name in found[1].split()))


def write_report(request: Request, path: Path, command: Sequence[str]) -> None:
    """Write the page, and any plots as files. `command` is shown as the one that made it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise SettingError(f"the report, '{path}', must end in .html. Is the output argument missing?")
    if request.focus and request.focus not in (names := system_names(request.paths)):
        raise SettingError(f"--focus is '{request.focus}'; choose from {some(names, 30)}.")
    steps = history.histories(request.work, request.paths) if request.work else {}
    stamp = _stamp(request, steps, command)
    if _is_current(path, stamp, request.plots):
        log.info("%s is up to date", path)
        return
    gallery = _Gallery(request.plots)
    opening, sections = _results(request, history.durations(steps), gallery)
    if steps:
        sections["Learnt kernel weights"] = history.kernel_weights(steps)
        sections["Time and memory"] = history.time_and_memory(steps)
    sections["Commands"] = history.commands(steps, command)
    opening.append(note(f"Made by sv {sv.__version__} from {request.key}."))
    page = document("Speaker verification report", f"{stamp} {' '.join(gallery.files)}", opening, sections)
    write_text(path, page.encode(errors="replace").decode())
