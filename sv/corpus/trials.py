"""Trial lists and keys: `model utterance [target|nontarget] [condition ...]`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from sv.arrays import BoolArray, IntArray
from sv.corpus import text
from sv.corpus.fields import Fields, Layout
from sv.errors import DataError, SettingError
from sv.files import write_text

TARGET, NONTARGET, UNLABELLED = 1, 0, -1
LABELS = {
    **dict.fromkeys(["target", "tgt", "tar", "1", "1.0", "+1", "true", "t", "yes", "y", "same", "genuine"], TARGET),
    **dict.fromkeys(
        ["nontarget", "non-target", "non_target", "nontgt", "non", "imp", "impostor", "imposter"], NONTARGET
    ),
    **dict.fromkeys(["0", "0.0", "-1", "false", "f", "no", "n", "different"], NONTARGET),
    **dict.fromkeys(["unknown", ""], UNLABELLED),
}
MOST_COLUMNS = 64
LABEL_NAMES = {TARGET: "target", NONTARGET: "nontarget", UNLABELLED: "unknown"}


@dataclass(frozen=True, eq=False)
class Trials:
    """Pairs of a model and a test utterance, as indices into two sorted lists of ids."""

    path: Path
    models: list[str]
    utterances: list[str]
    model: IntArray
    utterance: IntArray
    labels: IntArray
    lines: IntArray
    # Each further column: its distinct words, and each trial's place among them (-1 for none).
    columns: list[tuple[list[str], IntArray]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.model)

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Yield each trial's model and utterance."""
        for start in range(0, len(self), 2**16):
            models = map(self.models.__getitem__, self.model[start : start + 2**16].tolist())
            utterances = map(self.utterances.__getitem__, self.utterance[start : start + 2**16].tolist())
            yield from zip(models, utterances, strict=True)

    def keys(self) -> IntArray:
        """Return one integer per trial that identifies its pair."""
        return self.model.astype(np.int64) * len(self.utterances) + self.utterance

    def describe(self, trial: int) -> str:
        """Name a trial and its place, for an error."""
        model, utterance = self.models[self.model[trial]], self.utterances[self.utterance[trial]]
        return f"{self.path}, line {self.lines[trial]}: trial '{model} {utterance}'"

    def subset(self, keep: BoolArray | IntArray) -> "Trials":
        """Return some of the trials, with only the ids that they use."""
        models, model = _compact(self.models, self.model[keep])
        utterances, utterance = _compact(self.utterances, self.utterance[keep])
        columns = [(words, places[keep]) for words, places in self.columns]
        return Trials(self.path, models, utterances, model, utterance, self.labels[keep], self.lines[keep], columns)

    def conditions(self) -> list[str]:
        """Return the conditions that some trial has."""
        return sorted({words[at] for words, places in self.columns for at in np.unique(places) if at >= 0} - {""})

    def having(self, condition: str) -> BoolArray:
        """Mark the trials that have a condition."""
        found = np.zeros(len(self), bool)
        for words, places in self.columns:
            found |= np.array([*(word == condition for word in words), False])[places]
        return found

    def find(self, wanted: "Trials") -> IntArray:
        """Return where each wanted trial is in this list, or -1. Trials are joined by id, never by line."""
        model = places_in(self.models, wanted.models)[wanted.model]
        utterance = places_in(self.utterances, wanted.utterances)[wanted.utterance]
        if np.array_equal(model, self.model) and np.array_equal(utterance, self.utterance):
            return np.arange(len(self))
        if not len(self):
            return np.full(len(wanted), -1)
        keys = np.where((model < 0) | (utterance < 0), -1, model.astype(np.int64) * len(self.utterances) + utterance)
        own = self.keys()
        order, asked = np.argsort(own), np.argsort(keys)
        found = np.empty(len(keys), np.int64)
        found[asked] = order[np.minimum(np.searchsorted(own[order], keys[asked]), len(own) - 1)]
        return np.where(own[found] == keys, found, -1)

    def targets(self) -> BoolArray:
        """Return which trials are targets, for the stages that need labels and both classes."""
        if (unlabelled := np.flatnonzero(self.labels == UNLABELLED)).size:
            raise DataError(
                f"{self.describe(unlabelled[0])} has no label ({len(unlabelled)} of {len(self)} trials have none). "
                "Add 'target' or 'nontarget' to each."
            )
        targets = self.labels == TARGET
        if targets.all() or not targets.any():
            absent = "non-target" if targets.any() else "target"
            raise DataError(f"{self.path} has no {absent} trials to use. Error rates and fusion need both classes.")
        return targets

    def rows(self) -> Iterator[tuple[str, ...]]:
        """Yield each trial as the fields of a line."""
        for trial, pair in enumerate(self.pairs()):
            conditions = [words[places[trial]] for words, places in self.columns if places[trial] >= 0]
            conditions, label = list(filter(None, conditions)), int(self.labels[trial])
            yield (*pair, LABEL_NAMES[label], *conditions) if conditions or label != UNLABELLED else pair


def places_in(ids: Sequence[str], wanted: Iterable[str]) -> IntArray:
    """Return the index of each wanted id, or -1."""
    place = {name: index for index, name in enumerate(ids)}
    return np.array([place.get(name, -1) for name in wanted], np.int32)


