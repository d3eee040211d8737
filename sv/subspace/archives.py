"""The stages that train factor models and PLDA, and that extract vectors."""

from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sv import memory
from sv.archive import records
from sv.archive.coverage import training_utterances
from sv.archive.features import Features, Vectors
from sv.archive.files import Archives
from sv.archive.output import Output
from sv.archive.tables import TableWriter
from sv.arrays import FloatArray
from sv.corpus.data_dir import DataDir
from sv.digests import digest
from sv.errors import DataError
from sv.gmm.archives import read_ubm
from sv.records import Record
from sv.subspace import jfa, plda
from sv.subspace.compensation import NO_SESSIONS
from sv.subspace.ivector import Extractor, train_extractor
from sv.subspace.settings import IvectorTraining, JfaTraining, PldaTraining


def grouped(names: Sequence[str], labels: Mapping[str, str]) -> list[list[str]]:
    """Group utterances by a label. One that has none stands alone."""
    found: dict[object, list[str]] = {}
    for name in names:
        found.setdefault(labels.get(name, (name,)), []).append(name)
    return list(found.values())


def _speakers(data: DataDir, source: Container[str], skip_missing: bool, need_sessions: bool) -> list[list[list[str]]]:
    names = training_utterances(data.ids, source, data.path, skip_missing)
    speakers = [grouped(own, data.sessions) for own in grouped(names, data.speakers)]
    if len(speakers) < 2:
        raise DataError(f"{data.path} has one speaker, and training needs several. Add more, or check utt2spk.")
    if need_sessions and max(map(len, speakers)) < 2:
        raise DataError(f"{data.path}: {NO_SESSIONS}")
    return speakers


def _write(output: Output, state: Record, **lineage: str | None) -> None:
    with output.archive(state.tag, **lineage) as file:
        records.save(file, "state", state)


def vector_space(inputs: Archives) -> str | None:
    """Return the digest of the extractor that the inputs share, where they record one."""
    known = [archive for archive in inputs.all if "space" in archive.provenance]
    for archive in known:
        if archive.provenance["space"] != known[0].provenance["space"]:
            raise DataError(f"{known[0].name} and {archive.name} come from different extractors. Use one for all.")
    return known[0].provenance["space"] if known else None


def train_ivector(paths: Sequence[Path], settings: IvectorTraining, output: Output) -> None:
    """Write an extractor trained on every utterance of the feature archives."""
    inputs = Archives(paths, "gmm", "features")
    features = Features(inputs.some("features"))
    ubm = read_ubm(inputs.one("gmm"), features)
    if not features:
        raise DataError(f"{features.name} holds no utterances. Give the background's features.")
    _write(output, train_extractor(ubm, features, sorted(features), settings), frontend=inputs.frontend)


def train_jfa(data: DataDir, paths: Sequence[Path], settings: JfaTraining, skip_missing: bool, output: Output) -> None:
    """Write a JFA model trained on a data directory."""
    inputs = Archives(paths, "gmm", "features")
    features = Features(inputs.some("features"))
    ubm = read_ubm(inputs.one("gmm"), features)
    speakers = _speakers(data, features, skip_missing, settings.session_rank > 0)
    _write(output, jfa.train_jfa(ubm, features, speakers, settings), frontend=inputs.frontend)


def extract_vectors(paths: Sequence[Path], output: Output) -> None:
    """Write each utterance's i-vector or speaker factors."""
    inputs = Archives(paths, "ivector-extractor", "jfa", "features")
    features, models = Features(inputs.some("features")), [each for each in inputs.all if each.kind != "features"]
    if len(models) != 1:
        raise DataError(f"{features.name} needs one i-vector extractor or JFA model, not {len(models)}. See --help.")
    extractor = records.load(models[0].files[0], "state", Extractor)
    features.require_dim(extractor.ubm.dim, models[0].name)
    if not extractor.dim:
        raise DataError(f"{models[0].name} has no speaker factors. Train it with a --speaker-rank above 0.")
    space = digest(models[0].fingerprint())
    with output.archive("vectors", "utterance", frontend=inputs.frontend, space=space) as file:
        table = TableWriter(file)
        table.skipped = features.skipped
        for name, vector in extractor.extract(features, output.shard.of(sorted(features))):
            table.append(name, vectors=vector)
        table.finish()


class _SpeakerVectors(Sequence[list[FloatArray]]):
    """Each speaker's vectors by session, read when asked for."""

    def __init__(self, vectors: Vectors, speakers: list[list[list[str]]]) -> None:
        self.vectors, self.speakers = vectors, speakers

    def __getitem__(self, index: Any) -> Any:
        return [np.array([self.vectors[name] for name in names]) for names in self.speakers[index]]

    def __len__(self) -> int:
        return len(self.speakers)


def train_plda(
    data: DataDir, paths: Sequence[Path], settings: PldaTraining, skip_missing: bool, output: Output
) -> None:
    """Write a PLDA model trained on the vectors of a data directory."""
    inputs = Archives(paths, "vectors")
    vectors, space = Vectors(inputs.all), vector_space(inputs)
    speakers = _speakers(data, vectors, skip_missing, True)
    memory.require(120 * vectors.dim**2, f"PLDA in {vectors.dim} dimensions", "Use shorter vectors.")
    try:
        model = plda.train_plda(_SpeakerVectors(vectors, speakers), settings)
    except DataError as error:
        raise DataError(f"{vectors.name}: {error}") from None
    _write(output, model, frontend=inputs.frontend, space=space)
