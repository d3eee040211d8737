"""The libri-gsm protocol: LibriSpeech chapters as GSM-coded recordings of telephone bandwidth."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.arrays import FloatArray
from sv.corpus import text
from sv.corpus.data_dir import Segment
from sv.corpus.draws import Heard, draw_trials
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.preparers.background import add_background
from sv.corpus.preparers.conversion import RATE, Store, task_with_audio, telephone_signal
from sv.corpus.preparers.tree import AUDIO, suffix, walk
from sv.errors import DataError, SettingError, some
from sv.progress import progress
from sv.records import Settings, setting
from sv.threads import ordered_map

SUBSETS = ("dev-clean", "dev-other", "test-clean", "test-other", "dev-clean-2", "train-clean-5")
LARGE = ("train-clean-100", "train-clean-360", "train-other-500")
LONGEST, LONGEST_TRAINING, ENROLMENT = 210, 90, 60
# The lengths of segments in seconds, in turn, and the least that a recording's last one may have.
TEST_CUTS, BACKGROUND_CUTS = ((5, 10, 15, 30), 5), ((30,), 8)
NONTARGETS = 20


class LibriSpeech(Settings):
    subset: str = setting("dev-clean", "The subset that gives models and tests.", choices=SUBSETS)
    background_subsets: tuple[str, ...] = setting(
        ("dev-other", "test-other", "train-clean-5", "train-clean-100"),
        "The background; the three large subsets give one utterance of each speaker.",
        choices=SUBSETS + LARGE,
    )
    download: bool = setting(False, "Download the subsets that CORPUS lacks; the defaults are about 8 GB.")
    mirror: str = setting("https://www.openslr.org/resources", "Where to download from.")

    def check(self) -> None:
        if self.subset in self.background_subsets:
            raise SettingError(f"{self.subset} cannot be the background too. Take it out of --background-subsets.")


class Chapter(NamedTuple):
    name: str
    speaker: str
    files: list[str]
    longest: int

    def signal(self) -> FloatArray:
        pieces: list[FloatArray] = []
        for file in self.files:
            if sum(map(len, pieces)) < self.longest * RATE:
                pieces.append(telephone_signal(file))
        return np.concatenate(pieces)[: self.longest * RATE]


def cuts(seconds: int, lengths: Sequence[int], least: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end of consecutive segments, in whole seconds."""
    start = 0
    for length in cycle(lengths):
        if seconds - start < least:
            return
        yield start, min(start + length, seconds)
        start += length


def _chapters(folder: Path) -> list[Chapter]:
    files: dict[tuple[str, str], list[str]] = {}
    for path in walk(folder):
        if suffix(path) in AUDIO and (found := re.fullmatch(r"(\d+)-(\d+)-\d+\.\w+", os.path.basename(path))):
            files.setdefault((found[1], found[2]), []).append(path)
    if not files:
        raise DataError(f"{folder} holds no files like SPEAKER/CHAPTER/84-121123-0000.flac. Unpack it again.")
    longest = LONGEST_TRAINING if folder.name.startswith("train") else LONGEST
    chapters = [Chapter(f"{speaker}-{chapter}", speaker, own, longest) for (speaker, chapter), own in files.items()]
    if folder.name in LARGE:
        return list({each.speaker: each._replace(files=each.files[:1]) for each in reversed(chapters)}.values())
    return chapters


def _genders(root: Path, subsets: Sequence[str], speakers: set[str]) -> dict[str, str]:
    genders = {}
    for path in (folder / "SPEAKERS.TXT" for folder in (root, *(root / subset for subset in subsets))):
        for _, line in text.lines(path) if path.exists() else ():
            if found := re.match(r"(\d+)\s*\|\s*([FM])\s*\|", line.upper()):
                genders[found[1]] = found[2].lower()
    if unknown := sorted(speakers - genders.keys()):
        raise DataError(
            f"{root / 'SPEAKERS.TXT'} gives no gender for speaker {some(unknown)}. Copy it from the release."
        )
    return genders


def _listing(evaluated: list[Chapter], others: list[Chapter], genders: dict[str, str], store: Store) -> TaskListing:
    chapters = evaluated + others
    coded = ordered_map(lambda each: store.entry(each.name, each.files, each.signal, "GSM610"), chapters)
    parts: dict[str, list[Utterance]] = {"background": [], "enrol": [], "test": []}
    for index, (audio, samples) in enumerate(progress(coded, len(chapters), "chapters")):
        (name, speaker, _, _), seconds = chapters[index], samples // RATE
        spans = {"background": list(cuts(seconds, *BACKGROUND_CUTS))}
        if index < len(evaluated):
            spans = {"test": list(cuts(seconds, *TEST_CUTS)), "enrol": [(0, ENROLMENT)] * (seconds >= ENROLMENT)}
        for part, own in spans.items():
            parts[part] += [
                Utterance(f"{name}-{start:03d}-{end:03d}", speaker, Segment(name, start, end), audio, genders[speaker])
                for start, end in own
            ]

    def heard(utterance: Utterance) -> Heard:
        return Heard(str(utterance.speaker), frozenset([utterance.segment.recording]))

    models = {each.segment.recording: each for each in parts["enrol"]}
    tests = {each.name: heard(each) for each in parts["test"]}
    trials = draw_trials({model: heard(each) for model, each in models.items()}, tests, genders, NONTARGETS)
    return TaskListing(parts, {model: [each.name] for model, each in models.items()}, trials)


def prepare_librispeech(
    corpus: Path, settings: LibriSpeech, background: Sequence[str], kept: Path | None, path: Path
) -> None:
    """Write the task, with its audio. `corpus` is the folder LibriSpeech, or the one that holds it."""
    root = corpus / "LibriSpeech" if (corpus / "LibriSpeech").is_dir() else corpus
    subsets = [settings.subset, *settings.background_subsets]
    if missing := [subset for subset in subsets if not (root / subset).is_dir()]:
        if not settings.download:
            raise DataError(f"{root} lacks {some(missing, 9)}. Pass --download, or choose other --background-subsets.")
        from sv.corpus.preparers.openslr import download

        for subset in missing:
            download(subset, root, settings.mirror)
    evaluated = _chapters(root / settings.subset)
    speakers = {each.speaker for each in evaluated}
    # Subsets overlap. The first that has a chapter gives it.
    found = {each.name: each for subset in reversed(subsets[1:]) for each in _chapters(root / subset)}
    others = [each for _, each in sorted(found.items()) if each.speaker not in speakers]
    genders = _genders(root, subsets, speakers | {each.speaker for each in others})
    with task_with_audio(path, kept) as (folder, store):
        listing = _listing(evaluated, others, genders, store)
        add_background(listing, background)
        if not listing.trials:
            raise DataError(f"{root / settings.subset} has no chapter of {ENROLMENT} s to enrol. Unpack it again.")
        listing.write_into(folder)