def _compact(ids: list[str], codes: IntArray) -> tuple[list[str], IntArray]:
    used = np.zeros(len(ids), bool)
    used[codes] = True
    return [ids[code] for code in np.flatnonzero(used)], (np.cumsum(used, dtype=np.int32) - 1)[codes]


def make_trials(pairs: Iterable[tuple[str, str]], name: Path = Path("trials")) -> Trials:
    """Return unlabelled trials for these pairs of ids."""
    listed = list(pairs)
    models, utterances = sorted({model for model, _ in listed}), sorted({utterance for _, utterance in listed})
    model = places_in(models, (model for model, _ in listed))
    utterance = places_in(utterances, (utterance for _, utterance in listed))
    labels = np.full(len(listed), UNLABELLED, np.int8)
    return Trials(name, models, utterances, model, utterance, labels, np.arange(1, len(listed) + 1))


def column_roles(columns: Sequence[str], *needed: str) -> list[str]:
    """Return the roles of columns that an option names."""
    roles = [text.role(name) or name for name in columns]
    if any(roles.count(each) != 1 for each in needed):
        raise SettingError(f"the columns '{','.join(columns)}' must name each of {', '.join(needed)} once.")
    return roles


def pairs_of(fields: Fields, roles: list[str]) -> Trials:
    """Return the unlabelled trials that the model and utterance columns hold."""
    (models, model), (utterances, utterance) = (fields.column(roles.index(role)) for role in ("model", "utterance"))
    for ids, codes in ((models, model), (utterances, utterance)):
        spaced = [place for place, name in enumerate(ids) if name.split() != [name]]
        if (bad := np.flatnonzero((codes < 0) | np.isin(codes, spaced))).size:
            raise fields.error(bad[0], f"is not '{' '.join(roles)}' with ids free of spaces. Correct the line.")
    return Trials(fields.path, models, utterances, model, utterance, np.full(len(fields), -1, np.int8), fields.lines)


def first_of_each(trials: Trials, values: np.ndarray, what: str) -> BoolArray | None:
    """Mark the first of each repeated trial, or return None if none repeats. Repeats must agree."""
    keys = trials.keys()
    if np.diff(np.sort(keys)).all():
        return None
    order = np.argsort(keys, kind="stable")
    repeats = np.flatnonzero(np.diff(keys[order]) == 0)
    earlier, later = order[repeats], order[repeats + 1]
    if (clash := np.flatnonzero(values[earlier] != values[later])).size:
        raise DataError(
            f"{trials.describe(later[clash[0]])} has another {what} on line {trials.lines[earlier[clash[0]]]}. "
            "Keep one of the two lines."
        )
    keep = np.ones(len(trials), bool)
    keep[later] = False
    return keep


def _guess_roles(fields: Fields) -> list[str]:
    if fields.width < 3:
        return ["model", "utterance"]
    first, third = (all(word.lower() in LABELS for word in fields.column(index)[0]) for index in (0, 2))
    if first and third and not all(word.isalpha() and len(word) > 2 for word in fields.column(2)[0]):
        raise DataError(
            f"{fields.path}: both the first and the third column could be the labels. "
            "Pass --columns model,utterance,label or --columns label,model,utterance, or add that as a header."
        )
    return ["label", "model", "utterance"] if first and not third else ["model", "utterance", "label"]


def _labels(fields: Fields, column: int) -> IntArray:
    words, places = fields.column(column)
    if unknown := [place for place, word in enumerate(words) if word.lower() not in LABELS]:
        row = int(np.isin(places, unknown).argmax())
        raise fields.error(
            row,
            f"has '{words[places[row]][:40]}' where 'target' or 'nontarget' belongs. "
            "Correct it, or give the order of the columns with --columns.",
        )
    if {"0", "-1"} <= set(words):
        raise fields.error(
            int((places == words.index("0")).argmax()),
            "has the label 0, and other lines have -1. Only one can mean 'nontarget'; remove or relabel the others.",
        )
    return np.array([*(LABELS[word.lower()] for word in words), UNLABELLED], np.int8)[places]


def read_trials(path: Path, columns: Sequence[str] = ()) -> Trials:
    """Read a trial list, labelled or not. `columns` names their order where the file cannot."""
    layout = Layout.of(path, ["model", "utterance"])
    fields = Fields(path, layout)
    if not len(fields):
        raise DataError(f"{path} holds no trials. List them as 'model utterance [target|nontarget]'.")
    roles = column_roles(columns, "model", "utterance") if columns else layout.roles or _guess_roles(fields)
    trials = pairs_of(fields, roles)
    if "label" in roles:
        trials = replace(trials, labels=_labels(fields, roles.index("label")))
    if fields.width > MOST_COLUMNS:
        raise fields.error(
            int(fields.lengths.argmax()), f"has over {MOST_COLUMNS} fields. Put each trial on a line of its own."
        )
    for index in range(fields.width):
        name = roles[index] if index < len(roles) else "condition"
        if name not in ("model", "utterance", "label"):
            words, places = fields.column(index)
            prefix = "" if name == "condition" else f"{name}="
            trials.columns.append((["_".join(f"{prefix}{word}".split()) if word else "" for word in words], places))
    keep = first_of_each(trials, trials.labels, "label")
    if keep is None:
        return trials
    for _, places in trials.columns:
        first_of_each(trials, places, "condition")
    return trials.subset(keep)


def write_rows(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write a list with one space between fields."""
    write_text(path, "".join(" ".join(row) + "\n" for row in rows))
