"""Data directories and tasks held in memory, so that they can be built, changed and written."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sv.corpus.data_dir import DataDir, Segment, Source
from sv.corpus.task import Task
from sv.corpus.trials import write_rows
from sv.errors import DataError
from sv.files import replacing, write_text


class Utterance(NamedTuple):
    """One utterance with all that a data directory says about it. `audio` is its wav.scp entry."""

    name: str
    speaker: str | None
    segment: Segment
    audio: str | None = None
    gender: str | None = None
    session: str | None = None
    channel: str | None = None
    text: str | None = None
    source: Source | None = None

    def prefixed(self, prefix: str) -> "Utterance":
        """Return the utterance with a prefix on its own id, its recording's and its session's."""
        return self._replace(
            name=prefix + self.name,
            segment=self.segment._replace(recording=prefix + self.segment.recording),
            session=self.session and prefix + self.session,
            source=None,
        )


def utterances_of(data: DataDir) -> list[Utterance]:
    """Read a data directory whole. Paths become absolute, so that the list can be written anywhere."""
    audio = {name: data.audio(name) for name in data.recordings} if data.has("wav.scp") else {}
    real = cache(os.path.realpath)
    entries = {
        name: each if isinstance(each, str) else os.path.join(real(os.path.dirname(each)), each.name)
        for name, each in audio.items()
    }
    channels = data.channels if data.has("utt2channel") else {}
    transcripts = data.transcripts if data.has("text") else {}
    return [
        Utterance(
            name,
            data.speakers[name] if data.has_speakers else None,
            data.segments[name],
            entries.get(data.segments[name].recording),
            data.genders.get(data.speakers[name]),
            data.sessions[name] if data.has("utt2session") else None,
            channels.get(name),
            transcripts.get(name),
            data.sources.get(name),
        )
        for name in data.ids
    ]


def _check_entry(entry: str) -> None:
    if not entry.isprintable() and any(each in "\n\r" or "\ud800" <= each <= "\udfff" for each in entry):
        raise DataError(f"{entry!r} has a line break or is not UTF-8, so no list can hold it. Rename it.")


def write_data_dir(path: Path, utterances: Iterable[Utterance]) -> None:
    """Write sorted lists into a folder. Lists for which nothing is known are left out."""
    listed = list(utterances)
    tables: dict[str, dict[str, str]] = {}

    def put(table: str, key: str, value: str | None) -> None:
        if value is not None and tables.setdefault(table, {}).setdefault(key, value) != value:
            raise DataError(
                f"'{key}' would have two entries in {table}: '{tables[table][key]}' and '{value}'. Rename one."
            )

    with_audio = all(each.audio for each in listed)
    with_channels = all(each.channel for each in listed)
    with_segments = any(each.segment != Segment(each.name) for each in listed)
    with_speakers = any(each.speaker for each in listed) or not (with_audio or with_segments)
    for each in listed:
        recording, start, end, channel = each.segment
        speaker = each.speaker or recording
        _check_entry(each.audio or "")
        put("wav.scp", recording, each.audio if with_audio else None)
        side = "" if channel is None else f" {channel}"
        put("segments", each.name, f"{recording} {start:.10g} {end:.10g}{side}" if with_segments else None)
        put("utt2spk", each.name, speaker if with_speakers else None)
        put("spk2gender", speaker, each.gender)
        put("utt2session", each.name, each.session)
        put("utt2channel", each.name, each.channel if with_channels else None)
        put("text", each.name, each.text)
        put("utt2source", each.name, each.source and f"{each.source.utterance} {each.source.part}/{each.source.parts}")
    by_speaker: dict[str, list[str]] = {}
    for name, speaker in sorted(tables.get("utt2spk", {}).items()):
        by_speaker.setdefault(speaker, []).append(name)
    if by_speaker:
        tables["spk2utt"] = {speaker: " ".join(names) for speaker, names in by_speaker.items()}
    path.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_rows(path / name, sorted(table.items()))


@dataclass
class TaskListing:
    """A task: its data directories by name, its models, and the fields of each trial's line."""

    parts: dict[str, list[Utterance]]
    models: Mapping[str, Sequence[str]]
    trials: list[tuple[str, ...]]
    # Further lists for the task's folder, by file name.
    others: dict[str, list[tuple[str, ...]]] = field(default_factory=dict)
    allowed: set[str] = field(default_factory=set)
    names: dict[str, str] = field(default_factory=dict)

    @classmethod
    def read(cls, task: Task) -> "TaskListing":
        parts = {name: utterances_of(data) for name, data in task.parts().items()}
        others: dict[str, list[tuple[str, ...]]] = {}
        if task.has("cohort"):
            others["cohort"] = [(role, name) for role, names in task.cohort().items() for name in names]
        return cls(parts, task.models, list(task.trials.rows()), others, task.allowed(), task.names())

    def keeping(self, models: Iterable[str], tests: Callable[[str], bool] = bool) -> "TaskListing":
        """Return the task with only some models and tests, and the enrolment and test data that those use."""
        kept = {model: self.models[model] for model in models}
        trials = [row for row in self.trials if row[0] in kept and tests(row[1])]
        used = {"enrol": {name for names in kept.values() for name in names}, "test": {row[1] for row in trials}}
        parts = {part: [each for each in self.parts[part] if each.name in names] for part, names in used.items()}
        others = dict(self.others)
        if "cohort" in others:
            others["cohort"] = [
                row for row in others["cohort"] if row[1] in (kept if row[0] == "model" else used["test"])
            ]
        return replace(self, parts=self.parts | parts, models=kept, trials=trials, others=others)

    def empty_parts(self) -> list[str]:
        return [name for name, content in (*self.parts.items(), ("trials", self.trials)) if not content]

    def write_into(self, folder: Path) -> None:
        for name, utterances in self.parts.items():
            write_data_dir(folder / name, utterances)
        write_rows(folder / "models", [(model, *names) for model, names in sorted(self.models.items())])
        for name, rows in {"trials": self.trials, **self.others}.items():
            write_rows(folder / name, rows)
        if self.allowed:
            write_rows(folder / "allow", [(each,) for each in sorted(self.allowed)])
        if self.names:
            write_text(folder / "names", "".join(f"{key}\t{name}\n" for key, name in sorted(self.names.items())))

    def write(self, path: Path) -> None:
        """Write a new folder, which appears only when whole."""
        with replacing(path) as temporary:
            temporary.mkdir()
            self.write_into(temporary)
