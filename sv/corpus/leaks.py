"""Overlaps between what a system is trained on and what it is tested on."""

import filecmp
import os
import stat
from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.corpus.data_dir import DataDir, is_command
from sv.corpus.task import PARTS, SESSION_OVERLAP, SPEAKER_OVERLAP, Task
from sv.corpus.trials import TARGET
from sv.errors import some


class Absent(NamedTuple):
    path: str


def _identity(data: DataDir, recording: str, entry: str) -> Hashable:
    if is_command(entry):
        return entry
    # Most entries are absolute, and a Path for each of 150,000 takes longer than asking the file system.
    file = entry if entry.startswith("/") else data.audio(recording)
    with suppress(OSError):
        if stat.S_ISREG((found := os.stat(file)).st_mode):
            return found.st_dev, found.st_ino
    return Absent(os.path.abspath(file))


@lru_cache(len(PARTS))
def identities(data: DataDir) -> dict[str, Hashable]:
    """Return a value for each recording that all links to its file share."""
    return {name: _identity(data, name, entry) for name, entry in data.recordings.items()}


def _task_identities(task: Task) -> dict[str, dict[str, Hashable]]:
    """Return those of each part. Copies of a file that are listed under the same id share one too."""
    parts = {part: data for part, data in task.parts().items() if data.has("wav.scp")}
    found = {part: identities(data) for part, data in parts.items()}
    copies: dict[Hashable, Hashable] = {}
    for one, other in combinations(parts, 2):
        for name in found[one].keys() & found[other].keys():
            ours, theirs = found[one][name], found[other][name]
            files = [Path(parts[part].audio(name)) for part in (one, other) if ours != theirs]
            if files and all(map(os.path.isfile, files)) and filecmp.cmp(files[0], files[1], shallow=False):
                copies[theirs] = copies.get(ours, ours)
    return {part: {name: copies.get(each, each) for name, each in own.items()} for part, own in found.items()}


def speakers_of_tests(task: Task) -> dict[str, str]:
    """Return who speaks in each test, as far as the target trials or test/utt2spk say."""
    trials, enrol = task.trials, task.enrol.speakers
    speakers = dict(task.test.speakers) if task.test.has_speakers else {}
    owners = [enrol.get(task.models.get(model, [""])[0]) for model in trials.models]
    known = set(enrol.values())
    targets = trials.labels == TARGET
    for model, test in zip(trials.model[targets].tolist(), trials.utterance[targets].tolist(), strict=True):
        name = trials.utterances[test]
        if (owner := owners[model]) and speakers.get(name) not in known:
            speakers[name] = owner
    return speakers


class Origins:
    """Marks that two utterances share if they come from one side of a recording, or from one session of a speaker."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.files = _task_identities(task)
        self.found: dict[str, dict[str, list[Hashable]]] = {}

    def of(self, part: str) -> dict[str, list[Hashable]]:
        if part not in self.found:
            data = self.task.parts()[part]
            # If any part lacks audio, recordings can be compared only by id.
            files = self.files[part] if len(self.files) == len(self.task.parts()) else {}
            speakers = speakers_of_tests(self.task) if part == "test" else data.speakers
            self.found[part] = {}
            for name, (recording, _, _, channel) in data.segments.items():
                sides = (0, 1) if channel is None else (channel,)
                own: list[Hashable] = [(files.get(recording, recording), side) for side in sides]
                if name in speakers:
                    own.append((speakers[name], data.sessions[name]))
                self.found[part][name] = own
        return self.found[part]

    def joined(self, part: str, names: Iterable[str]) -> set[Hashable]:
        found = self.of(part)
        return {mark for name in names for mark in found.get(name, ())}


def _same_session_trials(task: Task, origins: Origins, models: set[str]) -> np.ndarray:
    trials, tests = task.trials, origins.of("test")
    sharing: dict[Hashable, list[int]] = {}
    for place, name in enumerate(trials.utterances):
        for mark in tests.get(name, ()):
            sharing.setdefault(mark, []).append(place)
    keys = [
        place * len(trials.utterances) + test
        for place, model in enumerate(trials.models)
        if model in models
        for mark in origins.joined("enrol", task.models[model])
        for test in sharing.get(mark, ())
    ]
    return np.flatnonzero(np.isin(trials.keys(), keys))


def find_leaks(task: Task, origins: Origins) -> Iterator[tuple[bool, str]]:
    """Yield each leak, after whether the task's protocol allows it. A cohort is training data, and is not checked."""
    cohort = task.cohort() if task.has("cohort") else {"model": [], "utterance": []}
    models = (task.models.keys() & task.trials.models) - set(cohort["model"])
    tests = sorted(set(task.trials.utterances) - set(cohort["utterance"]))
    allowed, testers = task.allowed(), speakers_of_tests(task)
    speakers = {task.enrol.speakers.get(name) for model in models for name in task.models[model]}
    speakers |= {testers.get(name) for name in tests}

    for part, data in task.parts().items():
        if part in ("enrol", "test"):
            continue
        trained, tested = origins.joined(part, data.ids), origins.of("test")
        if leaks := [name for name in tests if not trained.isdisjoint(tested.get(name, ()))]:
            yield (
                False,
                f"{task.path}: test utterance {some(leaks)} comes from a recording that {part}/ uses for training. "
                "Remove those recordings from one side; 'sv derive-task disjoint' separates enrolment from tests.",
            )
        if data.has_speakers and (both := sorted(set(data.speakers.values()) & speakers)):
            cause = f"{task.path}: speaker {some(both)} of the trials is in {part}/ too, which flatters the results."
            if SPEAKER_OVERLAP in allowed or set(data.ids) <= set(task.enrol.ids):
                yield True, f"{cause} This task's protocol allows it."
            else:
                remedy = f"Remove them with 'sv subset-data --exclude', or write {SPEAKER_OVERLAP} in the file allow."
                yield False, f"{cause} {remedy}"

    if (same := _same_session_trials(task, origins, models)).size:
        cause = (
            f"{task.trials.describe(same[0])} tests a model on its own recording or session "
            f"({len(same)} of {len(task.trials)} trials do), which flatters the results."
        )
        if SESSION_OVERLAP in allowed:
            yield True, f"{cause} This task's protocol allows it."
        else:
            yield False, f"{cause} Remove those trials, or write {SESSION_OVERLAP} in {task.path / 'allow'}."
