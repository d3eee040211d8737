"""Where the errors are: groups of trials, and the speakers and trials that fare worst."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray
from sv.corpus.data_dir import DataDir
from sv.corpus.task import Task
from sv.corpus.trials import Trials, places_in
from sv.scoring.speakers import Speakers

# Seconds. The edges fall between the usual nominal durations, so that a set of 10 s tests stays together.
DURATION_EDGES = (0, 2, 4, 8, 12, 20, 40, 80, 160, np.inf)
MOST_GROUPS = 36
Group = tuple[str, BoolArray]
Grouping = tuple[str, list[Group]]


def _seconds(data: DataDir, utterance: str) -> float:
    """Return a duration from the segments or the audio's header, or NaN. No command is run for it."""
    segment = data.segments.get(utterance)
    if segment and segment.end >= 0:
        return segment.end - segment.start
    if segment and data.has("wav.scp") and isinstance(audio := data.audio(segment.recording), Path) and audio.is_file():
        import soundfile

        with suppress(soundfile.SoundFileError, TypeError):
            return float(soundfile.info(audio).duration) - segment.start
    return np.nan


def _by_label(labels: Sequence[str], codes: IntArray) -> list[Group]:
    names = sorted(set(labels))
    places = places_in(names, labels)[codes]
    return [(name, places == place) for place, name in enumerate(names[: MOST_GROUPS + 1])]


def by_duration(seconds: FloatArray) -> list[Group]:
    """Group trials by the duration of their test."""
    found = [
        (f"{low:g} s or more" if high == np.inf else f"{low:g} to {high:g} s", (seconds >= low) & (seconds < high))
        for low, high in pairwise(DURATION_EDGES)
    ]
    return [(name, chosen) for name, chosen in [*found, ("unknown", np.isnan(seconds))] if chosen.any()]


def groupings(trials: Trials, task: Task | None, durations: Mapping[str, float]) -> Iterator[Grouping]:
    """Yield each way to group the trials that the key and the task allow, with at most MOST_GROUPS + 1 groups.

    `durations` are those known already, which spares opening the audio.
    """
    if task is not None and task.enrol.genders:
        words, genders = {"f": "female", "m": "male"}, task.enrol.genders
        labels = [words.get(genders.get(min(task.model_speakers(name)), ""), "unknown") for name in trials.models]
        yield "gender", _by_label(labels, trials.model)
    if task is not None and task.has("test"):
        seconds = np.array([durations.get(name) or _seconds(task.test, name) for name in trials.utterances])
        if not np.isnan(seconds).all():
            yield "test duration", by_duration(seconds[trials.utterance])
        if task.test.has("utt2channel"):
            labels = [task.test.channels.get(name, "unknown") for name in trials.utterances]
            yield "test channel", _by_label(labels, trials.utterance)
    if conditions := trials.conditions():
        yield "condition", [(name, trials.having(name)) for name in conditions[: MOST_GROUPS + 1]]


class SpeakerErrors(NamedTuple):
    """A speaker's errors and trials: as a target, as the model that others try, and as an impostor."""

    name: str
    as_target: tuple[int, int]
    as_model: tuple[int, int]
    as_impostor: tuple[int, int]
    share: float


def worst_speakers(wrong: BoolArray, targets: BoolArray, speakers: Speakers, count: int) -> list[SpeakerErrors]:
    """Rank speakers by their share of the two error rates. A false alarm is split between its two speakers."""
    roles = [(speakers.enrolled, targets), (speakers.enrolled, ~targets), (speakers.tested, ~targets)]
    tallies = np.array(
        [[np.bincount(who[each], minlength=len(speakers.names)) for each in (own & wrong, own)] for who, own in roles]
    )
    blame = tallies[0, 0] / targets.sum() + (tallies[1, 0] + tallies[2, 0]) / (2 * (~targets).sum())
    found = []
    for index in np.argsort(-blame, kind="stable")[: min(count, np.count_nonzero(blame))]:
        target, model, impostor = ((errors, trials) for errors, trials in tallies[:, :, index].tolist())
        found.append(SpeakerErrors(speakers.names[index], target, model, impostor, float(blame[index] / blame.sum())))
    return found


def highest(values: FloatArray, among: BoolArray, count: int) -> IntArray:
    """Return the places of the highest of some values, in falling order."""
    places = np.flatnonzero(among)
    if len(places) > count:
        places = places[values[places] >= np.partition(values[places], -count)[-count]]
    return places[np.argsort(-values[places], kind="stable")[:count]]
