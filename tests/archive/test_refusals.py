"""Archives that are damaged, absurd, or do not belong together."""

import json
import os
import resource
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import toy

from sv import memory


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def changed(source, name, attributes=(), **datasets):
    """Copy an archive with other attributes or datasets. None deletes a dataset, and a dict gives its arguments."""
    shutil.copy(source, name)
    with h5py.File(name, "r+") as file:
        file.attrs.update(attributes)
        for key, values in datasets.items():
            del file[key]
            if isinstance(values, dict):
                file.create_dataset(key, **values)
            elif values is not None:
                file[key] = values
    return name


def refusal(sv, *words):
    error = sv(*words, "out", status=1).err
    assert not Path("out").exists() and len(error.splitlines()) == 1
    return error


def test_a_ubm_from_another_front_end(sv, voices):
    sv("extract-plp", voices / "enrol", "plp.h5")
    sv("extract-mfcc", voices / "enrol", "mfcc.h5")
    sv("warp", "plp.h5", "warped.h5")
    sv("train-ubm", "--components", 2, "plp.h5", "ubm.h5")
    for other in ("mfcc.h5", "warped.h5"):
        assert f"ubm.h5 and {other} come from different front ends" in refusal(sv, "map-adapt", "ubm.h5", other)


def test_another_dimension(sv, world):
    toy.write_features("wide.h5", {"x": np.ones((9, 7))})
    assert "wide.h5 has dimension 7" in refusal(sv, "map-adapt", world.ubm, "wide.h5")
    assert "wide.h5 has dimension 7" in refusal(sv, "score", world.task, world.models, "wide.h5")
    assert "differ in dimension" in refusal(sv, "train-ubm", world.enrol, "wide.h5")


def test_another_ubm(sv, world):
    sv("train-ubm", "--components", 8, "--seed", 1, world.background, "ubm.h5")
    sv("map-adapt", world.ubm, world.background, "background.h5")
    sv("map-adapt", "ubm.h5", world.enrol, world.test, "rest.h5")
    assert "different UBMs" in refusal(sv, "compute-kernel", "parametric", world.task, "background.h5", "rest.h5")
    assert "not adapted from the UBM" in refusal(sv, "score", world.task, world.models, "ubm.h5", world.test)
    sv("compute-kernel", "fisher", "--fit-only", world.task, world.ubm, world.background, "fitted.h5")
    assert "another UBM" in refusal(sv, "compute-kernel", "stored", world.task, "fitted.h5", "ubm.h5", *world.feats)


def test_gmms_of_utterances_in_place_of_models(sv, world):
    assert "with --models" in refusal(sv, "score", world.task, world.gmms, world.test)


def test_another_task_or_kernel_than_the_svms_were_trained_on(sv, world):
    shutil.copytree(world.task, "other")
    toy.write_list(Path("other/models"), [(model, names[0]) for model, names in world.enrolment.items()])
    louder = toy.write_features("louder.h5", {name: 1.1 * world.frames[name] for name in world.ids["enrol"]})
    for name, words in {
        "ours.h5": [world.task, *world.feats],
        "metric.h5": ["--metric", "identity", world.task, *world.feats],
        "task.h5": ["other", *world.feats],
        "audio.h5": [world.task, world.background, louder, world.test],
    }.items():
        sv("compute-kernel", "fisher", *words, world.ubm, name)
    sv("train-svm", "ours.h5", "svms.h5")
    assert "not trained on the kernel metric.h5" in refusal(sv, "score", world.task, "svms.h5", "metric.h5")
    assert "Use its own task" in refusal(sv, "score", "other", "svms.h5", "ours.h5")
    assert "trained on other data" in refusal(sv, "score", "other", "svms.h5", "task.h5")
    assert "trained on other data" in refusal(sv, "score", world.task, "svms.h5", "audio.h5")
    assert "task.h5" in refusal(sv, "train-svm", "ours.h5", "task.h5")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("1 3", "shard 2/3 of this archive is missing"),
        ("1 2 2 3", "shard 2/3 of this archive is given twice"),
        ("1 2 other", "is missing"),
    ],
)
def test_a_missing_repeated_or_foreign_shard(sv, world, given, message):
    for name, number, tau in (("1", 1, 1), ("2", 2, 1), ("3", 3, 1), ("other", 3, 2)):
        sv("map-adapt", "--tau", tau, "--shard", f"{number}/3", world.ubm, *world.feats, name)
    assert message in refusal(sv, "merge", *given.split())
    assert message in refusal(sv, "compute-kernel", "parametric", world.task, *given.split())


def test_one_id_with_two_contents(sv, world):
    name = world.ids["enrol"][0]
    sv("map-adapt", world.ubm, world.enrol, toy.write_features("same.h5", {name: world.frames[name]}), "fine.h5")
    other = toy.write_features("other.h5", {name: world.frames[name] + 1})
    assert f"'{name}' has different content" in refusal(sv, "map-adapt", world.ubm, world.enrol, other)


