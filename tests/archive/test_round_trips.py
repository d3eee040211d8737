"""What is written is what is read, whoever wrote it."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from sv.archive import records
from sv.archive.features import Features
from sv.archive.files import Archives
from sv.archive.merge import merge
from sv.archive.output import Output
from sv.archive.spill import Spill
from sv.archive.tables import TableWriter
from sv.digests import digest
from sv.jobs.shards import Shard
from sv.records import Record

ids = st.text(st.characters(exclude_categories=["C", "Z"]) | st.sampled_from("/._"), min_size=1, max_size=12)
numbers = arrays(st.sampled_from(["f4", "f8", "i4", "u1"]), array_shapes(min_side=0), elements=st.integers(0, 99))
plain = numbers | ids | st.integers(-(2**62), 2**62) | st.floats(allow_nan=False) | st.booleans() | st.none()


class Box(Record, tag="test-box"):
    content: object


nested = st.recursive(
    plain, lambda inner: st.lists(inner).map(tuple) | st.dictionaries(ids, inner) | inner.map(Box), max_leaves=8
)


@given(nested)
def test_records_come_back(value):
    with h5py.File("record", "w", driver="core", backing_store=False) as file:
        records.save(file, "box", Box(value))
        assert digest(records.load(file, "box", Box)) == digest(Box(value))


@given(st.dictionaries(ids, st.sampled_from([1, 2, 7, 90_000]), max_size=6), st.integers(1, 4), st.randoms())
def test_features_come_back_through_any_shards_in_any_order(lengths, total, random):
    generator = np.random.default_rng(0)
    expected = {name: generator.random((count, 3), np.float32) for name, count in lengths.items()}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.h5") for number in range(total)]
        for number, path in enumerate(paths, 1):
            with Output(path, {"fingerprint": "run"}, Shard(number, total)).archive("features") as file:
                table = TableWriter(file)
                for name in Shard(number, total).of(list(expected)):
                    table.append(name, frames=expected[name], frame_index=np.arange(lengths[name], dtype=np.int32))
                table.finish()
        random.shuffle(paths)
        merge(paths, Output(Path(folder, "whole.h5")))
        for given_paths in (paths, [Path(folder, "whole.h5")]):
            found = Features(Archives(given_paths).all)
            assert list(found) == list(expected)
            for name, frames in expected.items():
                assert np.array_equal(found[name], frames) and found.field(name, "frame_index")[-1] == len(frames) - 1


@given(st.lists(numbers, max_size=4))
def test_spilled_arrays_come_back(expected):
    spill = Spill()
    spill.put("other", [np.ones(3)])
    spill.put("key", [each.T for each in expected])
    assert digest(spill.get("key")) == digest([each.T for each in expected])


@pytest.mark.parametrize("precision", ["<f4", ">f8"])
def test_archives_with_only_the_required_parts_serve_every_stage(sv, world, tmp_path, precision):
    def write(name, kind, **datasets):
        with h5py.File(tmp_path / name, "w") as file:
            file.attrs.update(kind=np.bytes_(kind), format_version=np.array([1], np.uint8))
            for key, values in (datasets | {"my notes": [np.nan]}).items():
                file.create_dataset(key.replace("__", "/"), data=values, compression="gzip")
        return tmp_path / name

    def scores(*inputs):
        sv("score", world.task, *inputs, tmp_path / "scores")
        return toy.read_scores(tmp_path / "scores")

    def by_svm(*words):
        sv("compute-kernel", words[0], world.task, *words[1:], tmp_path / "kernel.h5")
        sv("train-svm", tmp_path / "kernel.h5", tmp_path / "svms.h5")
        return scores(tmp_path / "kernel.h5", tmp_path / "svms.h5")

    def rows(path):
        found = toy.read_rows(path, "means")
        return np.array(list(found), "S"), np.array(list(found.values()), precision)

    names = list(world.frames)[::-1]
    offsets = np.cumsum([0, *(len(world.frames[name]) for name in names)], dtype=np.uint32)
    frames = np.concatenate([world.frames[name] for name in names]).astype(precision)
    feats = write("feats.h5", "features", ids=np.array(names, "S"), offsets=offsets, frames=frames)
    gmm = dict(
        zip(
            ("weights", "means", "variances"), (each.astype(precision) for each in toy.read_gmm(world.ubm)), strict=True
        )
    )
    ubm, inner = write("ubm.h5", "gmm", **gmm), {f"ubm__{key}": values for key, values in gmm.items()}
    models, gmms = (
        write(path.name, "adapted-gmms", ids=rows(path)[0], means=rows(path)[1], **inner)
        for path in (world.models, world.gmms)
    )
    vectors = write(
        "vectors.h5", "vectors", ids=rows(world.gmms)[0], vectors=rows(world.gmms)[1].reshape(len(names), -1)
    )
    parametric = by_svm("parametric", world.gmms)
    for found, expected in [
        (scores(feats, ubm, models), scores(world.models, world.test)),
        (by_svm("fisher", feats, ubm), by_svm("fisher", world.ubm, *world.feats)),
        (by_svm("parametric", gmms), parametric),
        (by_svm("vectors", vectors), parametric),
    ]:
        assert toy.disagreement(found, expected) < 1e-3
    sv("warp", feats, tmp_path / "warped.h5")
    assert all(sv("show", path).out for path in (feats, ubm, models, vectors))
