"""What is lost by dropping small posteriors, and by scoring on a shortlist."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.results import Figure
from benchmarks.timing import SV, run
from benchmarks.workload import Workload, open_features, open_gmm
from sv.cli.main import group
from sv.gmm.adaptation import adapt
from sv.gmm.settings import Adaptation

COMPONENTS = 512


def _unpruned() -> AbstractContextManager[object]:
    """Keep every posterior that float32 can add. No option does this, so it holds only inside this process."""
    return patch("sv.gmm.model.BEAM", 40.0)


def _eer(work: Workload, scores: Path) -> float:
    return 100 * json.loads(run(*SV, "eval-det", "--json", work.task.path / "trials", scores)[1])["eer"]


def _offsets(work: Workload) -> Iterator[Figure]:
    ubm, utterances = open_gmm(work.ubm(COMPONENTS)), open_features(work.features("test", "small"))
    for tau in (1, 10):
        errors = []
        for frames in utterances.values():
            pruned = adapt(ubm, [frames], Adaptation(tau)).means
            with _unpruned():
                exact = adapt(ubm, [frames], Adaptation(tau)).means
            errors.append(100 * np.linalg.norm(pruned - exact) / np.linalg.norm(exact - ubm.means))
        yield Figure(f"Error of the MAP offsets at τ {tau}, mean of {len(errors)} utterances, %", np.mean(errors), 1)
        yield Figure(f"Error of the MAP offsets at τ {tau}, worst utterance, %", max(errors), 1)


def accuracy(work: Workload) -> Iterator[Figure]:
    yield from _offsets(work)
    task, ubm, exact = work.task.path, work.ubm(COMPONENTS), work.scratch / "exact.h5"
    with _unpruned():
        words = "map-adapt", "--models", task, ubm, work.features("enrol"), exact
        group.main([str(word) for word in words], "sv", standalone_mode=False)
    pruned, whole = (
        _eer(work, work.step("score", "--top", top, task, models, work.features("test")))
        for top, models in ((10, work.models(COMPONENTS)), (0, exact))
    )
    what = f"EER of `gmm-llr` with pruning ({pruned:.2f}%) and without ({whole:.2f}%): difference"
    yield Figure(what, abs(pruned - whole), 0.1)
