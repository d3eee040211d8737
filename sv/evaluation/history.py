"""The report's account of a work folder: learnt kernel weights, what each stage cost, and the commands."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sv.archive.files import open_kind, read_array, read_strings
from sv.digests import file_digest
from sv.errors import DataError
from sv.evaluation.page import Markup, join, note, table, tag
from sv.evaluation.rates import system_names
from sv.jobs.steps import Step

# Each system's steps, in an order in which they can be run.
Histories = Mapping[str, Sequence[Step]]
# More commands than these are folded away on the screen.
OPEN_COMMANDS = 30


def histories(work: Path, paths: Sequence[Path]) -> Histories:
    """Return the steps behind each score file. One that the work folder did not make as it is now has none."""
    if not (work / "steps").is_dir():
        raise DataError(f"{work} is not a work folder: it has no steps/. Give the folder that a recipe wrote.")
    found = {}
    for name, path in zip(system_names(paths), paths, strict=True):
        step = Step.holding(path) or Step.holding(work / "systems" / path.stem / "scores.txt")
        made = step is not None and step.output.is_file() and file_digest(step.output) == file_digest(path)
        found[name] = list(step.history()) if step and made else []
    return found


def _distinct(systems: Histories) -> list[Step]:
    return list(dict.fromkeys(step for steps in systems.values() for step in steps))


def durations(systems: Histories) -> dict[str, float]:
    """Return the seconds of each test utterance, as its features record them."""
    found: dict[str, float] = {}
    for step in _distinct(systems):
        tested = any(path.name == "test" for paths in step.inputs().values() for path in paths)
        if tested and step.output.stem == "features" and step.output.is_file():
            file = open_kind(step.output, "features").files[0]
            if "durations" in file:
                found |= zip(read_strings(file, "ids"), read_array(file, "durations", 1).tolist(), strict=False)
    return found


def _kernel_name(path: Path) -> Markup:
    """Describe a kernel by its kind, the options that were given, its front end and its UBM."""
    if (step := Step.holding(path)) is None:
        return join(path)
    words, details = [], []
    for record in (each.record() for each in step.history()):
        if record["stage"].startswith("extract-"):
            details.append(record["stage"].removeprefix("extract-"))
        elif record["stage"] == "train-ubm":
            details.append(f"{record['options']['components']} components")
        elif record["stage"].startswith(("compute-kernel", "transform-kernel")):
            words.append(record["stage"].split()[-1])
    given = " ".join(word for word in step.record()["command"][3:] if "/" not in word)
    return join(f"{', '.join(dict.fromkeys(words))} ({', '.join(dict.fromkeys(details))}) ", tag("small", given))


def kernel_weights(systems: Histories) -> list[Markup]:
    rows = []
    for name, steps in systems.items():
        for step in steps:
            if step.output.stem == "kernel-weights":
                weights = read_array(open_kind(step.output, "kernel-weights").files[0], "weights", 2)
                for path, own in zip(step.inputs()["paths"], weights.T, strict=False):
                    spread = f"{own.min():.3f} to {own.max():.3f}" if len(own) > 1 else "tied"
                    rows.append([name, _kernel_name(path), f"{own.mean():.3f}", spread])
    return [table(["System", "Kernel", "Weight", "Over models"], rows, text=2)] if rows else []


def _cost_row(name: object, records: Sequence[dict[str, Any]]) -> list[object]:
    wall, cpu = (sum(record[key] for record in records) for key in ("seconds", "cpu_seconds"))
    return [name, len(records), f"{wall:,.1f}", f"{cpu:,.1f}", f"{max(record['peak_mb'] for record in records):,}"]


def time_and_memory(systems: Histories) -> list[Markup]:
    records = {step: step.record() for step in _distinct(systems)}
    parts = []
    if unknown := [name for name, steps in systems.items() if not steps]:
        parts.append(note(f"The work folder has no record of the scores of: {', '.join(unknown)}."))
    if not records:
        return parts
    stages: dict[str, list[dict[str, Any]]] = {}
    for record in records.values():
        stages.setdefault(record["stage"], []).append(record)
    head = ["Steps", "Wall s", "CPU s", "Peak MB"]
    by_stage = [*(_cost_row(*each) for each in stages.items()), _cost_row(tag("b", "All"), list(records.values()))]
    by_system = [_cost_row(name, [records[step] for step in steps]) for name, steps in systems.items() if steps]
    return [
        *parts,
        note("As measured when each step ran. CPU time and memory leave out jobs on other machines."),
        table(["Stage", *head], by_stage),
        note("What each system would cost alone: steps that systems share are counted for each."),
        table(["System", *head], by_system),
    ]


def commands(systems: Histories, own: Sequence[str]) -> list[Markup]:
    """List each step's command once, under the first system that needs it, and last the report's own."""
    parts, steps = [], _distinct(systems)
    seen: set[Step] = set()
    if steps:
        parts.append(note("Each step is listed once, under the first system that needs it."))
        parts.append(tag("pre", shlex.join(["cd", str(steps[0].work)])))
    for name, history in systems.items():
        lines = [
            tag("pre", shlex.join(word.removeprefix(f"{step.work}/") for word in step.record()["command"]))
            for step in history
            if step not in seen
        ]
        seen.update(history)
        if lines:
            parts.append(tag("details", tag("summary", name), *lines, open="open" * (len(steps) <= OPEN_COMMANDS)))
    return [*parts, tag("h3", "This page"), tag("pre", shlex.join(own))]
