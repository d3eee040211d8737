"""The stage that scores a task's trials with any kind of system."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from sv.archive import records
from sv.archive.coverage import enrolled_models, scorable_trials
from sv.archive.features import Features, Vectors
from sv.archive.files import Archives
from sv.archive.output import Output
from sv.arrays import FloatArray
from sv.corpus.scores import Scores
from sv.corpus.task import Task
from sv.corpus.trials import Trials
from sv.errors import DataError
from sv.records import Settings, setting

# The models and the test utterances that a system has, and the function that scores trials among them.
System = tuple[Container[str], Container[str], Callable[[Trials], FloatArray]]


class Scoring(Settings):
    top: int = setting(10, "For GMMs: UBM components shortlisted for each frame; 0 for all.", least=0)
    integrate_speaker: bool = setting(
        False, "For JFA: integrate the speaker factors out too, as well as the session's."
    )
    skip_missing: bool = setting(False, "Leave out the trials that lack a model or a test utterance.")


def _gmms(task: Task, inputs: Archives, settings: Scoring) -> System:
    from sv.gmm.archives import gmms_of_level
    from sv.scoring.gmm import score_gmms

    models, features = gmms_of_level(inputs, "model"), Features(inputs.some("features"))
    ubm = models.only_ubm()
    features.require_dim(ubm.dim, models.name)
    return models, features, lambda trials: score_gmms(ubm, models, features, trials, settings.top)


def _machines(task: Task, inputs: Archives, settings: Scoring) -> System:
    from sv.classifiers.machines import Machines, match_kernels, open_kernels
    from sv.scoring.machines import score_machines

    machines = Machines(inputs.one("svms"))
    kernels = match_kernels(machines.kernels, open_kernels(inputs), machines.name)
    for stored in kernels[0].blocks if task.has("models") or task.has("enrol") else []:
        layout = stored.layout
        for index, model in enumerate(layout.models):
            own = set(layout.positives[layout.offsets[index] : layout.offsets[index + 1]])
            listed = set(task.models.get(model, own))
            if not (own <= listed if settings.skip_missing else own == listed):
                raise DataError(
                    f"{kernels[0].name} enrols '{model}' on other utterances than {task.path} lists. Use its own task."
                )
    return machines, set(task.trials.utterances), lambda trials: score_machines(machines, kernels, trials)


class _Sessions(Mapping[str, list[FloatArray]]):
    """Each model's enrolment data, with the rows of one recording session stacked. It is read when asked for."""

    def __init__(self, task: Task, rows: Mapping[str, FloatArray], skip_missing: bool) -> None:
        place = task.models_path
        self.rows, self.models = rows, enrolled_models(task.models, rows, place, skip_missing)
        self.sessions = task.enrol.sessions if task.has("enrol") else {}

    def __getitem__(self, model: str) -> list[FloatArray]:
        from sv.subspace.archives import grouped

        return [np.vstack([self.rows[name] for name in own]) for own in grouped(self.models[model], self.sessions)]

    def __contains__(self, model: object) -> bool:
        return model in self.models

    def __iter__(self) -> Iterator[str]:
        return iter(self.models)

    def __len__(self) -> int:
        return len(self.models)


def _jfa(task: Task, inputs: Archives, settings: Scoring) -> System:
    from sv.scoring.jfa import score_jfa
    from sv.subspace.jfa import Jfa

    features, archive = Features(inputs.some("features")), inputs.one("jfa")
    jfa, models = records.load(archive.files[0], "state", Jfa), _Sessions(task, features, settings.skip_missing)
    features.require_dim(jfa.ubm.dim, archive.name)
    return models, features, lambda trials: score_jfa(jfa, models, features, trials, settings.integrate_speaker)


def _vectors(task: Task, inputs: Archives, settings: Scoring) -> System:
    from sv.scoring.vectors import score_cosine, score_plda
    from sv.subspace.archives import vector_space
    from sv.subspace.plda import Plda

    vector_space(inputs)
    vectors = Vectors(inputs.some("vectors"))
    models = _Sessions(task, vectors, settings.skip_missing)
    if not inputs.of("plda"):
        return models, vectors, lambda trials: score_cosine(models, vectors, trials)
    plda = records.load(inputs.one("plda").files[0], "state", Plda)
    vectors.require_dim(len(plda.mean), inputs.one("plda").name)
    return models, vectors, lambda trials: score_plda(plda, models, vectors, trials)


def _frame_svms(task: Task, inputs: Archives, settings: Scoring) -> System:
    from sv.classifiers.frame_archives import FrameModels
    from sv.scoring.frame_svm import score_frame_models

    models, features = FrameModels(inputs.one("frame-svms")), Features(inputs.some("features"))
    features.require_dim(len(models.background.mean), models.name)
    return models, features, lambda trials: score_frame_models(models.background, models, features, trials)


# Each system's kind of archive, the other kinds that it reads, and its opener.
SYSTEMS: dict[str, tuple[tuple[str, ...], Callable[[Task, Archives, Scoring], System]]] = {
    "svms": (("kernel",), _machines),
    "adapted-gmms": (("features", "gmm"), _gmms),
    "frame-svms": (("features",), _frame_svms),
    "jfa": (("features",), _jfa),
    "plda": (("vectors",), _vectors),
    "vectors": (("vectors",), _vectors),
}


def score_trials(task: Task, paths: Sequence[Path], settings: Scoring, output: Output) -> None:
    """Write a score for each trial, or for those of one shard of the test utterances."""
    inputs = Archives(paths)
    kind = next((kind for kind in SYSTEMS if inputs.of(kind)), None)
    if kind is None:
        raise DataError(f"{paths[0]} is no system to score with. Give one of these kinds: {', '.join(SYSTEMS)}.")
    others, opener = SYSTEMS[kind]
    for archive in inputs.all:
        if archive.kind not in (kind, *others):
            raise DataError(
                f"{archive.name} is of kind '{archive.kind}', but '{kind}' are scored with '{others[0]}'. See --help."
            )
    models, utterances, score = opener(task, inputs, settings)
    trials = scorable_trials(task.trials, models, utterances, settings.skip_missing)
    if output.shard.total > 1:
        trials = trials.subset(np.isin(trials.utterance, output.shard.of(range(len(trials.utterances)))))
    values = score(trials) if len(trials) else np.zeros(0)
    if kind == "svms":
        from sv.scoring.machines import present_scores

        trials, values = present_scores(trials, values, settings.skip_missing)
    output.scores(Scores(trials, values))
