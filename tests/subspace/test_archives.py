from types import SimpleNamespace

import h5py
import numpy as np
import pytest
import toy
from sklearn.metrics import roc_auc_score


@pytest.fixture(scope="module")
def made(sv, world, tmp_path_factory):
    folder, background = tmp_path_factory.mktemp("factors"), world.task / "background"
    paths = SimpleNamespace(**{name: folder / f"{name}.h5" for name in ("extractor", "ivectors", "plda", "jfa", "y")})
    sv("train-ivector", "--rank", 20, world.ubm, world.background, paths.extractor)
    sv("extract-vectors", paths.extractor, *world.feats, paths.ivectors)
    sv("train-plda", background, paths.ivectors, paths.plda)
    sv("train-jfa", "--speaker-rank", 12, "--session-rank", 2, background, world.ubm, world.background, paths.jfa)
    sv("extract-vectors", *world.feats, paths.jfa, paths.y)
    return paths


def area(world, scores):
    return roc_auc_score(list(world.trials.values()), [scores[trial] for trial in world.trials])


def inputs_of(system, made, world):
    jfa = [made.jfa, world.enrol, world.test]
    return {"cosine": [made.ivectors], "plda": [made.ivectors, made.plda], "jfa": jfa}.get(
        system, ["--no-integrate-speaker", *jfa]
    )


@pytest.mark.parametrize(("system", "least"), [("cosine", 0.75), ("plda", 0.8), ("jfa", 0.9), ("jfa-point", 0.9)])
def test_each_system_tells_speakers_apart_and_its_shards_agree(sv, world, made, tmp_path, system, least):
    words = ["score", world.task, *inputs_of(system, made, world)]
    sv(*words, tmp_path / "whole")
    assert area(world, whole := toy.read_scores(tmp_path / "whole")) > least
    joined = {}
    for shard in (1, 2):
        sv(*words, "--shard", f"{shard}/2", "--threads", shard, tmp_path / "part")
        joined |= toy.read_scores(tmp_path / "part")
    assert toy.disagreement(joined, whole) < 1e-4


def test_speaker_factors_make_a_kernel(world, made, scored):
    assert {len(each) for each in toy.read_rows(made.y, "vectors").values()} == {12}
    assert area(world, scored("vectors", made.y)) > 0.75


def test_vectors_do_not_depend_on_threads_or_shards(sv, world, made, tmp_path):
    sv("train-ivector", "--rank", 20, "--threads", 1, world.ubm, world.background, tmp_path / "extractor.h5")
    for shard in (1, 2, 3):
        sv(
            "extract-vectors",
            "--shard",
            f"{shard}/3",
            tmp_path / "extractor.h5",
            *world.feats,
            tmp_path / f"{shard}.h5",
        )
    sv("merge", *(tmp_path / f"{shard}.h5" for shard in (1, 2, 3)), tmp_path / "all.h5")
    ours, theirs = (toy.read_rows(path, "vectors") for path in (tmp_path / "all.h5", made.ivectors))
    assert list(ours) == list(theirs)
    np.testing.assert_allclose(list(ours.values()), list(theirs.values()), atol=1e-4)


@pytest.mark.parametrize("system", ["plda", "jfa"])
def test_segments_of_one_session_enrol_as_one(sv, world, made, tmp_path, system):
    sessions = [(name, world.speakers[name]) for name in world.ids["enrol"]]
    task = world.variant(tmp_path / "task", **{"enrol/utt2session": sessions})
    sv("score", task, *inputs_of(system, made, world), tmp_path / "one")
    sv("score", world.task, *inputs_of(system, made, world), tmp_path / "two")
    one, two = toy.read_scores(tmp_path / "one"), toy.read_scores(tmp_path / "two")
    changed = {model for model, name in one if abs(one[model, name] - two[model, name]) > 1e-3}
    assert changed == {model for model, names in world.enrolment.items() if len(names) > 1}


def test_vectors_of_another_extractor_are_refused(sv, world, made, tmp_path):
    assert "different extractors" in sv("score", world.task, made.plda, made.y, tmp_path / "s", status=1).err
    own = toy.write_archive(tmp_path / "own.h5", "vectors", world.frames, vectors=np.ones((len(world.frames), 3)))
    assert "dimension 3" in sv("score", world.task, made.plda, own, tmp_path / "s", status=1).err
    assert "differ between" in sv("train-plda", world.task / "background", own, tmp_path / "p.h5", status=1).err


def test_missing_enrolment_data_is_named(sv, world, made, tmp_path):
    assert "of model 's16'" in sv("score", world.task, made.jfa, world.test, tmp_path / "s", status=1).err


def test_training_needs_sessions(sv, world, made, tmp_path):
    sessions = [(name, world.speakers[name]) for name in world.ids["background"]]
    data = world.variant(tmp_path / "task", **{"background/utt2session": sessions}) / "background"
    for stage, *inputs in (["train-plda", made.ivectors], ["train-jfa", world.ubm, world.background]):
        assert "two recording sessions" in sv(stage, data, *inputs, tmp_path / "out.h5", status=1).err
    sv("train-jfa", "--session-rank", 0, "--no-residual", data, world.ubm, world.background, tmp_path / "out.h5")


def test_a_damaged_model_is_refused(sv, world, made, tmp_path):
    (copy := tmp_path / "jfa.h5").write_bytes(made.jfa.read_bytes())
    with h5py.File(copy, "r+") as file:
        del file["state/residual"]
        file["state/residual"] = np.ones(3)
    assert "damaged" in sv("score", world.task, copy, *world.feats, tmp_path / "s", status=1).err
