"""Tasks derived from a task, so that the stages need know nothing of genders, cohorts or partitions.

A data directory whose content changes gets an utt2source, which says where its features can be copied from.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from pathlib import Path

from sv.corpus.data_dir import Source
from sv.corpus.draws import Heard, balanced, draw_trials
from sv.corpus.leaks import Origins
from sv.corpus.listing import TaskListing, Utterance
from sv.corpus.task import SPEAKER_OVERLAP, Task
from sv.digests import digest
from sv.errors import DataError
from sv.records import Settings, setting

# Seconds of audio below which an utterance is not worth keeping.
SHORTEST = 0.1


def _sourced(utterances: Iterable[Utterance]) -> list[Utterance]:
    return [each._replace(source=each.source or Source(each.name)) for each in utterances]


def _keeping(listing: TaskListing, models: Iterable[str], tests: Callable[[str], bool] = bool) -> TaskListing:
    kept = listing.keeping(models, tests)
    return replace(kept, parts=kept.parts | {part: _sourced(kept.parts[part]) for part in ("enrol", "test")})


def _parts(utterance: Utterance, count: int) -> list[Utterance]:
    """Cut an utterance into equal parts. If its end is not listed, they have features to copy but no audio."""
    if count == 1:
        return _sourced([utterance])
    source = utterance.source or Source(utterance.name)
    _, start, end, _ = utterance.segment
    step = (end - start) / count
    return [
        utterance._replace(
            name=f"{utterance.name}~{part + 1}of{count}",
            segment=utterance.segment
            if end < 0
            else utterance.segment._replace(start=start + part * step, end=start + (part + 1) * step),
            audio=None if end < 0 else utterance.audio,
            text=None if utterance.text is None else " ".join(_share(utterance.text.split(), part, count)),
            source=Source(source.utterance, (source.part - 1) * count + part + 1, source.parts * count),
        )
        for part in range(count)
    ]


def _share(words: list[str], part: int, count: int) -> list[str]:
    return words[len(words) * part // count : len(words) * (part + 1) // count]


def _sessions(task: Task, part: str) -> dict[tuple[str, str], list[str]]:
    """Group a data directory's utterances by speaker and recording session."""
    data = task.parts()[part]
    found: dict[tuple[str, str], list[str]] = {}
    for name in data.ids:
        found.setdefault((data.speakers[name], data.sessions[name]), []).append(name)
    return found


class Derivation(Settings):
    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        raise NotImplementedError

    def derive(self, task: Task) -> TaskListing:
        for part in ("background", "enrol", "test"):
            getattr(task, part)
        for model in task.models:
            task.model_speakers(model)
        derived = self.change(task, TaskListing.read(task))
        if empty := derived.empty_parts():
            raise DataError(
                f"{task.path}: the derived task ({self.tag}) would have an empty {empty[0]}. Check its lists."
            )
        return derived


class Gender(Derivation, tag="gender"):
    """The models of one gender and their trials, with that gender's background or impostors.

    Example: sv derive-task gender --gender f task task-f
    """

    gender: str = setting("f", "The models' gender.", choices=("f", "m"))
    ubm: str = setting("same", "Whose background trains the UBM.", choices=("same", "all"))
    impostors: str = setting("same", "Who serves as impostors.", choices=("same", "all"))

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        def choose(part: str, choice: str) -> list[Utterance]:
            data = task.parts()[part]
            return _sourced(
                each for each in listing.parts[part] if choice == "all" or data.gender(each.name) == self.gender
            )

        derived = _keeping(listing, [model for model in task.models if task.model_gender(model) == self.gender])
        if self.ubm == "same":
            derived.parts["background"] = choose("background", "same")
        if task.has("impostors") or self.impostors != self.ubm:
            derived.parts["impostors"] = choose("impostors" if task.has("impostors") else "background", self.impostors)
        return derived


class Enrolment(Derivation, tag="enrolment"):
    """The enrolment data as background and impostors, as in Longworth (2010).

    Example: sv derive-task enrolment task task-thesis
    """

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        parts = {
            "background": _sourced(listing.parts["enrol"]),
            "enrol": listing.parts["enrol"],
            "test": listing.parts["test"],
        }
        return replace(listing, parts=parts, allowed=listing.allowed | {SPEAKER_OVERLAP})


