"""One year's release of a NIST evaluation: where its lists are, and what they say together."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from sv.corpus import text
from sv.corpus.data_dir import GENDERS, Segment
from sv.corpus.listing import Utterance
from sv.corpus.preparers import nist_lists as lists
from sv.corpus.preparers.nist_lists import Side, Table
from sv.corpus.preparers.tree import Tree, stem
from sv.errors import DataError, some
from sv.progress import log

NO_KEY = Path("none")


@dataclass(frozen=True)
class Edition:
    """The core condition, and patterns for the names of the lists, in which {train} and {test} are the condition."""

    train: str
    test: str
    models: tuple[str, ...] = ("{train}.trn",)
    index: tuple[str, ...] = ("{train}-{test}.ndx",)
    key: tuple[str, ...] = ("*{train}-{test}*key*",)
    speakers: tuple[str, ...] = ()
    speaker_columns: tuple[str, ...] = ("model", "speaker")
    key_columns: tuple[str, ...] = ()
    # Further training conditions with one speaker to a side, which give background speakers several sessions.
    more_training: tuple[str, ...] = ()
    scored_flag: bool = False


_CONVERSATIONS = ("3conv4w", "8conv4w")
EDITIONS = {
    "sre02": Edition("1sp", "1", models=(), index=("detect{test}.ndx",), key=("detect{test}*key*", "*1sp*key*")),
    "sre04": Edition(
        "1side",
        "1side",
        key=("sre04_key*.txt",),
        speakers=("model_speaker-map*",),
        key_columns=("utterance", "-", "-", "-", "-", "speaker"),
        more_training=("3sides", "8sides", "16sides"),
    ),
    "sre05": Edition("1conv4w", "1conv4w", more_training=_CONVERSATIONS),
    "sre06": Edition(
        "1conv4w",
        "1conv4w",
        key=("*{train}-{test}*key*", "sre06_test_seg_key*"),
        speakers=("sre06_model_key*",),
        speaker_columns=("model", "-", "speaker"),
        key_columns=("utterance", "-", "-", "-", "speaker", "-", "channel"),
        more_training=_CONVERSATIONS,
    ),
    "sre08": Edition(
        "short2",
        "short3",
        key=("*{train}-{test}.trial.key",),
        speakers=("*_{train}.model.key",),
        speaker_columns=("model", "gender", "utterance", "channel", "speaker"),
        more_training=("3conv", "8conv"),
    ),
    "sre10": Edition(
        "core",
        "core",
        key=("{train}-{test}.trialkey.csv",),
        speakers=("{train}.modelkey.csv",),
        more_training=("8conv",),
        scored_flag=True,
    ),
    "sre16": Edition(
        "eval",
        "eval",
        models=("sre16_{test}_enrollment.tsv",),
        index=("sre16_{test}_trials.tsv",),
        key=("sre16_{test}_trial_key.tsv",),
    ),
}


@dataclass(frozen=True)
class Paths:
    """What a user gives in place of the edition's defaults."""

    train: str | None = None
    test: str | None = None
    models: Sequence[Path] = ()
    index: Sequence[Path] = ()
    key: Sequence[Path] = ()
    key_columns: Sequence[str] = ()
    speakers: Sequence[Path] = ()
    metadata: Sequence[Path] = ()
    audio: Sequence[Path] = ()


class Call(NamedTuple):
    session: str | None = None
    speaker: str | None = None
    gender: str | None = None
    language: str | None = None


