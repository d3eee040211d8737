"""What a folder of SPEAKER/RECORDING.* holds: ids for the names, durations and sessions."""

import os
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import soundfile

from sv.corpus import text
from sv.corpus.audio import read_audio
from sv.corpus.data_dir import GENDERS
from sv.corpus.listing import Utterance
from sv.corpus.preparers.tree import AUDIO, suffix, walk
from sv.digests import file_digest
from sv.errors import DataError, some
from sv.progress import log, progress
from sv.threads import ordered_map

# Recordings that libsndfile cannot read. To pass over them as if they were notes would lose data unseen.
UNREADABLE = (".m4a", ".aac", ".mp4", ".mov", ".wma", ".amr", ".3gp", ".webm", ".mkv", ".dss", ".ds2")
SHORTEST, USUAL_SECONDS, SAMPLE = 0.2, 10, 50


class Recording(NamedTuple):
    """`typed` is the path below the folder, as its owner wrote it."""

    name: str
    speaker: str
    session: str
    typed: str
    file: str
    seconds: float


def identifiers(names: Iterable[str]) -> dict[str, str]:
    """Return a distinct id, free of spaces and punctuation, for each name. A name that is an id already keeps it."""

    def plain(name: str) -> str:
        letters = (
            each if each in "-./" or unicodedata.category(each)[0] in "LMN" else "_"
            for each in unicodedata.normalize("NFC", name)
        )
        return re.sub("_+", "_", "".join(letters))

    found: dict[str, str] = {}
    taken: set[str] = set()
    for name in sorted(set(names), key=lambda name: (plain(name) != name, name)):
        found[name], number = plain(name), 1
        while found[name] in taken:
            number += 1
            found[name] = f"{plain(name)}-{number}"
        taken.add(found[name])
    return found


def _seconds(file: str) -> float | str:
    """Return a file's duration, or its fault. It is decoded whole only if its header does not say."""
    if suffix(file) in UNREADABLE:
        return f"sv cannot read {suffix(file)} files. Convert it, as with 'ffmpeg -i IN{suffix(file)} IN.wav'"
    try:
        samples, rate = read_audio(Path(file), SHORTEST)
        if len(samples) < SHORTEST * rate:
            return f"it is shorter than {SHORTEST} s"
        with suppress(soundfile.LibsndfileError):
            if 0 < (frames := soundfile.info(os.fsencode(file)).frames) < 2**30:
                return frames / rate
        return len(read_audio(Path(file)).samples) / rate
    except DataError as error:
        return str(error)


def estimated_seconds(utterances: list[Utterance]) -> float:
    """Return the total duration, going by a sample of the utterances."""
    sample = utterances[:: max(1, len(utterances) // SAMPLE)]
    lengths = [
        each.segment.end - each.segment.start if each.segment.end > 0 else _seconds(str(each.audio)) for each in sample
    ]
    known = [each for each in lengths if not isinstance(each, str)]
    # The length of a command's output is unknown until it runs.
    return len(utterances) * (sum(known) / len(known) if known else USUAL_SECONDS)


def _audio_files(folder: Path) -> dict[str, str]:
    root = os.path.realpath(folder)
    files = {os.path.relpath(path, root): path for path in walk(folder)}
    readable = {os.path.splitext(name)[0] for name in files if suffix(name) in AUDIO}
    files = {
        name: path
        for name, path in files.items()
        if suffix(name) in AUDIO or (suffix(name) in UNREADABLE and os.path.splitext(name)[0] not in readable)
    }
    loose = [name for name in files if "/" not in name]
    if len(loose) == len(files):
        raise DataError(
            f"{folder} has no recordings in folders. Give each speaker a folder, as in {folder / 'Ana' / 'monday.wav'}."
        )
    if loose:
        log.warning("%s is in no speaker's folder, and is not used", some(loose))
    return {name: path for name, path in files.items() if "/" in name}


def _without_copies(recordings: list[Recording]) -> list[Recording]:
    """Keep one of the files that have the same bytes, since a model would otherwise be tested on its own."""
    by_length: dict[float, list[Recording]] = {}
    for each in recordings:
        by_length.setdefault(each.seconds, []).append(each)
    first: dict[str, Recording] = {}
    copies = set()
    for each in (each for alike in by_length.values() if len(alike) > 1 for each in alike):
        original = first.setdefault(file_digest(Path(each.file)), each)
        if original.speaker != each.speaker:
            raise DataError(f"{original.file} and {each.file} are one recording under two speakers. Remove one.")
        if original != each:
            log.warning("'%s' is a copy of '%s', and is not used", each.typed, original.typed)
            copies.add(each)
    return [each for each in recordings if each not in copies]


def read_recordings(folder: Path, separate_files: bool, skip_bad: bool) -> list[Recording]:
    """Return the usable recordings. Files that differ only in extension are one session."""
    files = _audio_files(folder)
    durations = dict(zip(files, progress(ordered_map(_seconds, files.values()), len(files), "files"), strict=True))
    if bad := [f"\n  {folder / name}: {fault}" for name, fault in durations.items() if isinstance(fault, str)]:
        count = f"{len(bad)} of {len(files)} recordings cannot be used"
        if not skip_bad:
            raise DataError(f"{count}. Mend or remove them, or pass --skip-bad to go on without them.{''.join(bad)}")
        log.warning("%s, and are left out:%s", count, "".join(bad))
    speakers = identifiers(name.partition("/")[0] for name in files)
    below = {name: f"{speakers[name.partition('/')[0]]}/{name.partition('/')[2]}" for name in files}
    ids = identifiers(below.values())
    found = []
    sessions: dict[str, str] = {}
    for name, seconds in durations.items():
        if not isinstance(seconds, str):
            speaker, first, *deeper = name.split("/")
            together = f"{speaker}/{first}/" if deeper and not separate_files else os.path.splitext(name)[0]
            session = sessions.setdefault(together, ids[below[name]])
            found.append(Recording(ids[below[name]], speakers[speaker], session, name, files[name], seconds))
    return _without_copies(found)


def read_genders(path: Path, recordings: list[Recording]) -> dict[str, str]:
    """Read lines of a speaker's folder name, which may hold spaces, and m or f."""
    speakers = {unicodedata.normalize("NFC", each.typed.partition("/")[0]): each.speaker for each in recordings}
    genders: dict[str, str] = {}
    for index, (number, line) in enumerate(text.lines(path)):
        found = re.fullmatch(r"\"?(.+?)\"?[\s,;]+\"?(\w+)[\"\s,;]*", unicodedata.normalize("NFC", line))
        if not line.strip(",; \t") or (index == 0 and found and text.role(found[2]) == "gender"):
            continue
        if not found or found[2].lower() not in GENDERS:
            raise DataError(f"{path}, line {number}: expected a speaker's name, then m or f. Correct the line.")
        if found[1] in speakers:
            text.put(genders, speakers[found[1]], GENDERS[found[2].lower()], path, number)
    if unknown := sorted(name for name, speaker in speakers.items() if speaker not in genders):
        raise DataError(f"{path} gives no gender for {some(unknown)}. Add a line for each, or remove the file.")
    return genders
