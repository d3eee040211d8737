"""The stage that normalises a score file by the cohort of its task."""

from pathlib import Path

from sv.archive.output import Output
from sv.corpus.scores import Scores, align
from sv.corpus.task import Task
from sv.scoring.fuse import Lists
from sv.scoring.normalisation import Cohort, Normalisation, normalise


def cohort_of(task: Task) -> Cohort:
    """Return the cohort of a task that `derive-task cohort` made."""
    ids = task.cohort()
    members: dict[str, set[str]] = {}
    for model in set(ids["model"]) & task.models.keys():
        for speaker in task.model_speakers(model):
            members.setdefault(speaker, set()).add(model)
    own = {
        model: {member for speaker in task.model_speakers(model) for member in members.get(speaker, ())}
        for model in task.models
    }
    return Cohort(sorted(set(ids["model"])), sorted(set(ids["utterance"])), own)


def normalise_scores(task: Task, path: Path, settings: Normalisation, lists: Lists, output: Output) -> None:
    """Write the normalised scores of the trials that the task had before it gained a cohort."""
    cohort = cohort_of(task)
    trials, values = align(task.trials, lists.scores([path]), lists.skip_missing)
    channels = task.test.channels if settings.method == "h" else None
    output.scores(normalise(Scores(trials, values[:, 0]), cohort, settings, channels))
