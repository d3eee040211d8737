"""Training a UBM from feature archives: whole, or as accumulate and update for a cluster."""

from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from sv import memory
from sv.archive.features import Features
from sv.archive.files import Archives, attribute, damaged, read_array
from sv.archive.output import Output
from sv.arrays import FloatArray, offsets_of
from sv.errors import DataError
from sv.gmm import em
from sv.gmm.archives import read_ubm, write_gmm
from sv.gmm.model import Gmm, Stats
from sv.gmm.settings import Training, Update
from sv.progress import log, progress
from sv.threads import for_each, ordered_map


def draw_sample(features: Features, size: int, seed: int) -> FloatArray:
    """Return up to `size` frames in random order, the same for any order or sharding of the archives."""
    names = sorted(features)
    offsets = offsets_of(map(features.length, names))
    chosen = np.random.default_rng(seed).choice(offsets[-1], min(size, offsets[-1]), replace=False)
    order = np.argsort(chosen)
    bounds = np.searchsorted(chosen[order], offsets)
    sample = np.empty((len(chosen), features.dim), np.float32)

    def fill(indices: range) -> None:
        for index in indices:
            places = order[bounds[index] : bounds[index + 1]]
            if len(places):
                sample[places] = features[names[index]][chosen[places] - offsets[index]]

    for_each(fill, [range(start, min(start + 16, len(names))) for start in range(0, len(names), 16)])
    return sample


def _pass(gmm: Gmm, features: Features, pick: Callable[[list[list[str]]], Sequence[list[str]]] = list) -> Stats:
    def accumulate(names: list[str]) -> Stats:
        return gmm.statistics(np.concatenate([features[name] for name in names]), second=True)

    work = pick(features.batches(sorted(features)))
    nothing = gmm.statistics(np.zeros((0, gmm.dim), np.float32), second=True)
    return reduce(Stats.plus, progress(ordered_map(accumulate, work), len(work), "batches"), nothing)


def _update(stats: Stats, settings: Update) -> Gmm:
    log.info("log-likelihood per frame %.4f, on %d frames", stats.log_likelihood / stats.frames, stats.frames)
    return em.update(stats, settings.variance_floor)


def train_ubm(paths: Sequence[Path], settings: Training, output: Output) -> None:
    inputs = Archives(paths, "features")
    features = Features(inputs.all)
    frames = sum(map(features.length, features))
    if frames < settings.components:
        raise DataError(
            f"{features.name} has only {frames} frames for {settings.components} components. "
            "Add data, or lower --components."
        )
    size = min(frames, em.sample_size(settings))
    needed = size * (4 * features.dim + 40) + 400 * settings.components * features.dim
    memory.require(needed, "training this UBM", "Lower --components or --sample.")
    gmm = em.grow(draw_sample(features, size, settings.seed), settings, features.name)
    for _ in range(settings.passes):
        gmm = _update(_pass(gmm, features), settings)
    with output.archive("gmm", frontend=inputs.frontend) as file:
        write_gmm(file, gmm)


def accumulate_stats(paths: Sequence[Path], output: Output) -> None:
    """Write the statistics of one shard of the features."""
    inputs = Archives(paths, "gmm", "features")
    features = Features(inputs.some("features"))
    stats = _pass(read_ubm(inputs.one("gmm"), features), features, output.shard.of)
    with output.archive("ubm-stats", frontend=inputs.frontend) as file:
        file["occupancy"], file["first"], file["second"] = stats.occupancy, stats.first, stats.second
        file.attrs["log_likelihood"], file.attrs["frames"] = stats.log_likelihood, stats.frames


def update_ubm(paths: Sequence[Path], settings: Update, output: Output) -> None:
    """Sum the shards of one pass, and write the next UBM."""
    inputs = Archives(paths, "ubm-stats")
    parts: list[Stats] = []
    for file in inputs.one("ubm-stats").files:
        occupancy, first, second = (read_array(file, *each) for each in (("occupancy", 1), ("first", 2), ("second", 2)))
        if (
            len(occupancy) != len(first)
            or first.shape != second.shape
            or (parts and parts[0].first.shape != first.shape)
        ):
            raise damaged(file, "the statistics differ in shape")
        stats = Stats(occupancy, first, second, attribute(file, "log_likelihood", 0.0), attribute(file, "frames", 0))
        parts = [reduce(Stats.plus, [*parts, stats])]
    if parts[0].frames <= 0 or parts[0].occupancy.min(initial=0) < 0 or not parts[0].occupancy.any():
        raise DataError(f"{paths[0]} holds the statistics of no frames. Accumulate them from some features.")
    with output.archive("gmm", frontend=inputs.frontend) as file:
        write_gmm(file, _update(parts[0], settings))
