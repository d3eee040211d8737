"""Subsets and unions of data directories, and of tasks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sv.corpus import text
from sv.corpus.data_dir import DataDir
from sv.corpus.listing import TaskListing, Utterance, utterances_of, write_data_dir
from sv.corpus.task import Task, is_task
from sv.errors import DataError, SettingError, some
from sv.files import replacing
from sv.progress import log


def _write(path: Path, utterances: list[Utterance]) -> None:
    with replacing(path) as temporary:
        write_data_dir(temporary, utterances)
    log.info("%d utterances", len({each.name for each in utterances}))


def _first_column(path: Path, kind: str) -> set[str]:
    names = [fields[0] for _, line in text.lines(path) if (fields := text.split(line))]
    return set(names[1:] if names and text.role(names[0]) == kind else names)


@dataclass(frozen=True)
class Selection:
    """The utterances that meet every criterion given or, with `exclude`, all the others."""

    gender: str | None = None
    speakers: Path | None = None
    utterances: Path | None = None
    exclude: bool = False

    def _listed(self, parts: Sequence[DataDir]) -> dict[str, set[str]]:
        lists = {}
        for kind, path in (("speaker", self.speakers), ("utterance", self.utterances)):
            if path:
                known = {name for data in parts for name in (data.speakers.values() if kind == "speaker" else data.ids)}
                lists[kind] = _first_column(path, kind)
                if unknown := sorted(lists[kind] - known):
                    log.warning("%s: %s %s is not in the data", path, kind, some(unknown))
        return lists

    def of(self, *parts: DataDir) -> set[str]:
        """Return the ids that are selected from some data directories."""
        lists = self._listed(parts)

        def meets(data: DataDir, name: str) -> bool:
            values = {"speaker": data.speakers[name], "utterance": name}
            listed = all(values[kind] in names for kind, names in lists.items())
            return listed and (not self.gender or data.gender(name) == self.gender)

        return {name for data in parts for name in data.ids if meets(data, name) != self.exclude}


def _subset_task(task: Task, selection: Selection) -> TaskListing:
    """A trial follows its model's gender, since tests need have no speakers. Lists leave the background alone."""
    listing = TaskListing.read(task)
    by_gender, by_list = Selection(selection.gender, exclude=selection.exclude), replace(selection, gender=None)
    enrolled, tests = set(task.enrol.ids), set(task.test.ids)
    if selection.speakers or selection.utterances:
        chosen = by_list.of(task.enrol, task.test)
        enrolled &= chosen
        tests &= chosen if selection.utterances or task.test.has_speakers else tests
    if selection.gender:
        enrolled &= by_gender.of(task.enrol)
        for part in listing.parts.keys() - {"enrol", "test"}:
            chosen = by_gender.of(task.parts()[part])
            listing.parts[part] = [each for each in listing.parts[part] if each.name in chosen]
    models = {model: kept for model, names in task.models.items() if (kept := sorted(enrolled.intersection(names)))}
    return replace(listing, models=models).keeping(models, tests.__contains__)


def subset(source: Path, selection: Selection, path: Path) -> None:
    """Write part of a data directory or a task."""
    if not (selection.gender or selection.speakers or selection.utterances):
        raise SettingError("say what to keep, with --gender, --speakers or --utterances.")
    if is_task(source):
        listing = _subset_task(Task(source), selection)
        if empty := listing.empty_parts():
            raise DataError(f"{source}: the subset would have an empty {empty[0]}. Check the gender and the lists.")
        listing.write(path)
        log.info("%d models, %d trials", len(listing.models), len(listing.trials))
        return
    data = DataDir(source)
    if not (chosen := selection.of(data)):
        raise DataError(f"{source}: no utterance would be left. Check the gender and the lists.")
    _write(path, [each for each in utterances_of(data) if each.name in chosen])


def _joined(sources: Sequence[Path], lists: Sequence[list[Utterance]]) -> list[Utterance]:
    for field, name in (("audio", "wav.scp"), ("speaker", "utt2spk"), ("channel", "utt2channel")):
        lacking = [source for source, own in zip(sources, lists, strict=True) if getattr(own[0], field) is None]
        if 0 < len(lacking) < len(sources):
            if field == "audio":
                raise DataError(f"{lacking[0]} has no {name}, and the others have. Add it, or combine without it.")
            effect = "each of its recordings counts as a speaker" if field == "speaker" else "the result has none"
            log.warning("%s has no %s, so %s", lacking[0], name, effect)
    return [each for own in lists for each in own]


def _combine_tasks(sources: Sequence[Path]) -> TaskListing:
    listings = [TaskListing.read(Task(source)) for source in sources]
    if len({(*each.parts, *each.others) for each in listings}) > 1:
        raise DataError("these tasks do not have the same parts. Combine them before deriving impostors or a cohort.")
    parts = {
        part: _joined([source / part for source in sources], [each.parts[part] for each in listings])
        for part in listings[0].parts
    }
    models: dict[str, Sequence[str]] = {}
    trials: dict[tuple[str, ...], tuple[str, ...]] = {}
    whole = TaskListing(parts, models, [])
    for source, listing in zip(sources, listings, strict=True):
        for model, names in listing.models.items():
            if models.setdefault(model, names) != names:
                raise DataError(f"{source}: model '{model}' has other utterances in an earlier task. Rename one.")
        for row in listing.trials:
            if trials.setdefault(row[:2], row)[2:3] != row[2:3]:
                raise DataError(f"{source}: trial '{row[0]} {row[1]}' has another label in an earlier task. Keep one.")
        for name, rows in listing.others.items():
            whole.others[name] = sorted({*whole.others.get(name, []), *rows})
        whole.allowed |= listing.allowed
        whole.names |= listing.names
    return replace(whole, trials=list(trials.values()))


def combine(sources: Sequence[Path], prefix: bool, path: Path) -> None:
    """Write the union of data directories, or of tasks. An id that two of them share must mean the same in both."""
    if any(map(is_task, sources)):
        if prefix or not all(map(is_task, sources)):
            raise SettingError("tasks combine only with other tasks, and without --prefix.")
        _combine_tasks(sources).write(path)
        return
    lists = [utterances_of(DataDir(source)) for source in sources]
    for index, own in enumerate(lists if prefix else [], 1):
        own[:] = [
            each.prefixed(f"{index}-")._replace(speaker=each.speaker and f"{index}-{each.speaker}") for each in own
        ]
    _write(path, _joined(sources, lists))
