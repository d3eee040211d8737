"""Background data from outside the corpus that is evaluated."""

import re
from collections.abc import Sequence
from pathlib import Path

from sv.corpus.data_dir import DataDir
from sv.corpus.listing import TaskListing, Utterance, utterances_of
from sv.corpus.preparers.nist_release import EDITIONS, Paths, Release
from sv.corpus.task import SPEAKER_OVERLAP, is_task
from sv.errors import DataError, SettingError, some
from sv.progress import log

ENROL = "enrol"


def _read(source: str) -> list[Utterance]:
    year, _, folder = source.partition("=")
    if folder and re.fullmatch(r"sre\d\d", year):
        if year not in EDITIONS:
            raise SettingError(f"--background: there is no preparer for {year}. Choose from {', '.join(EDITIONS)}.")
        return [each.prefixed(f"{year}-") for each in Release(year, Path(folder), Paths()).training_data()]
    data = DataDir(Path(source, "background") if is_task(Path(source)) else Path(source))
    if not data.has("wav.scp"):
        raise DataError(
            f"{source} has no wav.scp. Give --background a data directory, or a release as in sre04=FOLDER."
        )
    return utterances_of(data)


def add_background(listing: TaskListing, sources: Sequence[str]) -> None:
    """Add data directories, other years of NIST's (sre04=FOLDER) or the enrolment data (enrol) to the background."""
    evaluated = {each.speaker for part in ("enrol", "test") for each in listing.parts[part]} - {None}
    background = listing.parts.setdefault("background", [])
    for source in sources:
        if source == ENROL:
            background += listing.parts["enrol"]
            listing.allowed.add(SPEAKER_OVERLAP)
            continue
        found = _read(source)
        if both := sorted({str(each.speaker) for each in found if each.speaker in evaluated}):
            log.info("%s: speaker %s is in the trials, and is left out of the background", source, some(both))
        background += [each for each in found if each.speaker not in evaluated]
    if not background:
        raise DataError(
            "there is no background data of other speakers. Pass --background with a data directory, with a "
            "NIST release as in sre04=FOLDER, or with 'enrol' to train on the enrolment data."
        )
