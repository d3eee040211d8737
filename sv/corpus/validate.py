"""Finding what is wrong with a task, leaks included, before any time is spent on it."""

import os
from typing import NamedTuple

from sv.corpus.data_dir import DataDir
from sv.corpus.task import Task
from sv.corpus.trials import NONTARGET, TARGET, UNLABELLED
from sv.errors import DataError, some


class Findings(NamedTuple):
    errors: list[str]
    warnings: list[str]
    summary: str


def origins(data: DataDir) -> dict[str, set[object]]:
    """Return what names each utterance's recording: its side of an audio file, and its speaker's session."""
    files = {name: data.audio(name) for name in data.recordings} if data.has("wav.scp") else {}
    real = {name: each if isinstance(each, str) else os.path.realpath(each) for name, each in files.items()}
    found: dict[str, set[object]] = {}
    for name, segment in data.segments.items():
        found[name] = {(real.get(segment.recording, segment.recording), segment.channel or 0)}
        if data.has_speakers:
            found[name].add((data.speakers[name], data.sessions[name], "session"))
    return found


def validate_task(task: Task) -> Findings:
    errors, trials = [], task.trials
    tests = origins(task.test)
    cohort = set(task.cohort()["utterance"]) if task.has("cohort") else set()
    for part in {"background", "impostors"} & task.parts().keys():
        trained = set().union(*origins(task.parts()[part]).values())
        if leaks := [name for name in trials.utterances if name not in cohort and tests.get(name, set()) & trained]:
            errors.append(
                f"{task.path}: test utterance {some(leaks)} comes from a recording that {part}/ uses for training. "
                "Remove those recordings from one side; 'sv derive-task disjoint' separates enrolment from tests."
            )
    counts = [int((trials.labels == label).sum()) for label in (TARGET, NONTARGET, UNLABELLED)]
    summary = f"{len(task.models)} models, {counts[0]} target and {counts[1]} non-target trials"
    if errors:
        raise DataError("\n".join(errors))
    return Findings(errors, [], summary + (f", {counts[2]} unlabelled" if counts[2] else ""))