class Release:
    def __init__(self, year: str, corpus: Path, paths: Paths) -> None:
        self.year, self.edition, self.paths = year, EDITIONS[year], paths
        self.train, self.test = paths.train or self.edition.train, paths.test or self.edition.test
        self.tree = Tree(corpus)
        self.audio = Tree(*paths.audio) if paths.audio else self.tree
        self.models: dict[str, list[str]] = {}
        self.sides: dict[str, Side] = {}
        self.genders: dict[str, str] = {}
        # Who speaks in each test, where the key says so.
        self.testers: dict[str, str] = {}
        for model, gender, sides in self._enrolment():
            self._enrol(model, gender, sides)

    def _patterns(self, role: str) -> list[str]:
        return [each.format(train=self.train, test=self.test) for each in getattr(self.edition, role)]

    def _lists(self, role: str) -> list[Path]:
        return list(getattr(self.paths, role)) or self.tree.matching(*self._patterns(role))

    def _enrolment(self) -> Iterator[tuple[str, str | None, list[Side]]]:
        if self.paths.models or self.edition.models:
            for path in self.paths.models or self.tree.required("model list", "--models", *self._patterns("models")):
                yield from lists.read_model_list(path)
            return
        # In 2002 a model is a file that bears its name.
        for model in sorted({model for model, _, _ in self._index()}):
            yield model, None, [lists.side_of(model, None)]

    def _enrol(self, model: str, gender: str | None, sides: list[Side]) -> None:
        self.models[model] = sorted({*self.models.get(model, []), *(side.name for side in sides)})
        self.sides |= {side.name: side for side in sides}
        if gender:
            self.genders[model] = gender

    def _index(self) -> Iterator[tuple[str, str | None, Side]]:
        for path in self.paths.index or self.tree.required("index file", "--index", *self._patterns("index")):
            yield from lists.read_index(path, segment_first=not self.edition.models)

    @cached_property
    def calls(self) -> dict[str, Call]:
        """What the tables of 2016 say about each segment's call."""
        keys = self.tree.matching(f"{self.year}_{self.test}*segment_key.tsv")
        # The development and evaluation sets each have a metadata folder, beside that of their keys.
        beside = [path for key in keys for path in sorted(key.parent.parent.glob("metadata/*.tsv"))]
        tables = [Table(path) for path in self.paths.metadata or dict.fromkeys([*keys, *beside])]

        def joined(key: str, value: str) -> dict[str, str]:
            return {name: entry for table in tables for name, entry in table.pairs(key, value).items()}

        speakers, genders = joined("call_id", "speaker"), joined("speaker", "gender")
        languages = joined("call_id", "language_id")
        return {
            stem(segment): Call(
                call,
                speakers.get(call),
                GENDERS.get(genders.get(speakers.get(call, ""), "").lower()),
                languages.get(call),
            )
            for segment, call in joined("utterance", "call_id").items()
        }

    def call(self, name: str) -> Call:
        return self.calls.get(stem(self.sides[name].listed), Call())

    @cached_property
    def _listed_speakers(self) -> dict[str, str]:
        found = {model: speaker for model, names in self.models.items() if (speaker := self.call(names[0]).speaker)}
        for path in self._lists("speakers"):
            found |= lists.read_speakers(Table(path), "model", self.edition.speaker_columns, "")
        return found if self.edition.models else {model: model for model in self.models} | found

    def _by_speaker(self, tables: list[Table]) -> Iterator[tuple[str, Side, tuple[str, ...]]]:
        """Label the index from keys that name the speakers of models and of segments."""
        columns = [text.role(each) or each for each in self.paths.key_columns] or self.edition.key_columns
        for table in tables:
            self.testers |= lists.read_speakers(table, "utterance", columns, " or name its columns with --key-columns")
        if not self._listed_speakers:
            raise DataError(f"{tables[0].path} names speakers, and not models. Name the models' key with --speakers.")
        for model, _, side in self._index():
            claimed, heard = self._listed_speakers.get(model), self.testers.get(side.name)
            if claimed and heard:
                yield model, side, ("target",) if claimed == heard else ("nontarget",)

    def _key(self) -> Iterator[tuple[str, Side, tuple[str, ...]]]:
        tables = [Table(path) for path in self._lists("key")]
        if not all(map(lists.is_trial_key, tables)):
            return self._by_speaker(tables)
        return (row for table in tables for row in lists.read_trial_key(table, self.edition.scored_flag))

    def trials(self) -> list[tuple[str, ...]]:
        """Return the index's trials in its order: those that the key scores or, without a key, all of them."""
        verdicts: dict[str, dict[str, tuple[str, ...]]] = {}
        keyed = self._lists("key") not in ([], [NO_KEY])
        for model, side, verdict in self._key() if keyed else ():
            if verdicts.setdefault(model, {}).setdefault(side.name, verdict)[0] != verdict[0]:
                raise DataError(f"{self._lists('key')[0]}: trial '{model} {side.name}' has two labels. Keep one.")
        scored = sum(map(len, verdicts.values()))
        listed = self._index()
        if keyed and not self._lists("index"):
            listed = ((model, None, side) for model, side, _ in self._key())
        trials, unscored, same = [], 0, cache(str)
        for model, gender, side in listed:
            if gender:
                self.genders.setdefault(model, gender)
            found = verdicts.get(model, {}).get(side.name) if keyed else ()
            if found is None:
                unscored += 1
            else:
                self.sides.setdefault(side.name, side)
                trials.append((same(model), side.name, *found))
        if not trials:
            raise DataError(
                f"{self.tree.place}: the key and the index share no trial. Name them with --key and --index."
            )
        if unscored:
            log.warning("the key does not score %d trials, which are left out; '--key none' keeps them all", unscored)
        if scored > len(trials):
            log.warning("%d trials of the key are not in the index, and are left out", scored - len(trials))
        if not keyed:
            log.info("no key is used, so the trials have no labels; --key names one")
        if unknown := sorted({row[0] for row in trials} - self.models.keys()):
            raise DataError(f"model {some(unknown)} of the trials is in no model list. Name every list with --models.")
        return trials

    def utterances(self, trials: Iterable[tuple[str, ...]]) -> dict[str, Utterance]:
        """Return every side that is enrolled or tested. Models that share a side or a target are one speaker."""
        links = [(model, name) for model, names in self.models.items() for name in names]
        links += [(row[0], row[1]) for row in trials if row[2:3] == ("target",)]
        speakers = self._speakers(links)
        files = self.audio.locate([side.listed for side in self.sides.values()])
        genders = {speakers[name]: self.genders[model] for model, name in links if model in self.genders}
        found = {}
        for name, (_, listed, channel) in self.sides.items():
            call, file = self.call(name), files[listed]
            speaker = speakers.get(name) or self.testers.get(name) or call.speaker or f"{self.year}-{name}"
            if speaker not in genders and (
                gender := call.gender or (name in speakers and lists.folder_gender(Path(file)))
            ):
                genders[speaker] = gender
            segment = Segment(stem(listed), channel=channel)
            found[name] = Utterance(name, speaker, segment, file, session=call.session)
        return {name: each._replace(gender=genders.get(str(each.speaker))) for name, each in found.items()}

    def _speakers(self, links: list[tuple[str, str]]) -> dict[str, str]:
        """Return the speaker of each linked side: the one that a key names, or else one named after a model."""
        known = self._listed_speakers
        parents: dict[str, str] = {}

        def root(speaker: str) -> str:
            while speaker in parents:
                speaker = parents[speaker]
            return speaker

        named = set(known.values())
        first: dict[str, str] = {}
        for model, name in links:
            own = root(known.get(model) or f"{self.year}-{model}")
            other = root(first.setdefault(name, own))
            if own != other and not (own in named and other in named):
                parents[other if own in named else own] = own if own in named else other
        return {name: root(speaker) for name, speaker in first.items()}

    def training_data(self) -> list[Utterance]:
        """Return the enrolment data of all single-speaker conditions, to serve as another task's background."""
        for train in self.edition.more_training:
            for path in self.tree.matching(f"{train}.trn"):
                for model, gender, sides in lists.read_model_list(path):
                    self._enrol(model, gender, sides)
        if missing := {name for name, side in self.sides.items() if stem(side.listed) not in self.audio.audio}:
            log.warning("%s has no audio for %s, so the background lacks it", self.tree.place, some(sorted(missing)))
            self.sides = {name: side for name, side in self.sides.items() if name not in missing}
            self.models = {model: kept for model, own in self.models.items() if (kept := sorted(set(own) - missing))}
        return list(self.utterances([]).values())

    def unlabelled_data(self) -> list[Utterance]:
        """Return the unlabelled calls that 2016 supplies for training."""
        files = {name: own[0] for name, own in self.audio.audio.items() if f"{os.sep}unlabeled{os.sep}" in own[0]}
        return [Utterance(name, None, Segment(name), file) for name, file in files.items() if self.year == "sre16"]
