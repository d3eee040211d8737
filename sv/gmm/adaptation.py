"""Maximum a posteriori adaptation (Gauvain and Lee, 1994; Reynolds, Quatieri and Dunn, 2000)."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import numpy as np

from sv.archive.coverage import enrolled_models
from sv.archive.features import Features
from sv.archive.files import Archives
from sv.archive.output import Output
from sv.archive.tables import TableWriter
from sv.arrays import FloatArray, batches
from sv.corpus.task import Task, read_models
from sv.digests import digest
from sv.gmm.archives import identity, read_ubm, write_gmm
from sv.gmm.model import Gmm, Stats
from sv.gmm.settings import Adaptation
from sv.progress import progress
from sv.threads import ordered_map

# With τ = 0 an unseen component would be 0/0. So little prior leaves it at the UBM, and moves no other.
LEAST_TAU = 1e-6
VARIANCE_FLOOR = 0.01


def map_estimate(ubm: Gmm, stats: Stats, settings: Adaptation) -> Gmm:
    """Return the MAP estimate: each parameter moves from the UBM as its occupancy outgrows tau."""
    tau = max(settings.tau, LEAST_TAU)
    total = stats.occupancy[:, None] + tau
    means = (stats.first + tau * ubm.means) / total if "means" in settings.adapt else ubm.means
    if settings.adapt == ("means",):
        return ubm.with_means(means)
    weights, variances = ubm.weights, ubm.variances
    if "weights" in settings.adapt:
        weights = stats.occupancy + tau * ubm.components * ubm.weights
        weights = weights / weights.sum()
    if "variances" in settings.adapt:
        variances = (stats.scatter(means) + tau * (ubm.variances + (ubm.means - means) ** 2)) / total
        variances = np.maximum(variances, VARIANCE_FLOOR * ubm.variances)
    return Gmm(weights, means, variances)


def adapt(ubm: Gmm, utterances: Sequence[FloatArray], settings: Adaptation) -> Gmm:
    """Adapt the UBM to the frames of one or more utterances."""
    gmm, second = ubm, "variances" in settings.adapt
    for _ in range(settings.iterations):
        stats = reduce(Stats.plus, [gmm.statistics(frames, second) for frames in utterances])
        gmm = map_estimate(ubm, stats, settings)
    return gmm


def map_adapt(
    paths: Sequence[Path],
    settings: Adaptation,
    models: Path | None,
    skip_missing: bool,
    output: Output,
    lengths: range = range(2**62),
) -> None:
    """Write a GMM for each utterance of one of the `lengths` or, given a list of models, for each of those."""
    inputs = Archives(paths, "gmm", "features")
    features = Features(inputs.some("features"))
    ubm = read_ubm(inputs.one("gmm"), features)
    if models:
        work = enrolled_models(
            Task(models).models if models.is_dir() else read_models(models), features, models, skip_missing
        )
    else:
        work = {name: [name] for name in sorted(features) if features.length(name) in lengths}
    # Single precision would round away the adaptation of features that lie far from zero.
    precision = np.float32 if (np.abs(ubm.means) < 1e3 * ubm.deviations).all() else np.float64
    stored = {"means", *settings.adapt}

    def estimate(names: Sequence[str]) -> list[tuple[str, dict[str, FloatArray]]]:
        gmms = {name: adapt(ubm, [features[each] for each in work[name]], settings) for name in names}
        return [
            (name, {key: getattr(gmm, key).astype(precision) for key in sorted(stored)}) for name, gmm in gmms.items()
        ]

    chosen = batches(output.shard.of(list(work)), 1 if models else 4)
    level, space = "model" if models else "utterance", digest(identity(ubm), settings)
    with output.archive("adapted-gmms", level, frontend=inputs.frontend, space=space) as file:
        write_gmm(file.create_group("ubm"), ubm)
        table = TableWriter(file)
        table.skipped = {} if models else features.skipped
        for rows in progress(ordered_map(estimate, chosen), len(chosen), "batches"):
            for name, fields in rows:
                table.append(name, **fields)
        table.finish()
