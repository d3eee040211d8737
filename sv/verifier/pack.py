"""The stage that packs and calibrates a system."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from sv.archive.features import Features
from sv.archive.files import is_hdf5
from sv.archive.output import Output
from sv.corpus.scores import Scores, read_scores
from sv.corpus.task import Task
from sv.corpus.trials import NONTARGET, TARGET, Trials, read_trials
from sv.errors import DataError
from sv.jobs.steps import system_step
from sv.progress import log
from sv.scoring.speakers import speakers_of
from sv.verifier import store
from sv.verifier.calibration import Calibration, calibrate
from sv.verifier.packing import Packer
from sv.verifier.recordings import FrontEnd
from sv.verifier.verifier import Packed


def _labelled(key: Trials, scores: Scores) -> Scores | None:
    """Return the scores of the labelled trials, if those have both classes."""
    values = scores.of(key)
    usable = ~np.isnan(values) & np.isin(key.labels, (TARGET, NONTARGET))
    return Scores(key.subset(usable), values[usable]) if len(set(key.labels[usable].tolist())) == 2 else None


def _calibrate(task: Task, scores: Scores, meter: FrontEnd, features: Features, source: str) -> Calibration:
    def seconds(part: str, name: str) -> float:
        whole, _, parts = getattr(task, part).sources.get(name) or (name, 1, 1)
        whole, parts = (name, 1) if name in features else (whole, parts)
        return (
            meter.seconds(features.length(whole), features.field(whole, "durations")) / parts
            if whole in features
            else 0
        )

    trials, targets = scores.trials, scores.trials.targets()
    speakers = speakers_of(trials, task)
    # Trials of the same two recordings, or of the same two speakers, mostly repeat each other.
    session = [task.test.sessions.get(name, name) for name in trials.utterances]
    same = {
        frozenset((task.enrol.sessions[task.models[trials.models[model]][0]], session[utterance]))
        for model, utterance in zip(trials.model[targets], trials.utterance[targets], strict=True)
    }
    different = np.unique(np.sort([speakers.enrolled[~targets], speakers.tested[~targets]], axis=0), axis=1)
    enrolment = np.array([sum(seconds("enrol", name) for name in task.models[model]) for model in trials.models])
    test = np.array([seconds("test", name) for name in trials.utterances])
    described = f"{targets.sum()} target and {(~targets).sum()} non-target trials of {source}"
    return calibrate(scores.values, targets, (len(same), different.shape[1]), enrolment, test, described)


def pack(
    work: Path,
    name: str,
    key: Path | None,
    held_out: Callable[[], list[str]],
    overwrite: bool,
    output: Output,
) -> Calibration:
    """Write a verifier. `held_out` runs the system on held-out background speakers, and gives that task and scores."""
    if not overwrite and is_hdf5(output.path) and (speakers := store.Store(output.path).places):
        raise DataError(
            f"{output.path} holds enrolled speakers ({len(speakers)}), whom a new system cannot take over. "
            "Name another file, or pass --overwrite and enrol them again."
        )
    step, packer = system_step(work, name), Packer(store.Background())
    system = packer.system(step.output)
    task = Task(work / "systems" / name / "source")
    meter = next(iter(packer.frontends.values()))[0]
    features = packer.features(meter.key)
    labelled = _labelled(task.trials if key is None else read_trials(key), read_scores(step.output))
    if labelled:
        calibration = _calibrate(task, labelled, meter, features, "the task")
    elif key:
        raise DataError(f"{key} does not label both target and non-target trials of this task. Give its key.")
    else:
        log.info("the trials lack labels, so the system runs again to calibrate on held-out background speakers")
        held, scores = map(Path, held_out())
        labelled = _labelled(Task(held).trials, read_scores(scores))
        assert labelled is not None
        calibration = _calibrate(Task(held), labelled, meter, features, "held-out background speakers")
    packed = Packed(name, system, meter, calibration, {typed: each for each, typed in task.names().items()})
    store.create(output, packed, packer.background)
    return calibration
