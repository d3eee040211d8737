"""Scores in the forms that NIST's evaluations ask for."""

import os
from collections.abc import Iterator
from pathlib import Path

from sv.corpus import text
from sv.corpus.preparers.nist_release import EDITIONS
from sv.corpus.scores import align, read_scores
from sv.corpus.task import Task
from sv.errors import DataError, some
from sv.files import replacing
from sv.records import Settings, setting
from sv.scoring.costs import Costs

_WITH_SIDE = "{train} n {test} {sex} {model} {segment} {side} {decision} {score}"
_TABLE = "{model}\t{segment}\t{side}\t{score}"
FORMS = {
    "sre02": "{SEX} {model} 1C {segment} {DECISION} {score}",
    "sre04": "{train} n {test} {sex} {model} {segment} {decision} {score}",
    "sre05": _WITH_SIDE,
    "sre06": _WITH_SIDE,
    "sre08": _WITH_SIDE,
    "sre10": "{train} {test} {sex} {model} {segment} {side} {decision} {score}",
    "sre16": _TABLE,
    "sre18": "{model}\t{segment}{extension}\t{side}\t{score}",
}
HEADERS = {"sre16": ["modelid\tsegment\tside\tllr"], "sre18": ["modelid\tsegmentid\tside\tLLR"]}


class Submission(Settings):
    format: str = setting("sre08", "The evaluation whose form to write.", choices=tuple(FORMS))
    train: str | None = setting(None, "The training condition; by default the core one.")
    test: str | None = setting(None, "The test condition, likewise.")
    threshold: float | None = setting(None, "Accept scores above this; by default the Bayes threshold of an LLR.")
    skip_missing: bool = setting(False, "Leave out the trials that lack a score.")


def _lines(task: Task, scores: Path, settings: Submission) -> Iterator[str]:
    form, edition = FORMS[settings.format], EDITIONS.get(settings.format, EDITIONS["sre16"])
    trials, values = align(task.trials, [read_scores(scores)], settings.skip_missing)
    unknown = [name for name in trials.utterances if name not in task.test.segments]
    if unknown := unknown + [name for name in trials.models if name not in task.models]:
        raise DataError(f"{task.path} lacks {some(unknown)}, which its trials name. Run 'sv validate' on it.")
    threshold = -Costs(preset=settings.format).log_odds if settings.threshold is None else settings.threshold
    sexes = {model: task.model_gender(model) if "{sex}" in form.lower() else "" for model in trials.models}
    tests = {}
    for name in trials.utterances:
        recording, _, _, channel = task.test.segments[name]
        extension = ""
        if "{extension}" in form and "." not in recording:
            extension = os.path.splitext(task.test.recordings[recording])[1]
        tests[name] = {"segment": recording, "side": "b" if channel else "a", "extension": extension}
    conditions = {"train": settings.train or edition.train, "test": settings.test or edition.test}
    yield from HEADERS.get(settings.format, [])
    for (model, name), score in zip(trials.pairs(), values[:, 0].tolist(), strict=True):
        sex, decision = sexes[model], "t" if score > threshold else "f"
        words = {"sex": sex, "SEX": sex.upper(), "decision": decision, "DECISION": decision.upper()}
        yield form.format(model=model, score=f"{score:.9g}", **words, **tests[name], **conditions)


def _is_submission(path: Path) -> bool:
    first = next((line.lower() for _, line in text.lines(path)), "")
    fields = first.split()
    return (
        not fields
        or (first.startswith("modelid\tsegment") and fields[-1] == "llr")
        or (len(fields) in (6, 8, 9) and fields[-2] in ("t", "f"))
    )


def write_submission(task: Task, scores: Path, settings: Submission, path: Path) -> None:
    """Write a line for each trial of the task, in its order."""
    if path.exists() and not _is_submission(path):
        raise DataError(f"{path} exists and is not a submission, so it is left alone. Name another file.")
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _lines(task, scores, settings))
