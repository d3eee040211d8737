import math

import h5py
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from sv.corpus.task import Task
from sv.corpus.trials import read_trials
from sv.evaluation.rates import error_rates
from sv.scoring.fusion import Fusion, cross_validated, logistic, min_eer, post_classifier
from sv.scoring.speakers import Speakers, folds, speakers_of


def two_systems(targets, seed=0):
    """Independent scores on different scales, whose log-likelihood ratio is 2·first + 0.01·second − 3."""
    noise = np.random.default_rng(seed).normal(size=(len(targets), 2))
    return (noise + np.outer(targets, [2, 1])) * [1, 100] + [0, 50]


def test_logistic_regression_matches_scikit_learn_and_finds_the_true_ratio():
    targets, prior = np.arange(40000) < 8000, 0.1
    scores, log_odds = two_systems(targets), math.log(prior / (1 - prior))
    fusion = logistic(scores, targets, log_odds)
    weights = np.where(targets, prior / targets.mean(), (1 - prior) / (~targets).mean())
    peer = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10).fit(scores, targets, weights)
    assert [*fusion.weights, fusion.offset] == pytest.approx([*peer.coef_[0], peer.intercept_[0] - log_odds], rel=1e-4)
    assert [*fusion.weights, fusion.offset] == pytest.approx([2, 0.01, -3], rel=0.05)


def test_the_post_classifier_matches_libsvm():
    targets = np.arange(1500) < 150
    scores = two_systems(targets)
    standard = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    peer = SVC(kernel="linear", C=1 / 2, class_weight={True: 9}, tol=1e-5).fit(standard, targets)
    assert post_classifier(scores, targets)(scores) == pytest.approx(
        peer.decision_function(standard), rel=0.02, abs=0.03
    )


def test_the_minimum_eer_weight_is_no_worse_than_others():
    targets = np.arange(3000) < 500
    scores = two_systems(targets)
    others = [error_rates(scores / scores.std(axis=0) @ [k, 20 - k], targets).eer for k in range(21)]
    assert error_rates(min_eer(scores, targets)(scores), targets).eer <= min(others) + 1e-12 < others[-1]


@pytest.mark.parametrize("train", [lambda *given: logistic(*given, -2.3), post_classifier, min_eer])
@pytest.mark.parametrize("second", [lambda first: first, lambda first: 0 * first + 0.1, lambda first: 1e9 + first])
def test_separable_repeated_and_constant_systems_still_fuse(train, second):
    targets = np.arange(50) < 10
    first = np.where(targets, 3, -3) + np.random.default_rng(0).uniform(-1, 1, 50)
    scores = np.column_stack([first, second(first)])
    assert error_rates(train(scores, targets)(scores), targets).eer == 0


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), min_size=1, max_size=60), st.integers(3, 7))
def test_each_trial_is_scored_once_by_a_fit_that_saw_neither_speaker(pairs, count):
    pairs, scored = np.array(pairs), 0
    for fit, held in folds(Speakers(list("abcdefghijkl"), *pairs.T), count, pairs[:, 0] == pairs[:, 1]):
        assert not set(pairs[fit].flat) & set(pairs[held].flat)
        scored += held
    assert (scored == 1).all()


def test_the_size_of_a_fit_does_not_give_the_labels_away():
    enrolled, tested = np.divmod(np.arange(100), 10)
    speakers, labels = Speakers(list("abcdefghij"), enrolled, tested), (enrolled == tested).astype(int)

    def train(scores, targets):
        return Fusion(np.zeros(1), len(targets) + targets.mean())

    assert np.ptp(cross_validated(train, np.zeros((100, 1)), labels, speakers, 5)) == 0


def test_speakers_come_from_the_target_trials_or_the_task(tmp_path):
    rows = [("a1", "x", 1), ("a2", "x", 1), ("a3", "y", 0), ("b", "y", 1), ("b", "z", 0), ("a1", "z", 0)]
    trials = read_trials(toy.write_list(tmp_path / "trials", rows))

    def named(task):
        found = speakers_of(trials, task)
        return [f"{found.names[a]} {found.names[b]}" for a, b in zip(*found[1:], strict=True)]

    assert named(None) == ["a1 a1", "a1 a1", "a3 b", "b b", "b z", "a1 z"]
    toy.write_list(tmp_path / "models", [(model, f"e-{model}") for model in trials.models])
    toy.write_list(tmp_path / "enrol/utt2spk", [(f"e-{model}", model[0].upper()) for model in trials.models])
    assert named(Task(tmp_path)) == ["A A", "A A", "A B", "B B", "B z", "A z"]
    toy.write_list(tmp_path / "test/utt2spk", [("x", "A"), ("y", "B"), ("z", "C")])
    assert named(Task(tmp_path)) == ["A A", "A A", "A B", "B B", "B C", "A C"]


class Experiment:
    """Twelve speakers with two models each, and two systems' score files in opposite orders."""

    def __init__(self, folder):
        self.folder = folder
        self.pairs = [
            (f"{a}-m{i}", f"{b}-t{j}") for a in range(12) for i in range(2) for b in range(12) for j in range(4)
        ]
        self.speakers = np.array([[int(name.split("-")[0]) for name in pair] for pair in self.pairs])
        self.targets = self.speakers[:, 0] == self.speakers[:, 1]
        self.scores = two_systems(self.targets)
        self.key, self.files = self.write("key", self.targets.astype(int)), self.write_scores(self.scores)

    def write(self, name, values, step=1):
        rows = [(*pair, value) for pair, value in zip(self.pairs, values, strict=True)]
        return toy.write_list(self.folder / name, rows[::step])

    def write_scores(self, scores):
        return [self.write("a.txt", scores[:, 0]), self.write("b.txt", scores[:, 1], -1)]

    def fuse(self, sv, *options):
        sv("fuse", "--overwrite", *options, *self.files, self.folder / "out.txt")
        found = toy.read_scores(self.folder / "out.txt")
        return np.array([found[pair] for pair in self.pairs])


