"""Checking that the archives hold what a task asks for. Nothing is left out without a word."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path

import numpy as np

from sv.corpus.trials import Trials
from sv.errors import DataError, some
from sv.progress import log


def _absence(name: str, source: Container[str]) -> str:
    skipped = getattr(source, "skipped", {})
    if name in skipped:
        return f"was skipped as bad ({skipped[name]})"
    return f"is in none of the {getattr(source, 'noun', 'inputs')}"


def training_utterances(names: Sequence[str], source: Container[str], place: Path, skip_missing: bool) -> list[str]:
    """Return the training utterances that are there. Those that --skip-bad recorded need no further consent."""
    missing = [name for name in names if name not in source]
    unexplained = [name for name in missing if name not in getattr(source, "skipped", {})]
    if (unexplained and not skip_missing) or len(missing) == len(names):
        first = (unexplained or missing)[0]
        raise DataError(
            f"{place}: utterance '{first}' {_absence(first, source)} ({len(missing)} of {len(names)} are missing). "
            "Add its archive to the inputs, or pass --skip-missing to train on the rest."
        )
    if missing:
        log.warning("%s: training without %s, skipped or missing", place, some(missing))
    return [name for name in names if name in source]


def enrolled_models(
    models: Mapping[str, Sequence[str]], source: Container[str], place: Path, skip_missing: bool
) -> dict[str, list[str]]:
    """Return each model's enrolment utterances that are there, and leave out the models that have none."""
    lacking = [model for model, names in models.items() if any(name not in source for name in names)]
    if lacking and not skip_missing:
        name = next(name for name in models[lacking[0]] if name not in source)
        raise DataError(
            f"{place}: utterance '{name}' of model '{lacking[0]}' {_absence(name, source)} ({len(lacking)} of "
            f"{len(models)} models lack enrolment data). Extract it, or pass --skip-missing to enrol from the rest."
        )
    if lacking:
        log.warning("%s: enrolment data is missing for %s; those with none are left out", place, some(lacking))
    present = {model: [name for name in names if name in source] for model, names in models.items()}
    return {model: names for model, names in present.items() if names}


def scorable_trials(trials: Trials, models: Container[str], utterances: Container[str], skip_missing: bool) -> Trials:
    """Return the trials whose model and test utterance are both there."""
    has_model = np.array([name in models for name in trials.models], bool)[trials.model]
    keep = has_model & np.array([name in utterances for name in trials.utterances], bool)[trials.utterance]
    if keep.all():
        return trials
    if not skip_missing or not keep.any():
        trial = int(keep.argmin())
        if has_model[trial]:
            name = trials.utterances[trials.utterance[trial]]
            cause, remedy = f"utterance '{name}' {_absence(name, utterances)}", "Extract it"
        else:
            cause, remedy = f"model '{trials.models[trials.model[trial]]}' has no enrolment data here", "Enrol it"
        raise DataError(
            f"{trials.path}, line {trials.lines[trial]}: {cause} ({(~keep).sum()} of {len(trials)} trials are "
            f"affected). {remedy}" + (", or pass --skip-missing to score the rest." if keep.any() else ".")
        )
    log.warning("%d of %d trials lack a model or a test utterance, and are left out", (~keep).sum(), len(trials))
    return trials.subset(keep)
