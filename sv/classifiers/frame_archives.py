"""The stage that trains frame-level SVMs, and the archive that holds them."""

from collections.abc import Sequence
from pathlib import Path

from sv import memory
from sv.archive import records
from sv.archive.coverage import enrolled_models, training_utterances
from sv.archive.features import Features
from sv.archive.files import Archive, Archives, damaged
from sv.archive.output import Output
from sv.archive.tables import Table, TableWriter
from sv.classifiers.frame_svm import FrameBackground, FrameModel, FrameSvm, draw_background
from sv.corpus.draws import balanced
from sv.corpus.task import Task
from sv.errors import DataError
from sv.progress import progress
from sv.threads import ordered_map, thread_count

# A speaker's frames are drawn from at most this many of their utterances.
UTTERANCES = 20


class FrameModels(Table[FrameModel]):
    """Each model's SVMs, and the background that they were trained against."""

    noun = "frame-SVM archives"

    def __init__(self, archive: Archive) -> None:
        super().__init__([archive])
        self.background = records.load(archive.files[0], "state", FrameBackground)
        speakers, frames, dim = self.background.frames.shape
        shapes = dict.fromkeys(FrameModel._fields, (speakers,))
        expected = shapes | {"frames": (dim,), "background_coefficients": (speakers, frames)}
        for part in self.parts:
            if part.ids and {key: node.shape[1:] for key, node in part.fields.items()} != expected:
                raise damaged(part.file, "its models do not fit its background")

    def __getitem__(self, name: str) -> FrameModel:
        return FrameModel(**self.fields(name))


def _background(task: Task, features: Features, settings: FrameSvm, skip_missing: bool) -> FrameBackground:
    data, by_speaker = task.impostors, dict[str, dict[str, str]]()
    for name in training_utterances(data.ids, features, data.path, skip_missing):
        by_speaker.setdefault(data.speakers[name], {})[name] = data.sessions[name]
    # A speaker with less speech than the cap serves only if there are too few others.
    lengths = {speaker: sum(map(features.length, own)) for speaker, own in by_speaker.items()}
    least = max(2, min(settings.frames, *sorted(lengths.values())[-settings.speakers :]))
    chosen = balanced({each: each for each in lengths if lengths[each] >= least}, settings.speakers, settings.seed)
    if not chosen:
        raise DataError(f"{data.path}: no speaker has more than one frame of speech. Add longer recordings.")
    frames = {each: (features[name] for name in balanced(by_speaker[each], UTTERANCES)) for each in chosen}
    return draw_background(frames, settings)


def train_frame_svms(task: Task, paths: Sequence[Path], settings: FrameSvm, skip_missing: bool, output: Output) -> None:
    """Write the SVMs of each model of a task, against speakers drawn from its impostors."""
    inputs = Archives(paths, "features")
    features = Features(inputs.all)
    memory.require(100 * thread_count() * settings.frames**2, "training frame-level SVMs", "Lower --frames.")
    background = _background(task, features, settings, skip_missing)
    speakers = {model: task.model_speakers(model) for model in task.models}
    models = enrolled_models(task.models, features, task.models_path, skip_missing)
    chosen = output.shard.of(list(models))

    def train(model: str) -> FrameModel:
        return background.train(model, [features[name] for name in models[model]], speakers[model])

    with output.archive("frame-svms", "model", frontend=inputs.frontend) as file:
        records.save(file, "state", background)
        table = TableWriter(file)
        for model, trained in zip(chosen, progress(ordered_map(train, chosen), len(chosen), "models"), strict=True):
            table.append(model, **trained._asdict())
        table.finish()
