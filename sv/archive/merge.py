"""Joining the shards of an archive, or the parts of a score file, into one file."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sv.archive.files import Archive, Archives, is_hdf5, read_strings, reading
from sv.archive.output import SCORES, Output
from sv.archive.tables import LAYOUTS, Table, TableWriter
from sv.corpus.scores import Scores, read_scores
from sv.corpus.trials import Trials, first_of_each, places_in
from sv.errors import DataError, some
from sv.progress import log

MERGED_KINDS = (SCORES, "kernel", *LAYOUTS)


def _copy_all_but(archive: Archive, file: Any, names: set[str]) -> None:
    first = archive.files[0]
    with reading(archive.name):
        for name in first.keys() - names:
            first.copy(name, file)
        file.attrs.update({key: value for key, value in first.attrs.items() if key != "shard"})
    file.attrs["provenance"] = json.dumps(archive.provenance)


def _merge_blocks(archive: Archive, blocks: Any) -> None:
    """Copy each block once. Shards by test utterance all hold its training part, and add only their tests."""
    places: dict[tuple[object, ...], str] = {}
    for shard in archive.files:
        with reading(shard.filename):
            for index in range(len(shard["blocks"])):
                group = shard[f"blocks/{index}"]
                place = places.setdefault((index, *read_strings(group, "models")), str(len(blocks)))
                if place not in blocks:
                    shard.copy(group, blocks, place)
                    continue
                tests = blocks[place]["tests"]
                for panel in range(len(group["tests"])):
                    shard.copy(group[f"tests/{panel}"], tests, str(len(tests)))


def merge_archive(paths: Sequence[Path], output: Output) -> None:
    """Write the shards of one run as the archive that the run would have written whole."""
    inputs = Archives(paths, "kernel", *LAYOUTS)
    archive, *others = inputs.all
    if others:
        raise DataError(
            f"{archive.name} and {others[0].name} are not shards of one archive. Stages take several as they are."
        )
    with output.archive(archive.kind) as file:
        if archive.kind == "kernel":
            _copy_all_but(archive, file, {"blocks"})
            _merge_blocks(archive, file.create_group("blocks"))
            return
        ragged, plain = LAYOUTS[archive.kind]
        _copy_all_but(archive, file, {"ids", "offsets", "skipped", *ragged, *plain})
        source: Table[Any] = Table([archive])
        table = TableWriter(file)
        forms = [
            {key: (node.shape[1:], node.dtype) for key, node in part.fields.items()}
            for part in source.parts
            if part.ids
        ]
        if any(form != forms[0] for form in forms):
            raise DataError(f"the shards of {archive.name} differ in their datasets. Make them all alike.")
        table.skipped = source.skipped
        for name in source:
            table.append(name, **source.fields(name))
        table.finish()
    if source.skipped:
        log.warning("skipped as bad: %s. 'sv show %s' says why.", some(list(source.skipped)), output.path)


def merge_scores(paths: Sequence[Path], output: Output) -> None:
    """Write several score files as one, sorted by model and utterance."""
    parts = [read_scores(path) for path in paths]
    models = sorted({name for part in parts for name in part.trials.models})
    utterances = sorted({name for part in parts for name in part.trials.utterances})
    model = np.concatenate([places_in(models, part.trials.models)[part.trials.model] for part in parts])
    utterance = np.concatenate([places_in(utterances, part.trials.utterances)[part.trials.utterance] for part in parts])
    values, lines = (
        np.concatenate([part.values for part in parts]),
        np.concatenate([part.trials.lines for part in parts]),
    )
    trials = Trials(
        Path(" + ".join(map(str, paths[:3]))), models, utterances, model, utterance, np.full(len(model), -1), lines
    )
    order = np.argsort(trials.keys(), kind="stable")
    if (keep := first_of_each(trials, values, "score")) is not None:
        order = order[keep[order]]
    output.scores(Scores(trials.subset(order), values[order]))


def merge(paths: Sequence[Path], output: Output) -> None:
    (merge_archive if is_hdf5(paths[0]) else merge_scores)(paths, output)