def test_a_file_of_the_wrong_kind(sv, world):
    Path("cut.h5").write_bytes(world.enrol.read_bytes()[:-100])
    h5py.File("foreign.h5", "w").close()
    for path, message in {
        world.ubm: "of kind 'gmm', where 'features' is needed",
        world.key: "not an HDF5 archive",
        "absent.h5": "does not exist",
        "cut.h5": "damaged",
        "foreign.h5": "lacks the root attribute",
    }.items():
        assert message in refusal(sv, "train-ubm", path)
    assert "kind 'gmm'" in refusal(sv, "map-adapt", world.enrol, world.test)


VAST = {"shape": (2**40, 2), "dtype": "f4", "chunks": (64, 2)}


@pytest.mark.parametrize(
    ("attributes", "datasets", "message"),
    [
        ({"format_version": 2}, {}, "Install a newer sv"),
        ({"provenance": "{"}, {}, "damaged"),
        ({"provenance": json.dumps({"space": []})}, {}, "must be text"),
        ({"shard": "3/2"}, {}, "damaged"),
        ({"level": "speaker"}, {}, "'model' or 'utterance'"),
        ({}, {"offsets": None}, "'offsets' is missing"),
        ({}, {"offsets": [0, 2, 10**9]}, "rise from 0 to 4"),
        ({}, {"offsets": [0, -1, 4]}, "rise from 0 to 4"),
        ({}, {"offsets": [0, 4]}, "3 values"),
        ({}, {"offsets": [0.0, 2.0, 4.0]}, "wrong type"),
        ({}, {"offsets": [0, 0, 4]}, "'a' has no frames"),
        ({}, {"frames": np.ones(4)}, "wrong type or shape"),
        ({}, {"frames": np.full((4, 2), np.nan)}, "NaN"),
        ({}, {"frames": np.full((4, 2), 1e300)}, "absurdly large"),
        ({}, {"frames": VAST, "offsets": [0, 1, 2**40]}, "far more than the file holds"),
        ({}, {"ids": {"shape": (2**40,), "dtype": "S9", "chunks": (64,)}}, "far more than the file holds"),
        ({}, {"ids": [b"a", b"b c"]}, "white space"),
        ({}, {"ids": [b"a", b"\xff"]}, "damaged"),
        ({}, {"frames": h5py.ExternalLink("good.h5", "frames")}, "another file"),
        ({}, {"frames": {"shape": (4, 2), "dtype": "f4", "external": [("good.h5", 0, 32)]}}, "another file"),
    ],
)
def test_a_broken_layout(sv, attributes, datasets, message):
    good = toy.write_features("good.h5", {"a": np.eye(2), "b": np.ones((2, 2))})
    error = refusal(sv, "warp", changed(good, "bad.h5", attributes, **datasets))
    assert "bad.h5" in error and message in error


@pytest.mark.parametrize(
    "name", ["excluded_offsets", "gram", "enrol/rows", "tests/0/row", "tests/0/model", "tests/0/values"]
)
def test_a_kernels_indices_and_shapes_never_reach_a_compiled_loop_unchecked(sv, world, name):
    sv("compute-kernel", "parametric", world.task, world.gmms, "kernel.h5")
    sv("train-svm", "kernel.h5", "svms.h5")
    with h5py.File("kernel.h5", locking=False) as file:
        values = file[f"blocks/0/{name}"][()]
    changed("kernel.h5", "bad.h5", **{f"blocks/0/{name}": values + 10**6 if values.dtype.kind == "i" else values[:-1]})
    assert "bad.h5" in refusal(sv, *(["score", world.task, "svms.h5"] if "tests" in name else ["train-svm"]), "bad.h5")


@pytest.mark.parametrize("change", [lambda values: values[:-1], lambda values: values[::-1]])
def test_a_fitted_state_that_has_changed(sv, world, change):
    sv("compute-kernel", "parametric", "--fit-only", world.task, world.gmms, "fitted.h5")
    with h5py.File("fitted.h5", locking=False) as file:
        speakers = file["state/speakers"][()].astype("S")
    changed("fitted.h5", "bad.h5", **{"state/speakers": change(speakers)})
    assert "has changed since" in refusal(sv, "compute-kernel", "stored", world.task, "bad.h5", world.gmms)


@pytest.mark.skipif("libasan" in os.environ.get("LD_PRELOAD", ""), reason="AddressSanitizer cannot start under a cap")
def test_absurd_sizes_are_refused_under_a_memory_cap(world):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))

    # A file of 2 MB could hold these 2 GB in compressed form, so only the memory that they need can rule them out.
    large = {"shape": (2**24, 32), "dtype": "f4", "chunks": (64, 32)}
    changed(world.ubm, "ubm.h5", means=large, variances=np.ones((2**15, 8)))
    error = toy.process("map-adapt", "ubm.h5", world.enrol, "out", status=1, preexec_fn=cap).stderr
    assert "needs about 2.0 GB of memory, and 1.0 GB is available" in error


def test_a_job_too_large_for_the_machine_is_refused_with_the_estimate_and_the_remedy(sv, monkeypatch):
    monkeypatch.setattr(memory, "limit", lambda: 2**27)
    toy.write_features("wide.h5", {"a": np.ones((4096, 200))})
    error = refusal(sv, "train-ubm", "--components", 4096, "wide.h5")
    assert "needs about 0.3 GB" in error and "Lower --components" in error
