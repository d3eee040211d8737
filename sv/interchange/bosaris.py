"""Keys and scores in the HDF5 files of the BOSARIS toolkit (Brümmer and de Villiers, 2011), SIDEKIT and Hyperion."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from sv import memory
from sv.archive.files import dataset, is_hdf5, read_strings, reading
from sv.archive.output import Output, protect_foreign, writing
from sv.corpus.scores import Scores, read_scores
from sv.corpus.trials import NONTARGET, TARGET, UNLABELLED, Trials, places_in, read_trials
from sv.errors import DataError
from sv.files import replacing

ID_NAMES = {"bosaris": ("ID/row_ids", "ID/column_ids"), "sidekit": ("modelset", "segset")}
BLOCK_CELLS = 2**22
MOST_CELLS = 2**30


@contextmanager
def _opened(path: Path, *needed: str) -> Iterator[Any]:
    if not is_hdf5(path):
        raise DataError(f"{path} {'is not an HDF5 file' if path.exists() else 'does not exist'}. Check the path.")
    with reading(path), h5py.File(path, "r", locking=False) as file:
        if missing := [name for name in needed if name not in file]:
            raise DataError(
                f"{path} has no '{missing[0]}'. A key has 'trial_mask'; scores have 'scores' and 'score_mask'."
            )
        yield file


def _ids(file: Any, name: str) -> tuple[list[str], np.ndarray]:
    """Return the ids, sorted, and each row's or column's place among them."""
    ids = [each.strip() for each in read_strings(file, name)]
    if len(set(ids)) < len(ids) or any(each.split() != [each] or not each.isprintable() for each in ids):
        raise DataError(f"{file.filename}: an id in '{name}' is repeated, is empty or holds white space. Correct it.")
    return sorted(ids), places_in(sorted(ids), ids)


def _read(file: Any, mask: str, values: str) -> tuple[Trials, np.ndarray]:
    """Return the trials whose mask is not 0, and their values."""
    rows, columns = ID_NAMES["sidekit" if "modelset" in file else "bosaris"]
    (models, model), (utterances, utterance) = _ids(file, rows), _ids(file, columns)
    masks, matrix = dataset(file, mask, 2), dataset(file, values, 2)
    if not masks.shape == matrix.shape == (len(models), len(utterances)):
        raise DataError(
            f"{file.filename}: its matrices are {masks.shape} and {matrix.shape}, but it lists {len(models)} models "
            f"and {len(utterances)} segments. Store a row for each model."
        )
    found, count, step = [], 0, max(1, BLOCK_CELLS // max(1, len(utterances)))
    for start in range(0, len(models), step):
        row, column = np.nonzero(masks[start : start + step])
        found.append((model[row + start], utterance[column], matrix[start : start + step][row, column]))
        count += len(row)
        memory.require(64 * count, f"reading the trials of {file.filename}", "Split the file by models.")
    if not count:
        raise DataError(f"{file.filename}: '{mask}' marks no trials. Check the file.")
    model, utterance, cells = map(np.concatenate, zip(*found, strict=True))
    labels, lines = np.full(count, UNLABELLED, np.int8), np.arange(1, count + 1)
    return Trials(Path(file.filename), models, utterances, model, utterance, labels, lines), cells


def import_key(path: Path, unlabelled: bool, target: Path, overwrite: bool) -> None:
    """Write a key as a trial list. An index, which has no labels, marks its trials as a key marks its targets."""
    protect_foreign(target, [path], overwrite)
    with _opened(path, "trial_mask") as file:
        trials, mask = _read(file, "trial_mask", "trial_mask")
    if not np.isin(mask, (1, -1)).all():
        raise DataError(f"{path}: 'trial_mask' holds values other than 1, -1 and 0. Correct it.")
    if not unlabelled and (mask == 1).all():
        raise DataError(f"{path} has no non-target trials, so it is an index and not a key. Pass --unlabelled.")
    endings = ("\n", "\n") if unlabelled else (" nontarget\n", " target\n")
    with replacing(target) as temporary, temporary.open("w", encoding="utf-8") as text:
        pairs = zip(trials.pairs(), (mask == 1).tobytes(), strict=True)
        text.writelines(f"{model} {utterance}{endings[same]}" for (model, utterance), same in pairs)


def import_scores(path: Path, output: Output) -> None:
    with _opened(path, "scores", "score_mask") as file:
        trials, values = _read(file, "score_mask", "scores")
    if (bad := np.flatnonzero(~np.isfinite(values))).size:
        raise DataError(
            f"{path}: model '{trials.models[trials.model[bad[0]]]}' has a score that is not a finite number against "
            f"'{trials.utterances[trials.utterance[bad[0]]]}' ({len(bad)} trials do). Clear them in 'score_mask'."
        )
    output.scores(Scores(trials, values))


def _write(trials: Trials, matrices: dict[str, np.ndarray], dialect: str, target: Path) -> None:
    """Write each array of values per trial as a matrix of models by segments, with 0 where there is no trial."""
    shape = len(trials.models), len(trials.utterances)
    if not 0 < shape[0] * shape[1] <= MOST_CELLS:
        raise DataError(
            f"{trials.path} makes a matrix of {shape[0]} models by {shape[1]} segments, where 1 to {MOST_CELLS:,} "
            "cells can be written. Keep it as text, or export it in parts."
        )
    order, step = np.argsort(trials.model, kind="stable"), min(shape[0], max(1, BLOCK_CELLS // 16 // shape[1]))
    bounds = np.searchsorted(trials.model[order], np.arange(0, shape[0] + step, step))
    with replacing(target) as temporary, writing(temporary, "w") as file:
        file["file_format"] = np.array([b"2.0"], "S4")
        for name, ids in zip(ID_NAMES[dialect], (trials.models, trials.utterances), strict=True):
            file[name] = np.array([each.encode() for each in ids])
        for name, values in matrices.items():
            node = file.create_dataset(name, shape, values.dtype, chunks=(step, shape[1]), compression=1)
            for index, start in enumerate(range(0, shape[0], step)):
                own = order[bounds[index] : bounds[index + 1]]
                block = np.zeros((min(step, shape[0] - start), shape[1]), values.dtype)
                block[trials.model[own] - start, trials.utterance[own]] = values[own]
                node[start : start + step] = block


def export_key(path: Path, columns: Sequence[str], dialect: str, target: Path, overwrite: bool) -> None:
    """Write a labelled trial list as a key, or an unlabelled one as an index."""
    protect_foreign(target, [path], overwrite)
    trials = read_trials(path, columns)
    if (trials.labels == UNLABELLED).any() and (labelled := np.isin(trials.labels, (TARGET, NONTARGET))).any():
        raise DataError(
            f"{trials.describe(int(labelled.argmin()))} has no label, though others do. Label all, or none."
        )
    _write(trials, {"trial_mask": np.where(trials.labels == NONTARGET, -1, 1).astype(np.int8)}, dialect, target)


def export_scores(path: Path, columns: Sequence[str], dialect: str, target: Path, overwrite: bool) -> None:
    protect_foreign(target, [path], overwrite)
    scores = read_scores(path, columns)
    values = scores.values
    _write(scores.trials, {"scores": values, "score_mask": np.ones(len(values), np.int8)}, dialect, target)
