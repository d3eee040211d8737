"""Applying a fitted kernel to models and trials, which gives blocks."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sv import memory
from sv.arrays import IntArray, batches, groups, offsets_of, runs, single
from sv.corpus.draws import balanced
from sv.corpus.trials import Trials, places_in
from sv.errors import DataError
from sv.jobs.shards import WHOLE, Shard
from sv.kernels.base import Examples, Kernel, Points, TargetKernel
from sv.kernels.blocks import Block, Layout, Panel
from sv.kernels.fitted import Fitted
from sv.kernels.operations import operate
from sv.kernels.under_targets import models_at_once
from sv.progress import progress
from sv.threads import for_each, ordered_map

# Memory for the points of one panel's tests, and for the positives of one block.
PANEL_BYTES, POSITIVE_BYTES = 2**26, 2**29


class Enrolment(NamedTuple):
    """A model's utterances, and who speaks in them."""

    utterances: Sequence[str]
    speakers: Collection[str]


class Builder:
    """A block whose points are at hand, so that it can give the panel of any tests."""

    def __init__(
        self,
        fitted: Fitted,
        kernel: Kernel,
        layout: Layout,
        impostors: Points,
        positives: Points,
        gram: np.ndarray | None = None,
    ) -> None:
        self.kernel, self.layout, self.impostors, self.positives = kernel, layout, impostors, positives
        enrol = self._panel(layout.positives, positives, np.arange(len(positives)), layout.owners())
        self.raw_gram = single(kernel.gram(impostors)) if gram is None else gram
        self.block, self._operate = operate(fitted.operations, Block(layout, self.raw_gram, enrol))

    def _panel(self, ids: Sequence[str], points: Points, row: IntArray, model: IntArray) -> Panel:
        rows, diagonal = self.kernel.gram(points, self.impostors), self.kernel.diagonal(points)
        values = self.kernel.pairs(points, self.positives, *self.layout.pairs(row, model))
        return Panel(ids, single(rows), single(diagonal), row, model, single(values))

    def panel(self, ids: Sequence[str], points: Points, row: IntArray, model: IntArray) -> Panel:
        return self._operate(self._panel(ids, points, row, model))


def layout_of(fitted: Fitted, models: Mapping[str, Enrolment]) -> Layout:
    """Give each model its own utterances as positives, and every impostor of another speaker."""
    by_speaker: dict[str, list[int]] = {}
    for index, speaker in enumerate(fitted.speakers):
        by_speaker.setdefault(speaker, []).append(index)
    places = {name: index for index, name in enumerate(fitted.impostors)}
    excluded = []
    for model, (utterances, speakers) in models.items():
        own = {index for speaker in speakers for index in by_speaker.get(speaker, [])}
        own.update(places[name] for name in utterances if name in places)
        if len(own) == len(fitted.impostors):
            raise DataError(
                f"model '{model}' has no impostors but its own speaker. Add other speakers to the background."
            )
        excluded.append(np.array(sorted(own), np.int64))
    positives = [name for each in models.values() for name in each.utterances]
    offsets = offsets_of(len(each.utterances) for each in models.values())
    return Layout(list(models), positives, offsets, fitted.impostors, excluded)


def _tests(
    trials: Trials, models: Sequence[str], size: int, shard: Shard = WHOLE
) -> Iterator[tuple[list[str], IntArray, IntArray]]:
    """Yield about `size` test utterances of these models at a time, with the row and the model of each trial."""
    model = places_in(models, trials.models)[trials.model]
    utterance, model = trials.utterance[model >= 0], model[model >= 0]
    order = np.argsort(utterance, kind="stable")
    distinct, starts, counts = np.unique(utterance[order], return_index=True, return_counts=True)
    for chosen in batches(shard.of(range(len(distinct))), size):
        piece = slice(chosen[0], chosen[-1] + 1)
        row = np.repeat(np.arange(len(chosen)), counts[piece])
        yield (
            [trials.utterances[each] for each in distinct[piece]],
            row,
            model[order[runs(starts[piece], counts[piece])]],
        )


