"""Kaldi data directories. Each list is read when first needed, and none needs to be sorted."""

import math
import os
import re
import shlex
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from sv.corpus import text
from sv.digests import digest, file_digest
from sv.errors import DataError, some

GENDERS = {"m": "m", "male": "m", "f": "f", "female": "f"}
SIDES = {"a": 0, "b": 1}
# As in Kaldi, a segment may end this many seconds after its recording.
OVERSHOOT = 0.5
LISTS = [
    *("wav.scp", "segments", "utt2spk", "spk2utt", "spk2gender"),
    *("utt2session", "utt2channel", "utt2source", "text"),
]


class Segment(NamedTuple):
    """Where an utterance is. An end of -1 is the end of the recording; channels count from 0."""

    recording: str
    start: float = 0.0
    end: float = -1.0
    channel: int | None = None


class Source(NamedTuple):
    """In a derived task, the utterance that another is taken from: share `part` (from 1) of `parts`."""

    utterance: str
    part: int = 1
    parts: int = 1


def is_command(entry: str) -> bool:
    """Tell whether a wav.scp entry is a shell command."""
    return entry.endswith("|")


class DataDir:
    """Utterances, with their audio and their labels."""

    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise DataError(f"{path} is not a folder. A data directory holds wav.scp and utt2spk.")
        self.path = path

    def has(self, name: str) -> bool:
        return os.path.lexists(self.path / name)

    def _rest_of_line(self, name: str, keys: tuple[str, ...], value: str) -> dict[str, str]:
        table: dict[str, str] = {}
        for index, (number, line) in enumerate(text.lines(self.path / name)):
            key, *rest = line.split(maxsplit=1)
            named = index == 0 and len(line.split()) <= 4 and any(text.header(line, [each, value]) for each in keys)
            if named or not line.strip(",;"):
                continue
            if not rest and value == "path":
                raise DataError(
                    f"{self.path / name}, line {number}: expected an id, a space and a path, found '{line[:80]}'. "
                    "Commas do not separate them, because a path may hold one."
                )
            text.put(table, key, "".join(rest), self.path / name, number)
        return table

    @cached_property
    def recordings(self) -> dict[str, str]:
        """Each recording's entry in wav.scp, as written."""
        return self._rest_of_line("wav.scp", ("recording", "utterance"), "path")

    def audio(self, recording: str) -> Path | str:
        """Return a recording's file, or its command. A relative path may start here or at wav.scp."""
        entry = self.recordings[recording]
        if is_command(entry):
            return entry
        if re.fullmatch(r"\".*\"|'.*'", entry):
            entry = entry[1:-1]
        beside, here = self.path / entry, Path(entry)
        if here.is_absolute() or not os.path.exists(here):
            return beside
        if os.path.exists(beside) and not beside.samefile(here):
            raise DataError(
                f"{self.path / 'wav.scp'}: '{entry}' names two different files, {here.resolve()} and "
                f"{beside.resolve()}. Write the full path, or run from another folder."
            )
        return here

    @cached_property
    def segments(self) -> dict[str, Segment]:
        """Each utterance's place in its recording. Without a segments file, each recording is an utterance."""
        if not self.has("segments"):
            return {name: Segment(name) for name in (self.recordings if self.has("wav.scp") else self.ids)}
        path = self.path / "segments"
        table: dict[str, Segment] = {}
        for number, fields in text.rows(path, "utterance", "recording", "start", "end", optional="channel"):
            name, recording, start, end, *side = fields
            place = f"{path}, line {number}"
            try:
                channel = (SIDES[side[0].lower()] if side[0].lower() in SIDES else int(side[0])) if side else None
                segment = Segment(recording, float(start), float(end), channel)
            except ValueError:
                raise DataError(
                    f"{place}: times are seconds with a decimal point, and a channel is a number from 0. Correct it."
                ) from None
            ordered = 0 <= segment.start < math.inf and (segment.end == -1 or segment.start < segment.end < math.inf)
            if not ordered or (channel or 0) < 0:
                raise DataError(f"{place}: '{name}' has a negative value, or does not end after it starts. Correct it.")
            if self.has("wav.scp") and recording not in self.recordings:
                raise DataError(f"{place}: recording '{recording}' is not in wav.scp. Add it, or remove the segment.")
            text.put(table, name, segment, path, number)
        return table

    @cached_property
    def _listed_speakers(self) -> dict[str, str] | None:
        if self.has("utt2spk"):
            return text.mapping(self.path / "utt2spk", "utterance", "speaker")
        if not self.has("spk2utt"):
            return None
        table: dict[str, str] = {}
        for number, (speaker, *names) in text.rows(self.path / "spk2utt", "speaker", "utterance", optional="..."):
            for name in names:
                text.put(table, name, speaker, self.path / "spk2utt", number)
        return table

    @cached_property
    def ids(self) -> list[str]:
        """The utterances, sorted."""
        names = self.segments if self.has("segments") or self.has("wav.scp") else self._listed_speakers
        if not names:
            raise DataError(
                f"{self.path} lists no utterances. It needs a wav.scp or an utt2spk with at least one line."
            )
        return sorted(names)

    @property
    def has_speakers(self) -> bool:
        return self.has("utt2spk") or self.has("spk2utt")

    def _complete(self, name: str, table: dict[str, str]) -> dict[str, str]:
        if missing := [utterance for utterance in self.ids if utterance not in table]:
            raise DataError(f"{self.path / name} has no line for utterance {some(missing)}. Add one for each.")
        return table

    @cached_property
    def speakers(self) -> dict[str, str]:
        """Each utterance's speaker. Without utt2spk or spk2utt, each recording is taken for another speaker."""
        table = self._listed_speakers
        if table is None:
            return {name: segment.recording for name, segment in self.segments.items()}
        if extra := sorted(table.keys() - set(self.ids)):
            listing = "segments" if self.has("segments") else "wav.scp"
            raise DataError(f"{self.path / listing} lacks {some(extra)}, which utt2spk lists. Make the two agree.")
        return self._complete("utt2spk", table)

    @cached_property
    def genders(self) -> dict[str, str]:
        """Each speaker's gender, m or f, as far as spk2gender gives it."""
        path = self.path / "spk2gender"
        table: dict[str, str] = {}
        for number, (speaker, gender) in text.rows(path, "speaker", "gender") if self.has("spk2gender") else []:
            if gender.lower() not in GENDERS:
                raise DataError(f"{path}, line {number}: the gender is '{gender}'. Write m or f.")
            text.put(table, speaker, GENDERS[gender.lower()], path, number)
        return table

    def gender(self, utterance: str) -> str:
        """Return the gender of an utterance's speaker, which must be known."""
        speaker = self.speakers[utterance]
        if speaker not in self.genders:
            raise DataError(f"{self.path / 'spk2gender'} gives no gender for speaker '{speaker}'. Add it, as m or f.")
        return self.genders[speaker]

    @cached_property
    def sessions(self) -> dict[str, str]:
        """Each utterance's recording session: from utt2session, or else its recording."""
        table = {name: segment.recording for name, segment in self.segments.items()}
        if self.has("utt2session"):
            table.update(text.mapping(self.path / "utt2session", "utterance", "session"))
        return table

    @cached_property
    def channels(self) -> dict[str, str]:
        """Each utterance's kind of handset or channel, from utt2channel."""
        if not self.has("utt2channel"):
            raise DataError(f"{self.path} has no utt2channel. Add it, with lines of 'utterance channel'.")
        return self._complete("utt2channel", text.mapping(self.path / "utt2channel", "utterance", "channel"))

    @cached_property
    def transcripts(self) -> dict[str, str]:
        """Each utterance's words or phones, from text."""
        return self._rest_of_line("text", ("utterance",), "text")

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Where the utterances of a derived task come from, from utt2source."""
        path = self.path / "utt2source"
        table = {}
        for number, (name, source, share) in text.rows(path, "utterance", "source", "share") if path.exists() else []:
            found = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", share)
            if not found or not 1 <= int(found[1]) <= int(found[2]):
                raise DataError(f"{path}, line {number}: the share is '{share}'. Write it as I/N, with I from 1 to N.")
            table[name] = Source(source, int(found[1]), int(found[2]))
        return table

    def labels_digest(self) -> str:
        """Return a digest of every list."""
        return digest({name: file_digest(self.path / name) for name in LISTS if self.has(name)})

    def audio_digest(self) -> str:
        """Return a digest of wav.scp, segments, and each audio file's size and modification time."""
        stamps = []
        for recording, entry in sorted(self.recordings.items()):
            audio = self.audio(recording)
            names: list[Path | str] = [audio]
            if isinstance(audio, str):
                with suppress(ValueError):
                    names = list(shlex.split(audio))
            found = [os.stat(name) for name in names if os.path.isfile(name)]
            stamps.append([recording, entry, [(each.st_size, each.st_mtime_ns) for each in found]])
        return digest(stamps, self.has("segments") and file_digest(self.path / "segments"))