@pytest.fixture
def made(tmp_path):
    return Experiment(tmp_path)


def test_equal_given_and_stored_weights(sv, made, tmp_path):
    assert made.fuse(sv) == pytest.approx(made.scores.mean(axis=1))
    assert made.fuse(sv, "--weights", "2,-0.5", "--offset", 1) == pytest.approx(made.scores @ [2, -0.5] + 1)
    sv("train-fusion", "--key", made.key, *made.files, tmp_path / "fusion.h5")
    trained = logistic(made.scores, made.targets, math.log(0.1 / 0.99))
    assert made.fuse(sv, "--key", made.key, "--oracle") == pytest.approx(trained(made.scores))
    made.write_scores(other := two_systems(made.targets, 1))
    assert made.fuse(sv, "--fusion", tmp_path / "fusion.h5") == pytest.approx(trained(other))
    assert "2 weights for 1" in sv("fuse", "--fusion", tmp_path / "fusion.h5", made.files[0], "-", status=1).err


@pytest.mark.parametrize("method", ["logistic", "svm", "min-eer"])
def test_a_speakers_other_trials_have_no_bearing_on_a_cross_validated_score(sv, made, method):
    options = ["--key", made.key, "--method", method, "--folds", 3 if method == "min-eer" else 5]
    before = made.fuse(sv, *options)
    assert error_rates(before, made.targets).eer < error_rates(made.scores[:, 0], made.targets).eer + 0.01
    watched = made.pairs.index(("3-m0", "8-t1"))
    spoilt = np.isin(made.speakers, [3, 8]).any(axis=1) & (np.arange(len(before)) != watched)
    made.write_scores(np.where(spoilt[:, None], -5 * made.scores, made.scores))
    after = made.fuse(sv, *options)
    assert after[watched] == before[watched]
    assert (after != before)[~spoilt].mean() > 0.3


def test_one_system_is_calibrated_and_trials_outside_the_key_are_scored_too(sv, made):
    made.files = [made.write("a.txt", 40 * made.scores[:, 0] + 500)]
    made.key.write_text("".join(made.key.read_text().splitlines(True)[10:]))
    rates = error_rates(made.fuse(sv, "--key", made.key), made.targets)
    true_ratios = 2 * made.scores[:, 0] - 2
    assert rates.cllr == pytest.approx(error_rates(true_ratios, made.targets).cllr, abs=0.03)


def test_what_cannot_be_fused_is_refused(sv, made, tmp_path):
    assert "Give only one" in sv("fuse", "--key", made.key, "--weights", "1,1", *made.files, "-", status=2).err
    assert "needs --key" in sv("fuse", "--method", "svm", *made.files, "-", status=2).err
    assert "--offset" in sv("fuse", "--key", made.key, "--offset", 1, *made.files, "-", status=2).err
    assert "--overwrite" in sv("fuse", *made.files, status=1).err
    few = [(*pair, int(a == b)) for pair, (a, b) in zip(made.pairs, made.speakers, strict=True) if max(a, b) < 2]
    assert (
        "too few speakers" in sv("fuse", "--key", toy.write_list(tmp_path / "few", few), *made.files, "-", status=1).err
    )
    made.files[0].write_text("".join(made.files[0].read_text().splitlines(True)[1:]))
    assert "'0-m0 0-t0' has no score" in sv("fuse", *made.files, "-", status=1).err
    done = sv("fuse", "--skip-missing", *made.files, "-")
    assert len(done.out.splitlines()) == len(made.pairs) - 1 and "1 of 1152" in done.err


def test_weights_from_the_svms_own_training_scores(sv, world, tmp_path):
    """They must equal those from scoring each model on its own training utterances."""
    task = tmp_path / "task"
    for part, source in (("background", "background"), ("enrol", "enrol")):
        toy.write_list(task / part / "utt2spk", [(name, world.speakers[name]) for name in world.ids[source]])
    toy.write_list(task / "test/utt2spk", [(name, name) for name in world.ids["background"] + world.ids["enrol"]])
    rows = [(model, name, 1) for model, names in world.enrolment.items() for name in names]
    key = toy.write_list(
        task / "trials", rows + [(m, name, 0) for m in world.enrolment for name in world.ids["background"]]
    )
    for kind, inputs in (("fisher", [world.ubm, *world.feats]), ("parametric", [world.gmms])):
        sv("compute-kernel", kind, task, *inputs, tmp_path / f"{kind}.h5")
        sv("train-svm", tmp_path / f"{kind}.h5", tmp_path / f"{kind}.svms")
        sv("score", task, tmp_path / f"{kind}.svms", tmp_path / f"{kind}.h5", tmp_path / f"{kind}.txt")
    sv("train-fusion", "--method", "svm", *sorted(tmp_path.glob("*.svms")), tmp_path / "own")
    sv("train-fusion", "--method", "svm", "--key", key, *sorted(tmp_path.glob("*.txt")), tmp_path / "scored")
    with h5py.File(tmp_path / "own") as own, h5py.File(tmp_path / "scored") as scored:
        assert own["weights"][()] == pytest.approx(scored["weights"][()], abs=1e-3)
        assert own.attrs["offset"] == pytest.approx(scored.attrs["offset"], abs=1e-3)