def _shared(
    fitted: Fitted,
    examples: Examples,
    models: Mapping[str, Enrolment],
    trials: Trials,
    shard: Shard,
    impostors: Points | None,
) -> Iterator[tuple[Block, Iterable[Panel]]]:
    kernel, gram = fitted.kernel, None
    impostors = kernel.embed(examples, fitted.impostors) if impostors is None else impostors
    ends = np.cumsum([len(each.utterances) for each in models.values()]) * kernel.point_bytes
    names = list(models)
    for _, places in groups(ends // POSITIVE_BYTES):
        layout = layout_of(fitted, {names[place]: models[names[place]] for place in places})
        builder = Builder(fitted, kernel, layout, impostors, kernel.embed(examples, layout.positives), gram)
        gram = builder.raw_gram
        work = list(_tests(trials, layout.models, min(2048, max(64, PANEL_BYTES // kernel.point_bytes)), shard))
        panels = (builder.panel(ids, kernel.embed(examples, ids), row, model) for ids, row, model in work)
        yield builder.block, progress(panels, len(work), "panels of tests")
        del builder


def _tests_under(
    kernel: TargetKernel, examples: Examples, models: Sequence[str], trials: Trials, shard: Shard = WHOLE
) -> Iterator[dict[str, tuple[list[str], Points]]]:
    """Yield, a few tests at a time, the ids and unfinished points of each model's tests."""
    own = trials.subset(places_in(models, trials.models)[trials.model] >= 0)
    per_test = len(own) / max(1, len(own.utterances))
    for ids, row, model in _tests(
        own, models, max(1, int(4 * PANEL_BYTES / kernel.point_bytes / max(1, per_test))), shard
    ):
        wanted = {models[index]: [ids[each] for each in row[places]] for index, places in groups(model)}
        yield {name: (wanted[name], points) for name, points in kernel.map_under(examples, wanted).items()}


def target_builders(fitted: Fitted, examples: Examples, models: Mapping[str, Enrolment]) -> dict[str, Builder]:
    """Return a block for each of a few models, under a kernel that depends on the target."""
    kernel, count = fitted.kernel, len(fitted.impostors)
    assert isinstance(kernel, TargetKernel)
    mapped = kernel.map_under(examples, {name: [*fitted.impostors, *each.utterances] for name, each in models.items()})

    def build(name: str) -> Builder:
        own = kernel.at(name, examples, mapped[name][:count])
        points = own.finish(mapped[name])
        return Builder(fitted, own, layout_of(fitted, {name: models[name]}), points[:count], points[count:])

    return dict(zip(models, ordered_map(build, list(models)), strict=True))


def _per_target(
    fitted: Fitted, examples: Examples, models: Mapping[str, Enrolment], trials: Trials, shard: Shard
) -> Iterator[tuple[Block, Iterable[Panel]]]:
    kernel = fitted.kernel
    assert isinstance(kernel, TargetKernel)

    def tile(names: Sequence[str]) -> list[tuple[Block, list[Panel]]]:
        builders = target_builders(fitted, examples, {name: models[name] for name in names})
        panels: dict[str, list[Panel]] = {name: [] for name in names}

        def add(job: tuple[str, tuple[list[str], Points]]) -> None:
            name, (ids, points) = job
            own, every = builders[name].kernel, np.arange(len(ids))
            assert isinstance(own, TargetKernel)
            panels[name].append(builders[name].panel(ids, own.finish(points), every, 0 * every))

        for tests in _tests_under(kernel, examples, names, trials):
            for_each(add, list(tests.items()))
            tests.clear()
        return [(builders[name].block, panels[name]) for name in names]

    chosen = shard.of(list(models))
    tiles = batches(chosen, models_at_once(kernel.point_bytes * len(fitted.impostors)))
    yield from progress((block for names in tiles for block in tile(names)), len(chosen), "models")


def _tied(
    fitted: Fitted, examples: Examples, models: Mapping[str, Enrolment], trials: Trials, shard: Shard
) -> Iterator[tuple[Block, Iterable[Panel]]]:
    kernel, untied = fitted.kernel, layout_of(fitted, models)
    assert isinstance(kernel, TargetKernel)
    drawn = {}
    for name, excluded in zip(models, untied.excluded, strict=True):
        usable = np.setdiff1d(np.arange(len(fitted.impostors)), excluded)
        drawn[name] = balanced({fitted.impostors[k]: fitted.speakers[k] for k in usable}, fitted.kind.ties_models, name)
    offsets = offsets_of(map(len, drawn.values()))
    size = (offsets[-1] + len(untied.positives)) * (kernel.point_bytes + 8 * float(offsets[-1]))
    memory.require(size, "one SVM for all the models", "Lower --tied, or list fewer models.")
    own = {name: kernel.at(name, examples, None) for name in models}
    impostors = np.empty((offsets[-1], kernel.point_bytes // 4), np.float32)
    positives = np.empty((len(untied.positives), kernel.point_bytes // 4), np.float32)
    index = {name: place for place, name in enumerate(models)}
    tiles = batches(list(models), models_at_once(1))
    for names in tiles:
        wanted = {name: [*drawn[name], *models[name].utterances] for name in names}
        for name, points in kernel.map_under(examples, wanted).items():
            points, k = own[name].finish(points), index[name]
            impostors[offsets[k] : offsets[k + 1]] = points[: len(drawn[name])]
            positives[untied.offsets[k] : untied.offsets[k + 1]] = points[len(drawn[name]) :]
    pool = [utterance for names in drawn.values() for utterance in names]
    layout = Layout(untied.models, untied.positives, untied.offsets, pool, [np.zeros(0, np.int64)] * len(models), True)
    builder = Builder(fitted, kernel, layout, impostors, positives)

    def panels() -> Iterator[Panel]:
        for names in progress(tiles, len(tiles), "groups of models"):
            for tests in _tests_under(kernel, examples, names, trials, shard):
                for name, (ids, points) in tests.items():
                    yield builder.panel(
                        ids, own[name].finish(points), np.arange(len(ids)), np.full(len(ids), index[name])
                    )

    yield builder.block, panels()


def build_blocks(
    fitted: Fitted,
    examples: Examples,
    models: Mapping[str, Enrolment],
    trials: Trials,
    shard: Shard = WHOLE,
    impostors: Points | None = None,
) -> Iterator[tuple[Block, Iterable[Panel]]]:
    """Yield each block with its test panels, which must be read before the next block.

    A kernel that depends on the target is sharded by models, and any other by test utterances.
    """
    count = len(fitted.impostors)
    memory.require(
        count * (fitted.kernel.point_bytes + 8 * count), f"a kernel on {count} impostors", "Lower --max-impostors."
    )
    if fitted.kind.ties_models:
        return _tied(fitted, examples, models, trials, shard)
    if fitted.kind.per_target:
        return _per_target(fitted, examples, models, trials, shard)
    return _shared(fitted, examples, models, trials, shard, impostors)
