"""A task: background, enrolment and test data, the models, and the trials."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sv.corpus import text
from sv.corpus.data_dir import DataDir
from sv.digests import digest, file_digest
from sv.errors import DataError, some

if TYPE_CHECKING:
    from sv.corpus.trials import Trials

PARTS = ("background", "impostors", "enrol", "test")
# Overlaps that some published protocols have, which a task declares in its file `allow`.
SPEAKER_OVERLAP, SESSION_OVERLAP = "trial-speakers-in-background", "same-session-trials"


def is_task(path: Path) -> bool:
    """Tell a task from a data directory."""
    return any((path / name).exists() for name in (*PARTS, "trials")) and not any(
        (path / name).exists() for name in ("wav.scp", "utt2spk")
    )


def read_models(path: Path) -> dict[str, list[str]]:
    """Read `model utterance [utterance ...]`. A model's utterances may also be spread over several lines."""
    models: dict[str, set[str]] = {}
    for index, (number, line) in enumerate(text.lines(path)):
        fields = [each for each in text.split(line) if each]
        if not fields or (index == 0 and any(text.header(line, [key, "utterance"]) for key in ("model", "speaker"))):
            continue
        if len(fields) == 1:
            raise DataError(f"{path}, line {number}: model '{fields[0]}' has no enrolment data. List its utterances.")
        models.setdefault(fields[0], set()).update(fields[1:])
    if not models:
        raise DataError(f"{path} lists no models. Write lines of 'model utterance [utterance ...]'.")
    return {model: sorted(utterances) for model, utterances in sorted(models.items())}


class Task:
    """A task folder, read as far as it is used."""

    def __init__(self, path: Path, columns: Sequence[str] = ()) -> None:
        if not path.is_dir():
            raise DataError(f"{path} is not a task: a folder with background/, enrol/, test/ and trials.")
        self.path = path
        self.columns = columns

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    @cached_property
    def background(self) -> DataDir:
        return DataDir(self.path / "background")

    @cached_property
    def impostors(self) -> DataDir:
        """The data that SVMs train against: impostors/ if the task has one, or else background/."""
        return DataDir(self.path / "impostors") if self.has("impostors") else self.background

    @cached_property
    def enrol(self) -> DataDir:
        return DataDir(self.path / "enrol")

    @cached_property
    def test(self) -> DataDir:
        return DataDir(self.path / "test")

    def parts(self) -> dict[str, DataDir]:
        """Return the data directories that the task has."""
        return {name: getattr(self, name) for name in PARTS if self.has(name)}

    @cached_property
    def models(self) -> dict[str, list[str]]:
        """Each model's enrolment utterances: from `models`, or else one model per speaker of enrol/."""
        if self.has("models"):
            return read_models(self.path / "models")
        models: dict[str, list[str]] = {}
        for utterance in self.enrol.ids:
            models.setdefault(self.enrol.speakers[utterance], []).append(utterance)
        return dict(sorted(models.items()))

    @property
    def models_path(self) -> Path:
        """Where the models come from, for an error to name."""
        return self.path / ("models" if self.has("models") else "enrol")

    def model_speakers(self, model: str) -> set[str]:
        """Return who speaks in a model's enrolment data."""
        if missing := [name for name in self.models[model] if name not in self.enrol.speakers]:
            raise DataError(
                f"{self.path / 'models'}: model '{model}' has no enrolment data for {some(missing)} in "
                f"{self.enrol.path}. Add the utterance there, or correct the id."
            )
        return {self.enrol.speakers[name] for name in self.models[model]}

    def model_gender(self, model: str) -> str:
        self.model_speakers(model)
        return self.enrol.gender(self.models[model][0])

    @cached_property
    def trials(self) -> "Trials":
        from sv.corpus.trials import read_trials

        return read_trials(self.path / "trials", self.columns)

    def cohort(self) -> dict[str, list[str]]:
        """Return the ids of the cohort's models and utterances, under 'model' and 'utterance'."""
        if not self.has("cohort"):
            raise DataError(f"{self.path} has no cohort. Make a task with 'sv derive-task cohort', and score that.")
        found: dict[str, list[str]] = {"model": [], "utterance": []}
        for number, (role, name) in text.rows(self.path / "cohort", "role", "id"):
            if role not in found:
                raise DataError(f"{self.path / 'cohort'}, line {number}: a line starts with 'model' or 'utterance'.")
            found[role].append(name)
        return found

    def allowed(self) -> set[str]:
        """Return the overlaps that the task's protocol has on purpose."""
        found = set()
        for number, word in text.lines(self.path / "allow") if self.has("allow") else []:
            if word.lower() not in (SPEAKER_OVERLAP, SESSION_OVERLAP):
                raise DataError(
                    f"{self.path / 'allow'}, line {number}: write {SPEAKER_OVERLAP} or {SESSION_OVERLAP}, or remove it."
                )
            found.add(word.lower())
        return found

    def names(self) -> dict[str, str]:
        """Return the names that some ids stand for, as their owner typed them."""
        rows = (line.split(maxsplit=1) for _, line in (text.lines(self.path / "names") if self.has("names") else []))
        return {row[0]: row[-1] for row in rows}

    def digest(self) -> str:
        """Return a digest of every list of the task, but not of its audio."""
        if not is_task(self.path):
            return DataDir(self.path).labels_digest()
        own = ("models", "trials", "cohort", "allow")
        lists = {name: file_digest(self.path / name) for name in own if self.has(name)}
        return digest(lists, {name: part.labels_digest() for name, part in self.parts().items()})
