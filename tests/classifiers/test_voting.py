import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from sv.classifiers.svm import Svm
from sv.classifiers.voting import train_duels

AMONG_MODELS = ["--impostors", "enrol", "--max-impostors", 0]


def reference(examples, labels):
    return SVC(C=10, kernel="linear", decision_function_shape="ovo", tol=1e-7).fit(examples, labels)


@given(st.integers(3, 6), st.integers(0, 99))
def test_decisions_and_votes_are_those_of_scikit_learn(models, seed):
    generator = np.random.default_rng(seed)
    labels = generator.permutation(np.repeat(np.arange(models), generator.integers(1, 6, models)))
    examples, tests = generator.normal(size=(len(labels), 12)).astype("f"), generator.normal(size=(9, 12)).astype("f")
    places = [np.flatnonzero(labels == model) for model in range(models)]
    duels = train_duels(examples @ examples.T, places, Svm(cost=10, balance=False))
    expected, (first, second) = reference(examples, labels).decision_function(tests), np.triu_indices(models, 1)
    decisions = duels.decisions(tests @ examples.T)
    np.testing.assert_allclose(decisions[:, first, second], expected, atol=2e-3)
    wins = [np.bincount(np.where(row > 0, first, second), minlength=models) for row in decisions[:, first, second]]
    assert duels.votes(tests @ examples.T).round().tolist() == np.array(wins).tolist()


def test_the_stage_chooses_as_scikit_learn_does_from_the_shards_of_a_kernel(sv, world, tmp_path):
    vectors = {name: frames.mean(axis=0) for name, frames in world.frames.items()}
    archive = toy.write_archive(tmp_path / "vectors.h5", "vectors", vectors, vectors=list(vectors.values()))
    shards = [tmp_path / "1.h5", tmp_path / "2.h5"]
    for shard in shards:
        options = ["--metric", "identity", "--shard", f"{shard.stem}/2", *AMONG_MODELS]
        sv("compute-kernel", "vectors", *options, world.task, archive, shard)
    sv("vote-svm", "--cost", 10, "--no-balance", world.task, *shards, tmp_path / "votes.txt")
    votes, enrol = toy.read_scores(tmp_path / "votes.txt"), world.ids["enrol"]
    svm = reference([vectors[name] for name in enrol], [world.speakers[name] for name in enrol])
    for name, chosen in zip(world.ids["test"], svm.predict([vectors[name] for name in world.ids["test"]]), strict=True):
        own = {model: round(votes[model, name]) for model in world.enrolment}
        assert own[chosen] == max(own.values()) and sum(own.values()) == 15


@pytest.mark.parametrize(("kind", "message"), [("fisher", "--impostors enrol"), ("derivative", "for each target")])
def test_a_kernel_that_does_not_compare_the_models_is_refused(sv, world, tmp_path, kind, message):
    inputs = [world.ubm] if kind == "fisher" else [world.models, *AMONG_MODELS]
    sv("compute-kernel", kind, world.task, *inputs, *world.feats, tmp_path / "kernel.h5")
    assert message in sv("vote-svm", world.task, tmp_path / "kernel.h5", tmp_path / "votes.txt", status=1).err


def test_a_trial_that_the_kernel_lacks_is_reported(sv, world, tmp_path):
    sv("compute-kernel", "fisher", *AMONG_MODELS, world.task, world.ubm, *world.feats, tmp_path / "kernel.h5")
    task = world.variant(tmp_path / "task", trials=[("s16", "s17-3"), ("nobody", "s17-3"), ("s16", "nothing")])
    assert "2 of 3" in sv("vote-svm", task, tmp_path / "kernel.h5", tmp_path / "votes.txt", status=1).err
    sv("vote-svm", "--skip-missing", task, tmp_path / "kernel.h5", tmp_path / "votes.txt")
    assert list(toy.read_scores(tmp_path / "votes.txt")) == [("s16", "s17-3")]
