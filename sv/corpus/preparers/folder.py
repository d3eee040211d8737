"""A task from a folder of recordings, with one subfolder for each speaker."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from sv.corpus.data_dir import Segment
from sv.corpus.draws import Heard, draw_trials
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.preparers.background import add_background
from sv.corpus.preparers.recordings import Recording, estimated_seconds, read_genders, read_recordings
from sv.digests import digest
from sv.errors import DataError, some
from sv.progress import log
from sv.records import Settings, setting

# The least with which there are two classes of trial, and impostors who differ.
FEWEST_SPEAKERS = 2
# Below these, a result is reported with a warning.
FEW_SPEAKERS, FEW_TARGETS, LITTLE_BACKGROUND = 10, 100, 600
SECONDS_PER_COMPONENT, COMPONENTS = 10, (4, 512)
# Background recordings are cut so as to give about this many impostors, of a length within these bounds.
IMPOSTORS, PIECE_SECONDS = 200, (10, 30)

Sessions = list[list[Recording]]


class Folder(Settings):
    background_share: float = setting(0.5, "Share of the speakers that is kept for the background.", above=0, most=0.95)
    enrol_seconds: float = setting(20.0, "Sessions are added to a model until it has this much audio.", least=0)
    models: int = setting(5, "Most models for one speaker.", least=1)
    nontargets: int = setting(100, "Most models of other speakers that each test meets.", least=1)
    separate_files: bool = setting(False, "Take the files of one SPEAKER/SUBFOLDER as separate sessions.")
    skip_bad: bool = setting(False, "Go on without the recordings that cannot be read.")


def _background_speakers(speakers: dict[str, Sessions], genders: dict[str, str], share: float) -> set[str]:
    """Choose everyone who has one session, and so can give no target trial, and others up to the share."""
    single = {speaker for speaker, sessions in speakers.items() if len(sessions) == 1}
    turns = Counter(genders.get(speaker) for speaker in single)
    ranked = []
    for speaker in sorted(speakers.keys() - single, key=digest):
        turns[genders.get(speaker)] += 1
        ranked.append((turns[genders.get(speaker)], digest(speaker), speaker))
    wanted = max(FEWEST_SPEAKERS, math.floor(share * len(speakers))) - len(single)
    return single | {speaker for *_, speaker in sorted(ranked)[: max(0, min(wanted, len(ranked) - FEWEST_SPEAKERS))]}


def _enrolments(sessions: Sessions, settings: Folder) -> Sessions:
    """Group a speaker's sessions into models, none with over half of them, so that the rest can test it."""
    groups: Sessions = []
    group: Sessions = []
    for session in sessions if len(sessions) > 1 else []:
        group.append(session)
        joined = [each for own in group for each in own]
        if sum(each.seconds for each in joined) >= settings.enrol_seconds or len(group) == len(sessions) // 2:
            groups.append(joined)
            group = []
    return groups[: settings.models]


def _pieces(whole: Utterance, seconds: float, length: float) -> Iterator[Utterance]:
    count = max(1, round(seconds / length))
    if count == 1:
        yield whole
        return
    ends = [round(seconds * piece / count, 2) for piece in range(count)] + [-1]
    for piece in range(count):
        yield whole._replace(
            name=f"{whole.name}~{piece + 1}", segment=Segment(whole.name, ends[piece], ends[piece + 1])
        )


def _refuse_too_little(folder: Path, speakers: dict[str, Sessions], outside: bool) -> None:
    repeated = [speaker for speaker, sessions in speakers.items() if len(sessions) > 1]
    if len(repeated) < FEWEST_SPEAKERS:
        grouped = any(len(own) > 1 for sessions in speakers.values() for own in sessions)
        raise DataError(
            f"there is too little to measure errors on: {len(repeated)} of the {len(speakers)} speakers in {folder} "
            f"have more than one recording session, and {FEWEST_SPEAKERS} must. A voice is enrolled on one and "
            "tested on another, since two halves of one recording would be matched by room and microphone. "
            "Record some speakers again."
            + (" Files in one subfolder count as one session; --separate-files parts them." if grouped else "")
        )
    if len(speakers) < 2 * FEWEST_SPEAKERS and not outside:
        raise DataError(
            f"there is too little to train on: {folder} has {len(speakers)} speakers, and {2 * FEWEST_SPEAKERS} are "
            f"the least, {FEWEST_SPEAKERS} to test and {FEWEST_SPEAKERS} others for the background. Add speakers (one "
            "recording each will do), or pass --background with a data directory of other people's speech."
        )