class Disjoint(Derivation, tag="disjoint"):
    """Each recording serves for enrolment or for testing, never both.

    Of a speaker's recordings that serve both, every other one keeps its models, and the rest keep their tests.

    Example: sv derive-task disjoint task task-disjoint
    """

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        origins = Origins(task)
        tested = set().union(*origins.of("test").values())
        for_tests: set[Hashable] = set()
        turns: Counter[str] = Counter()
        for (speaker, _), names in sorted(_sessions(task, "enrol").items()):
            if shared := tested & origins.joined("enrol", names):
                if turns[speaker] % 2:
                    for_tests |= shared
                turns[speaker] += 1
        models = [model for model, names in task.models.items() if for_tests.isdisjoint(origins.joined("enrol", names))]
        enrolled = origins.joined("enrol", (name for model in models for name in task.models[model]))
        free = {name for name, own in origins.of("test").items() if enrolled.isdisjoint(own)}
        return _keeping(listing, models, free.__contains__)


class Partition(Derivation, tag="partition"):
    """Enrolment utterances and impostors cut into equal parts, each an SVM example (Longworth, 2010).

    Example: sv derive-task partition --parts 1,3 task task-parts
    """

    parts: tuple[int, ...] = setting(
        (2,), "Parts per utterance; 1,3 keeps the whole beside its thirds.", least=1, most=1000
    )

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        def cut(utterances: list[Utterance]) -> dict[str, list[Utterance]]:
            return {
                each.name: [part for count in sorted(set(self.parts)) for part in _parts(each, count)]
                for each in utterances
            }

        enrol, impostors = (
            cut(listing.parts["enrol"]),
            cut(listing.parts.get("impostors") or listing.parts["background"]),
        )
        models = {model: [part.name for name in names for part in enrol[name]] for model, names in task.models.items()}
        parts = {
            name: [part for own in table.values() for part in own]
            for name, table in (("enrol", enrol), ("impostors", impostors))
        }
        return replace(listing, parts=listing.parts | parts, models=models)


class Cohort(Derivation, tag="cohort"):
    """The task with a cohort from its background, for score normalisation.

    Cohort models meet every test utterance, and cohort utterances meet every model. Score the derived task with
    any system, and give the scores to normalise-scores.

    Example: sv derive-task cohort task task-cohort
    """

    models: int = setting(200, "Cohort models, drawn evenly over speakers.", least=0)
    utterances: int = setting(200, "Cohort utterances, drawn likewise.", least=0)
    model_utterances: int = setting(2, "Most utterances of one session in a cohort model.", least=1)

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        data = task.background
        by_name = {
            each.name: each._replace(speaker=data.speakers[each.name]) for each in _sourced(listing.parts["background"])
        }
        # Each speaker's longest sessions come closest to enrolment data.
        sessions = {names[0]: names[: self.model_utterances] for names in _sessions(task, "background").values()}
        longest: dict[str, int] = {}
        for first, names in sessions.items():
            longest[data.speakers[first]] = max(longest.get(data.speakers[first], 0), len(names))
        full = {
            first: data.speakers[first]
            for first, names in sessions.items()
            if len(names) == longest[data.speakers[first]]
        }
        models = {
            f"cohort~{first}": sessions[first]
            for first in (balanced(full, self.models, "models") if self.models else [])
        }
        tests = balanced(data.speakers, self.utterances, "utterances") if self.utterances else []
        tests = [name for name in tests if name not in task.test.segments]

        trials = listing.trials + [(model, name) for model in models for name in task.trials.utterances]
        for model, names in {**task.models, **models}.items():
            own = {data.speakers[names[0]]} if model in models else task.model_speakers(model)
            trials += [(model, name) for name in tests if data.speakers[name] not in own]
        parts = dict(listing.parts)
        for part, added in (("enrol", [name for names in models.values() for name in names]), ("test", tests)):
            if added:
                parts[part] = _sourced(
                    ({name: by_name[name] for name in added} | {each.name: each for each in parts[part]}).values()
                )
        cohort = [("model", model) for model in models] + [("utterance", name) for name in tests]
        return replace(
            listing, parts=parts, models={**task.models, **models}, trials=trials, others={"cohort": list(cohort)}
        )


