"""VoxCeleb, with its standard trial lists. A file is SPEAKER/VIDEO/NUMBER.wav, and a video is a session."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from sv.corpus import text
from sv.corpus.data_dir import GENDERS, Segment
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.preparers.background import add_background
from sv.corpus.preparers.tree import Tree, suffix
from sv.corpus.task import SESSION_OVERLAP
from sv.corpus.trials import read_trials
from sv.errors import DataError, some
from sv.progress import log

# The cleaned lists come first.
LISTS = {
    "o": ("veri_test2.txt", "voxceleb1_test_v2.txt", "veri_test.txt"),
    "e": ("list_test_all2.txt", "list_test_all.txt"),
    "h": ("list_test_hard2.txt", "list_test_hard.txt"),
}


def _tag(path: str) -> str:
    return "/".join(os.path.splitext(path)[0].split("/")[-3:])


def _genders(paths: Sequence[Path]) -> dict[str, str]:
    rows = (re.split(r"[\s,;]+", line) for path in paths for _, line in text.lines(path))
    return {row[0]: GENDERS[word] for row in rows for word in map(str.lower, row[1:]) if word in GENDERS}


def prepare_voxceleb(
    corpus: Path,
    protocol: str,
    trial_list: Path | None,
    metadata: Sequence[Path],
    background: Sequence[str],
    path: Path,
) -> None:
    """Write a task whose ids are those of the list. The speakers who are not in the list are the background."""
    tree = Tree(corpus)
    key = read_trials(trial_list or tree.required("trial list", "--trials", *LISTS[protocol])[0])
    genders = _genders(metadata or tree.matching("vox?_meta.csv"))
    files = {_tag(each): each for own in tree.audio.values() for each in own if re.fullmatch(r"id\d+/\S+", _tag(each))}
    compressed = {_tag(each) for each in tree.others if suffix(each) == ".m4a"} - files.keys()
    if missing := sorted({name for name in (*key.models, *key.utterances) if _tag(name) not in files}):
        remedy = "Convert the .m4a files to WAV beside them." if _tag(missing[0]) in compressed else "Check the path."
        raise DataError(f"{corpus} has no audio for {some(missing)}, which {key.path} names. {remedy}")
    if compressed and not background:
        log.warning("%d .m4a files cannot be read, so the background lacks them; convert them to WAV", len(compressed))

    def utterance(name: str) -> Utterance:
        speaker, video, _ = _tag(name).split("/")
        return Utterance(name, speaker, Segment(name), files[_tag(name)], genders.get(speaker), video)

    parts = {"enrol": list(map(utterance, key.models)), "test": list(map(utterance, key.utterances))}
    sessions = {each.name: (each.speaker, each.session) for own in parts.values() for each in own}
    evaluated = {speaker for speaker, _ in sessions.values()}
    others = [] if background else [tag for tag in files if tag.partition("/")[0] not in evaluated]
    parts["background"] = [utterance(tag + suffix(files[tag])) for tag in others]
    trials = [
        row if sessions[row[0]] == sessions[row[1]] else (*row[:2], *(row[2:] or ["unknown"]), "cross-video")
        for row in key.rows()
    ]
    # The standard lists pair some segments of one video.
    listing = TaskListing(parts, {name: [name] for name in key.models}, trials, allowed={SESSION_OVERLAP})
    add_background(listing, background)
    listing.write(path)
