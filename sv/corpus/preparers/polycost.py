"""POLYCOST, from the experiment specifications of the COST 250 baseline experiments."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import soundfile

from sv.arrays import FloatArray
from sv.corpus import text
from sv.corpus.data_dir import Segment
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.preparers.background import add_background
from sv.corpus.preparers.conversion import RATE, Store, task_with_audio, telephone_signal
from sv.corpus.preparers.tree import AUDIO, Tree, suffix, walk
from sv.errors import DataError, some

# The release's own files are A-law samples with no header.
HEADERLESS = (".alw", ".al", ".alaw")
PERSON = re.compile(r"[FM]\d+")


def _tag(path: str) -> str:
    """Return SPEAKER/SESSION/ITEM, which is how the lists name a file."""
    return "/".join(re.sub(r"\.\w+$", "", path.replace("\\", "/")).upper().split("/")[-3:])


def read_operations(path: Path) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Yield the lines `enroll IDENTITY FILE...` and `SPEAKER IDENTITY FILE...`, less comments and markup."""
    content = re.sub(r"<[^>]*>", lambda found: "\n" * found[0].count("\n"), "".join(text.chunks(path)))
    for number, line in enumerate(content.split("\n"), 1):
        if fields := text.split(line.partition("#")[0].upper()):
            if len(fields) < 3 or any(_tag(each).count("/") != 2 for each in fields[2:]):
                raise DataError(
                    f"{path}, line {number}: expected 'enroll' or a speaker, then an identity, then files as "
                    "SPEAKER/SESSION/ITEM. Correct the line, or name the lists with --list."
                )
            yield fields[0], fields[1], tuple(map(_tag, fields[2:]))


def _signal(path: str) -> FloatArray:
    if suffix(path) not in HEADERLESS:
        return telephone_signal(path)
    with open(path, "rb") as file:
        samples, _ = soundfile.read(file, dtype="int16", samplerate=RATE, channels=1, format="RAW", subtype="ALAW")
    return samples.astype(np.float32)


def _utterance(tags: tuple[str, ...], files: dict[str, str], store: Store) -> Utterance:
    name, sources = "+".join(tags), [files[tag] for tag in tags]
    speaker, session, _ = tags[0].split("/")
    audio, _ = store.entry(
        tags[0].replace("/", "-"), sources, lambda: np.concatenate([_signal(each) for each in sources]), "PCM_16"
    )
    gender = speaker[0].lower() if PERSON.fullmatch(speaker) else None
    return Utterance(name, speaker, Segment(name), audio, gender, f"{speaker}/{session}")


def prepare_polycost(
    corpus: Path, experiment: str, lists: Sequence[Path], background: Sequence[str], kept: Path | None, path: Path
) -> None:
    """Write a baseline experiment as a task. The files of its world models are the background."""
    if not lists:
        found = Tree(corpus).required("experiment specification", "--list", "*.exp")
        root = corpus.resolve()
        lists = [each for each in found if experiment.lower() in str(each).removeprefix(str(root)).lower()]
        if not lists:
            raise DataError(f"{corpus} has no .exp file for '{experiment}'. Name the lists with --list.")
    operations = [each for file in lists for each in read_operations(file)]
    files = {_tag(each): each for each in walk(corpus) if suffix(each) in AUDIO.union(HEADERLESS)}
    if missing := sorted({tag for *_, tags in operations for tag in tags} - files.keys()):
        raise DataError(f"{corpus} has no audio for {some(missing)}, which the lists name. Check the path.")

    claimed = {identity for verb, identity, _ in operations if verb != "ENROLL"}
    wanted: dict[str, set[tuple[str, ...]]] = {"background": set(), "enrol": set(), "test": set()}
    models: dict[str, list[str]] = {}
    trials: list[tuple[str, ...]] = []
    for verb, identity, tags in operations:
        if verb != "ENROLL":
            wanted["test"].add(tags)
            trials.append((identity, "+".join(tags), "target" if verb == identity else "nontarget"))
        elif identity in claimed:
            wanted["enrol"].update((tag,) for tag in tags)
            models[identity] = sorted({*models.get(identity, []), *tags})
        elif not background:
            wanted["background"].update((tag,) for tag in tags)
    if not trials or (claimed - models.keys()):
        lack = f"do not enrol {some(sorted(claimed - models.keys()))}" if trials else "hold no tests"
        raise DataError(f"{some([str(each) for each in lists])} {lack}. Name every list with --list.")
    evaluated = {tags[0].partition("/")[0] for tags in wanted["enrol"] | wanted["test"]}
    wanted["background"] = {tags for tags in wanted["background"] if tags[0].partition("/")[0] not in evaluated}

    with task_with_audio(path, kept) as (folder, store):
        parts = {part: [_utterance(tags, files, store) for tags in sorted(own)] for part, own in wanted.items()}
        listing = TaskListing(parts, models, trials)
        add_background(listing, background)
        listing.write_into(folder)