def _describe(listing: TaskListing, seconds: float, components: int) -> None:
    """Say how the data was divided, and what it is too small for."""
    tested = sorted({listing.names[str(each.speaker)] for each in listing.parts["enrol"]})
    others = {each.speaker or each.name for each in listing.parts["background"]}
    targets = sum(row[2] == "target" for row in listing.trials)
    log.info("%d speakers are enrolled and tested: %s", len(tested), some(tested, 10))
    log.info(
        "%d others, with %.1f minutes, are the background: enough for %d components",
        len(others),
        seconds / 60,
        components,
    )
    if len(tested) < FEW_SPEAKERS or targets < FEW_TARGETS:
        log.warning(
            "this is little data: with %d speakers and %d target trials, the error rates are rough and cannot rank "
            "the systems. Aim for %d speakers and %d target trials at least; with --background, all are tested.",
            *(len(tested), targets, FEW_SPEAKERS, FEW_TARGETS),
        )
    if len(others) < FEW_SPEAKERS or seconds < LITTLE_BACKGROUND:
        log.warning(
            "the background is small, so expect more errors than these methods need make. Add speakers (one "
            "recording each will do), or pass --background."
        )


def prepare_folder(
    folder: Path, settings: Folder, genders_file: Path | None, background: Sequence[str], path: Path
) -> None:
    """Write a task with a speaker-disjoint background, in which every target trial crosses sessions."""
    recordings = read_recordings(folder, settings.separate_files, settings.skip_bad)
    genders_file = genders_file or (folder / "spk2gender" if (folder / "spk2gender").exists() else None)
    genders = read_genders(genders_file, recordings) if genders_file else {}
    grouped: dict[str, dict[str, list[Recording]]] = {}
    for each in recordings:
        grouped.setdefault(each.speaker, {}).setdefault(each.session, []).append(each)
    speakers = {speaker: list(sessions.values()) for speaker, sessions in grouped.items()}
    _refuse_too_little(folder, speakers, bool(background))
    others = set() if background else _background_speakers(speakers, genders, settings.background_share)

    def utterance(each: Recording) -> Utterance:
        return Utterance(
            each.name, each.speaker, Segment(each.name), each.file, genders.get(each.speaker), each.session
        )

    def heard(*own: Recording) -> Heard:
        return Heard(own[0].speaker, frozenset(each.session for each in own))

    names = {each.speaker: each.typed.partition("/")[0] for each in recordings}
    names |= {each.name: each.typed for each in recordings}
    models = {}
    for own in (own for speaker in speakers.keys() - others for own in _enrolments(speakers[speaker], settings)):
        model = own[0].name + (f"+{len(own) - 1}" if own[1:] else "")
        models[model], names[model] = own, own[0].typed + (f" and {len(own) - 1} more" if own[1:] else "")
    tests = [each for each in recordings if each.speaker not in others]
    training = [each for each in recordings if each.speaker in others]
    seconds = sum(each.seconds for each in training)
    length = min(max(seconds / IMPOSTORS, PIECE_SECONDS[0]), PIECE_SECONDS[1])
    parts = {
        "background": [piece for each in training for piece in _pieces(utterance(each), each.seconds, length)],
        "enrol": [utterance(each) for own in models.values() for each in own],
        "test": list(map(utterance, tests)),
    }
    enrolled, tested = {model: heard(*own) for model, own in models.items()}, {each.name: heard(each) for each in tests}
    trials = draw_trials(enrolled, tested, genders, settings.nontargets)
    listing = TaskListing(
        parts, {model: [each.name for each in own] for model, own in models.items()}, trials, names=names
    )
    add_background(listing, background)
    if background:
        seconds = estimated_seconds(listing.parts["background"])
    components = min(max(2 ** int(math.log2(max(1, seconds / SECONDS_PER_COMPONENT))), COMPONENTS[0]), COMPONENTS[1])
    listing.others["parameters"] = [(f"components={components}",)]
    listing.write(path)
    _describe(listing, seconds, components)
