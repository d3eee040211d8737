"""Scoring trials with SVMs or RVMs, from the test panels of their kernels."""

from collections.abc import Mapping, Sequence

import numpy as np

from sv.archive.files import read_array
from sv.arrays import FloatArray, offsets_of
from sv.classifiers.machines import Stored, check_value
from sv.corpus.trials import Trials
from sv.errors import DataError
from sv.kernels import gram
from sv.kernels.archives import StoredBlock, StoredKernel
from sv.kernels.blocks import Layout, Panel
from sv.progress import log


class Coefficients:
    """The coefficients of a block's models, split as its panels are. A model that has none gets zeros."""

    def __init__(self, layout: Layout, models: Sequence[FloatArray | None]) -> None:
        self.layout = layout
        self.impostors = np.zeros((len(models), len(layout.impostors)), np.float32)
        self.positives = np.zeros(len(layout.positives))
        starts, counts = layout.spans(np.arange(len(models)))
        for index, own in enumerate(models):
            if own is not None:
                self.positives[starts[index] : starts[index] + counts[index]] = own[: counts[index]]
                self.impostors[index] = own[counts[index] :]

    def responses(self, panel: Panel) -> FloatArray:
        """Return Σ coefficient·K for each of a panel's trials."""
        _, right = self.layout.pairs(panel.row, panel.model)
        starts = offsets_of(self.layout.spans(panel.model)[1])[:-1]
        own = np.add.reduceat(panel.values * self.positives[right], starts) if len(starts) else 0
        return gram.paired(panel.rows, self.impostors, panel.row, panel.model) + own


def _check(stored: StoredBlock, machines: Sequence[Stored | None], index: int, name: str) -> None:
    layout, rows = stored.layout, read_array(stored.group, "enrol/rows", 2)
    starts, counts = layout.spans(np.arange(len(machines)))
    for place, machine in enumerate(machines):
        if machine is not None:
            value = check_value(rows[starts[place] : starts[place] + counts[place]])
            same = machine.examples == layout.signature(place) and np.isclose(
                value, machine.kernel_checks[index], 1e-4, 1e-12
            )
            if not same or len(machine.coefficients) != counts[place] + len(layout.impostors):
                raise DataError(
                    f"the SVM of model '{layout.models[place]}' was trained on other data than {name} has for it. "
                    "Run train-svm on this kernel."
                )


def score_machines(machines: Mapping[str, Stored], kernels: Sequence[StoredKernel], trials: Trials) -> FloatArray:
    """Return each trial's score, or NaN where a kernel lacks the trial."""
    keys = trials.keys()
    order = np.argsort(keys)
    keys = keys[order]
    model_at, utterance_at = ({name: k for k, name in enumerate(ids)} for ids in (trials.models, trials.utterances))
    biases, weights = np.zeros(len(trials.models)), np.zeros((len(kernels), len(trials.models)))
    total = np.zeros(len(trials))
    for index, kernel in enumerate(kernels):
        found = np.full(len(trials), np.nan)
        for stored in kernel.blocks:
            models = np.array([model_at.get(name, -1) for name in stored.models])
            if models.max() < 0:
                continue
            own = [machines[name] if name in model_at else None for name in stored.models]
            _check(stored, own, index, kernel.name)
            for model, machine in zip(models, own, strict=True):
                if machine is not None:
                    biases[model], weights[index, model] = machine.bias, machine.kernel_weights[index]
            coefficients = Coefficients(stored.layout, [machine and machine.coefficients for machine in own])
            for panel in stored.panels():
                utterance = np.array([utterance_at.get(name, -1) for name in panel.ids], np.int64)[panel.row]
                wanted = np.where(
                    (utterance < 0) | (models[panel.model] < 0), -1, models[panel.model] * len(utterance_at) + utterance
                )
                places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
                if (listed := keys[places] == wanted).any():
                    found[order[places[listed]]] = coefficients.responses(panel)[listed]
        total += weights[index, trials.model] * found
    return total + biases[trials.model]


def present_scores(trials: Trials, scores: FloatArray, skip_missing: bool) -> tuple[Trials, FloatArray]:
    """Return the trials that the kernels have, and their scores, which may be a row each."""
    absent = np.isnan(scores.reshape(len(trials), -1)[:, 0]) if len(trials) else np.zeros(0, bool)
    if not absent.any():
        return trials, scores
    if not skip_missing:
        raise DataError(
            f"{trials.describe(int(absent.argmax()))} is not in the kernel ({absent.sum()} of {len(trials)} trials "
            "are affected). Run 'compute-kernel stored' on this task, or pass --skip-missing to score the rest."
        )
    log.warning("%d of %d trials are not in the kernel, and are left out", absent.sum(), len(trials))
    return trials.subset(~absent), scores[~absent]