class HeldOut(Derivation, tag="held-out"):
    """A second task, made of background speakers who have several sessions and who leave the background.

    It needs no trial labels. Each session gives a model, and meets the tests of its speaker's other sessions and
    those of other speakers of the same gender.

    Example: sv derive-task held-out task task-held-out
    """

    speakers: int = setting(40, "Most speakers to hold out; never over half of those with several sessions.", least=2)
    model_utterances: int = setting(2, "Most utterances of one session in a model.", least=1)
    test_parts: tuple[int, ...] = setting(
        (1,), "Parts to cut each session's test utterances into, in turn.", least=1, most=1000
    )
    nontargets: int = setting(20, "Models of other speakers that each test meets.", least=1)
    other_half: bool = setting(False, "Hold out the speakers who would otherwise stay.")

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        by_name = {each.name: each for each in listing.parts["background"]}
        by_speaker: dict[str, list[list[str]]] = {}
        for (speaker, _), names in _sessions(task, "background").items():
            by_speaker.setdefault(speaker, []).append(names)
        several = sorted((speaker for speaker, own in by_speaker.items() if len(own) > 1), key=digest)
        held = sorted(several[self.other_half :: 2][: self.speakers])
        if len(held) < 2:
            raise DataError(
                f"{task.background.path} has {len(several)} speakers with several sessions, and 4 are needed. Add more."
            )
        models, enrolled, tested, tests = {}, {}, {}, []
        for speaker in held:
            for names in by_speaker[speaker]:
                heard = Heard(speaker, frozenset(names[:1]))
                models[names[0]], enrolled[names[0]] = names[: self.model_utterances], heard
                for turn, name in enumerate(names):
                    for part in _parts(by_name[name], self.test_parts[turn % len(self.test_parts)]):
                        tests.append(part)
                        tested[part.name] = heard
        parts = {
            "background": _sourced(each for each in by_name.values() if each.speaker not in held),
            "enrol": _sourced(by_name[name] for names in models.values() for name in names),
            "test": tests,
        }
        return TaskListing(parts, models, draw_trials(enrolled, tested, task.background.genders, self.nontargets))


class ClosedSet(Derivation, tag="closed-set"):
    """Identification: one model per speaker, and every test of an enrolled speaker against all of them.

    Each speaker keeps the first of their models, and tests from its sessions are left out.

    Example: sv derive-task closed-set task task-closed
    """

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        speakers = {model: min(task.model_speakers(model)) for model in task.models}
        first = {speaker: model for model, speaker in reversed(speakers.items())}
        truth = dict(task.test.speakers) if task.test.has_speakers else {}
        truth |= {row[1]: speakers[row[0]] for row in listing.trials if row[2:3] == ("target",) and row[0] in speakers}
        heard = {
            (speaker, task.enrol.sessions[name]) for speaker, model in first.items() for name in task.models[model]
        }
        tests = [
            name
            for name in task.test.ids
            if truth.get(name) in first and (truth[name], task.test.sessions[name]) not in heard
        ]
        trials = [
            (model, name, "target" if truth[name] == speaker else "nontarget")
            for speaker, model in sorted(first.items())
            for name in tests
        ]
        return _keeping(replace(listing, trials=list(trials)), sorted(first.values()))


class Shorten(Derivation, tag="shorten"):
    """Each model with only the first seconds of its enrolment audio. Extract the enrolment features again.

    Example: sv derive-task shorten --seconds 10 task task-10s
    """

    seconds: float = setting(10.0, "Enrolment audio to keep for each model.", least=SHORTEST)

    def change(self, task: Task, listing: TaskListing) -> TaskListing:
        from sv.corpus.audio import read_audio

        def available(utterance: Utterance, most: float) -> float:
            recording, start, end, _ = utterance.segment
            # A command is not run here, so its audio is taken to be long enough.
            if end < 0 and isinstance(file := task.enrol.audio(recording), Path):
                try:
                    samples, rate = read_audio(file, start + most)
                except DataError as error:
                    raise DataError(f"{file}: {error}. Mend utterance '{utterance.name}', or remove it.") from None
                end = len(samples) / rate
            return most if end < 0 else min(most, end - start)

        by_name = {each.name: each for each in listing.parts["enrol"]}
        kept: dict[str, Utterance] = {}
        models: dict[str, list[str]] = {model: [] for model in task.models}
        for model, names in task.models.items():
            left = self.seconds
            for each in (by_name[name] for name in names):
                if left >= SHORTEST:
                    length = available(each, left)
                    name, left = f"{each.name}~{length:g}s", left - length
                    segment = each.segment._replace(end=each.segment.start + length)
                    kept[name] = each._replace(name=name, segment=segment, text=None, source=None)
                    models[model].append(name)
        return replace(listing, parts=listing.parts | {"enrol": list(kept.values())}, models=models)


DERIVATIONS = {each.tag: each for each in (Gender, Enrolment, Disjoint, Partition, Cohort, HeldOut, ClosedSet, Shorten)}
