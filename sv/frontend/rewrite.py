"""Stages that turn one feature archive into another."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sv.archive.coverage import training_utterances
from sv.archive.features import Features
from sv.archive.files import Archive, Archives, attribute, open_kind, same_frontend
from sv.archive.output import Output
from sv.archive.tables import TableWriter
from sv.arrays import FloatArray
from sv.corpus.data_dir import DataDir, Source
from sv.digests import digest
from sv.errors import DataError
from sv.frontend.pca import read_transform
from sv.progress import progress
from sv.threads import ordered_map

FrameMap = Callable[[FloatArray], FloatArray]


def _start(file: Any, source: Archive) -> TableWriter:
    if (shift := attribute(source.files[0], "frame_shift")) is not None:
        file.attrs["frame_shift"] = shift
    return TableWriter(file)


def _rewrite(features: Features, function: FrameMap, output: Output) -> None:
    source = features.archives[0]

    def convert(names: list[str]) -> list[tuple[str, dict[str, Any]]]:
        rows = []
        for name in names:
            kept = {key: features.field(name, key) for key in ("frame_index", "durations")}
            rows.append((name, {"frames": function(features[name]), **kept}))
        return rows

    work = features.batches(list(features), 2**12)
    frontend = source.frontend and digest(source.frontend, function)
    with output.following(source).archive("features", source.level, frontend=frontend) as file:
        table = _start(file, source)
        table.skipped = features.skipped
        for rows in progress(ordered_map(convert, work), len(work), "batches"):
            for name, fields in rows:
                table.append(name, **fields)
        table.finish()


def map_features(path: Path, function: FrameMap, output: Output) -> None:
    """Apply a function to each utterance. The input may be one shard, and the output is then that shard."""
    _rewrite(Features([open_kind(path, "features")]), function, output)


def apply_transform(paths: Sequence[Path], output: Output) -> None:
    """Apply a stored transform to each utterance."""
    inputs = {archive.kind: archive for archive in (open_kind(path, "transform", "features") for path in paths)}
    if len(inputs) != 2:
        raise DataError(f"{paths[0]} and {paths[1]} are of one kind. Give a transform and a feature archive.")
    same_frontend(list(inputs.values()))
    transform, features = read_transform(inputs["transform"].files[0]), Features([inputs["features"]])
    features.require_dim(len(transform.mean), inputs["transform"].name)
    _rewrite(features, transform, output)


def share(count: int, part: int, parts: int) -> slice:
    """Return one of several equal shares of `count` frames, never empty."""
    start = count * (part - 1) // parts
    return slice(start, max(start + 1, count * part // parts))


def select_features(data: DataDir, paths: Sequence[Path], skip_missing: bool, output: Output) -> None:
    """Copy the utterances of a data directory, cutting those that are parts of others."""
    inputs = Archives(paths, "features")
    features = Features(inputs.all)
    sources = {name: Source(name) if name in features else data.sources.get(name, Source(name)) for name in data.ids}
    training_utterances(sorted({each.utterance for each in sources.values()}), features, data.path, skip_missing)
    with output.archive("features", "utterance", frontend=inputs.frontend) as file:
        table = _start(file, inputs.all[0])
        for name, (utterance, part, parts) in sources.items():
            if utterance not in features:
                table.skipped[name] = features.skipped.get(utterance, "it had no features")
                continue
            rows = share(features.length(utterance), part, parts)
            index, duration = features.field(utterance, "frame_index"), features.field(utterance, "durations")
            table.append(
                name,
                frames=features[utterance][rows],
                frame_index=None if index is None else index[rows],
                durations=None if duration is None else duration / parts,
            )
        table.finish()
