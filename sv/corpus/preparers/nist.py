"""Tasks from NIST's speaker recognition evaluations."""

from collections.abc import Sequence
from pathlib import Path

from sv.corpus.listing import TaskListing
from sv.corpus.preparers.background import ENROL, add_background
from sv.corpus.preparers.nist_release import Paths, Release
from sv.errors import DataError, some

GENDER_NAMES = {"f": "female", "m": "male"}


def _measurable(trials: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Return the conditions that have both classes of trial, and not every trial."""
    kinds = {row[2:] for row in trials}
    targets, others = (
        {each for row in kinds if row[0] == label for each in row[1:]} for label in ("target", "nontarget")
    )
    return [(each,) for each in sorted(targets & others) if not all(each in row for row in kinds)]


def prepare_nist(
    year: str, corpus: Path, paths: Paths, condition: str | None, background: Sequence[str], path: Path
) -> None:
    """Write one training and test condition as a task. Each trial is marked with its evaluation conditions."""
    release = Release(year, corpus, paths)
    trials = release.trials()
    tested = {row[0] for row in trials}
    release.models = {model: names for model, names in release.models.items() if model in tested}
    used = {row[1] for row in trials}.union(*release.models.values())
    release.sides = {name: side for name, side in release.sides.items() if name in used}
    utterances = release.utterances(trials)

    genders = {model: GENDER_NAMES.get(utterances[names[0]].gender or "") for model, names in release.models.items()}
    languages = {name: release.call(name).language for name in used}
    for index, row in enumerate(trials):
        marks = [each for each in (genders[row[0]], languages[row[1]]) if each]
        trials[index] = (*row[:2], *(row[2:] or ["unknown"]), *marks)
    if condition:
        if not (chosen := [row for row in trials if condition.lower() in row[3:]]):
            known = some(sorted({each for row in trials for each in row[3:]}), 20) or "none"
            raise DataError(f"{corpus}: no trial has the condition '{condition}'. The conditions are: {known}.")
        trials = chosen

    listed = list(utterances.values())
    listing = TaskListing({"enrol": listed, "test": listed}, release.models, trials)
    listing = listing.keeping({row[0] for row in trials})
    listing.parts["background"] = [] if background else release.unlabelled_data()
    # The evaluation of 2002 came with no data to develop on, so Longworth (2010) trained on the enrolment data.
    add_background(listing, background or ([ENROL] if year == "sre02" else []))
    listing.others["conditions"] = _measurable(trials)
    listing.write(path)
