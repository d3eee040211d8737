import naive
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from sv.classifiers.mkl import onto_simplex
from sv.scoring.roc import roc_of


@pytest.fixture(scope="module")
def three(sv, world, tmp_path_factory):
    """A target-dependent kernel and two shared ones, as archives and as plain functions."""
    folder, ubm = tmp_path_factory.mktemp("kernels"), toy.read_gmm(world.ubm)
    paths = [folder / f"{name}.h5" for name in ("derivative", "parametric", "noise")]
    generator = np.random.default_rng(1)
    noise = {name: 30 * generator.normal(size=25) for name in world.frames}
    vectors = toy.write_archive(folder / "vectors.h5", "vectors", noise, vectors=list(noise.values()))
    sv("compute-kernel", "derivative", "--top", 0, world.task, world.models, *world.feats, paths[0])
    sv("compute-kernel", "parametric", world.task, world.gmms, paths[1])
    sv("compute-kernel", "vectors", "--metric", "identity", "--no-centre", world.task, vectors, paths[2])

    def derivatives(gmm):
        return {name: naive.mean_derivatives(gmm, frames) for name, frames in world.frames.items()}

    under = {}
    for model, own in world.enrolment.items():
        gmm = naive.adapt_means(ubm, np.concatenate([world.frames[name] for name in own]), 10)
        under[model] = naive.linear(naive.standardised(world, derivatives(gmm), derivatives(ubm)))
    means = {name: naive.adapt_means(ubm, frames, 1)[1].ravel() for name, frames in world.frames.items()}
    plain = [lambda model, *both: under[model](model, *both), naive.linear(naive.standardised(world, means))]
    return paths, [*plain, naive.linear(noise)]


def weighted(world, kernels, weights):
    def kernel(model, names, others):
        own = [*world.enrolment[model], *world.ids["background"]]
        parts = [each(model, names, others) / np.diag(each(model, own, own)).mean() for each in kernels]
        return np.tensordot(weights, parts, 1)

    return kernel


def objective(world, kernels, weights, models):
    total = 0
    for model in models:
        names = [*world.enrolment[model], *world.ids["background"]]
        gram = weighted(world, kernels, weights)(model, names, names)
        machine = naive.svm(gram, len(world.enrolment[model]))
        signed, support = machine.dual_coef_[0], machine.support_
        total += np.abs(signed).sum() - signed @ gram[support][:, support] @ signed / 2
    return total


def learnt(sv, folder, *words):
    sv("train-mkl", *words, folder / "weights.h5")
    return toy.read_rows(folder / "weights.h5", "weights")


def scores_with(sv, world, folder, kernels, *words):
    sv("train-svm", *words, *kernels, folder / "svms.h5")
    sv("score", world.task, folder / "svms.h5", *reversed(kernels), folder / "scores.txt")
    return toy.read_scores(folder / "scores.txt")


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=6))
def test_projection_is_the_nearest_point_of_the_simplex(values):
    values = np.array(values)
    point = onto_simplex(values)
    assert point.min() >= 0 and point.sum() == pytest.approx(1)
    assert ((np.eye(len(values)) - point) @ (values - point) < 1e-9).all()


@pytest.mark.parametrize("weights", [None, (0.7, 0.2, 0.1)])
def test_svms_on_a_weighted_sum(sv, world, three, tmp_path, weights):
    words = ["--weights", ",".join(map(str, weights))] if weights else []
    expected = naive.svm_scores(world, weighted(world, three[1], weights or [1 / 3] * 3))
    assert toy.disagreement(scores_with(sv, world, tmp_path, three[0], *words), expected) < 0.01


@pytest.mark.parametrize("zeta", [0, 0.3])
def test_the_optimum_matches_a_grid_search(sv, world, three, tmp_path, zeta):
    def value(weights):
        return objective(world, three[1], weights, world.enrolment) / unit + zeta * np.square(weights).sum()

    unit = objective(world, three[1], [1 / 3] * 3, world.enrolment)
    best = min(([a / 8, b / 8, (8 - a - b) / 8] for a in range(9) for b in range(9 - a)), key=value)
    found = learnt(sv, tmp_path, "--zeta", zeta, *three[0])["*"]
    assert value(found) <= value(best) + 1e-3
    np.testing.assert_allclose(found, best, atol=0.15)
    expected = naive.svm_scores(world, weighted(world, three[1], found))
    assert toy.disagreement(scores_with(sv, world, tmp_path, three[0], tmp_path / "weights.h5"), expected) < 0.01


def test_large_zeta_gives_equal_weights_and_negative_zeta_one_kernel(sv, three, tmp_path):
    np.testing.assert_allclose(learnt(sv, tmp_path, "--zeta", 1e4, *three[0])["*"], 1 / 3, atol=1e-3)
    assert learnt(sv, tmp_path, "--zeta=-5", *three[0])["*"].max() == pytest.approx(1)


def test_untied_weights_are_each_models_own_optimum(sv, world, three, tmp_path):
    rows = learnt(sv, tmp_path, "--no-tie", "--zeta", 0, *three[0][1:])
    assert rows.keys() == world.enrolment.keys()
    for model, found in rows.items():
        least = min(objective(world, three[1][1:], [share, 1 - share], [model]) for share in np.linspace(0, 1, 11))
        assert objective(world, three[1][1:], found, [model]) <= least * 1.002


def test_the_least_eer_search(sv, world, three, tmp_path):
    def eer(weights):
        scores = naive.svm_scores(world, weighted(world, three[1][1:], weights))
        return roc_of(np.array([scores[trial] for trial in world.trials]), np.array([*world.trials.values()])).eer()

    words = ["--criterion", "min-eer", "--grid", 4, *three[0][1:]]
    assert "--oracle-key" in sv("train-mkl", *words, tmp_path / "weights.h5", status=2).err
    found = learnt(sv, tmp_path, "--oracle-key", world.key, *words)["*"]
    assert eer(found) == pytest.approx(min(eer([share, 1 - share]) for share in np.linspace(0, 1, 5)))


def test_cross_validation_never_sees_a_trials_own_speakers(sv, world, three, tmp_path):
    def run(trials):
        key = toy.write_list(tmp_path / "key", [(*pair, "target" if same else "nontarget") for pair, same in trials])
        words = ["--zeta", "0,0.1,100", "--folds", 6, "--cross-validate", key, "--task", world.task]
        sv("train-mkl", *words, *three[0], tmp_path / "scores.txt")
        return toy.read_scores(tmp_path / "scores.txt")

    whole = run(world.trials.items())
    candidates = []
    for zeta in (0, 0.1, 100):
        learnt(sv, tmp_path, "--zeta", zeta, *three[0])
        candidates.append(scores_with(sv, world, tmp_path, three[0], tmp_path / "weights.h5"))
    for trial in list(world.trials)[::7]:
        speakers = {trial[0], world.speakers[trial[1]]}
        others = [each for each in world.trials if speakers.isdisjoint({each[0], world.speakers[each[1]]})]
        labels = np.array([world.trials[each] for each in others])
        best = min(candidates, key=lambda scores: roc_of(np.array([scores[each] for each in others]), labels).eer())
        assert whole[trial] == pytest.approx(best[trial], abs=5e-3)


def test_kernels_that_train_on_different_examples_are_refused(sv, world, three, tmp_path):
    sv("compute-kernel", "parametric", "--max-impostors", 20, world.task, world.gmms, tmp_path / "few.h5")
    assert "different utterances" in sv("train-mkl", three[0][0], tmp_path / "few.h5", tmp_path / "w.h5", status=1).err
