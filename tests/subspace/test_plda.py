import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.stats import multivariate_normal

from sv.corpus.trials import make_trials
from sv.scoring import vectors as scoring
from sv.subspace.plda import Covariances, Plda, improve, train_plda
from sv.subspace.settings import PldaTraining

DIM = 6


def covariances(generator, rank=DIM):
    mixing, voices = generator.normal(0, 0.3, (DIM, DIM)) + np.eye(DIM), generator.normal(0, 1.5, (DIM, rank))
    return mixing @ mixing.T, voices @ voices.T, mixing, voices


def log_likelihood(within, between, sessions):
    count = len(sessions)
    joint = np.kron(np.eye(count), within) + np.kron(np.ones((count, count)), between)
    return multivariate_normal(cov=joint).logpdf(np.ravel(sessions))


def test_each_step_raises_the_exact_likelihood():
    generator = np.random.default_rng(0)
    _, _, mixing, voices = covariances(generator, 2)
    speakers = [
        voices @ generator.normal(size=2) + generator.normal(size=(1 + k % 4, DIM)) @ mixing.T for k in range(30)
    ]
    means, counts = np.array([own.mean(axis=0) for own in speakers]), np.array([len(own) for own in speakers])
    scatter = sum((own - own.mean(axis=0)).T @ (own - own.mean(axis=0)) for own in speakers)
    model, rising = Covariances(np.eye(DIM), np.eye(DIM)), []
    for _ in range(8):
        rising.append(sum(log_likelihood(*model, own) for own in speakers) / counts.sum())
        model, reported = improve(model, means, counts, scatter)
        assert reported == pytest.approx(rising[-1])
    assert (np.diff(rising) > 0).all()


def test_a_planted_subspace_is_recovered_and_segments_of_a_session_are_not_taken_for_sessions():
    generator = np.random.default_rng(1)
    within, between, mixing, voices = covariances(generator, 2)

    def session(voice):
        return 5 + voice + mixing @ generator.normal(size=DIM) + generator.normal(0, 0.5, (4, DIM))

    speakers = [[session(voice) for _ in range(3)] for voice in generator.normal(size=(1500, 2)) @ voices.T]
    plda = train_plda(speakers, PldaTraining(smoothing=0, unit_length=False, iterations=30))
    back = np.linalg.inv(plda.axes)
    assert np.degrees(subspace_angles(back[:, :2], voices)).max() < 3
    assert plda.between[2] < 0.05 * plda.between[1]
    for found, truth in ((back @ back.T, within + 0.25 * np.eye(DIM)), (back * plda.between @ back.T, between)):
        assert np.linalg.norm(found - truth) < 0.09 * np.linalg.norm(truth)
    assert train_plda(speakers[:50], PldaTraining(rank=2)).axes.shape == (2, DIM)


@given(st.integers(0, 100), st.integers(1, 4))
def test_the_score_is_the_ratio_of_joint_to_separate_likelihoods(seed, sessions):
    generator = np.random.default_rng(seed)
    within, between, *_ = covariances(generator)
    mean, (test, *enrolment) = generator.normal(size=DIM), generator.normal(size=(1 + sessions, DIM))
    plda = Plda(mean, False, *Covariances(within, between).diagonalised())
    (score,) = scoring.score_plda(plda, {"m": enrolment + mean}, {"t": test + mean}, make_trials([("m", "t")]))
    together, first, second = (log_likelihood(within, between, own) for own in ([*enrolment, test], enrolment, [test]))
    assert score == pytest.approx(together - first - second, abs=1e-6)


@pytest.mark.parametrize("models_met", [1, 60])
def test_cosines_on_sparse_and_dense_lists(models_met):
    generator = np.random.default_rng(2)
    models = {f"m{k}": generator.normal(size=(1, DIM)) for k in range(60)}
    tests = {f"t{k}": generator.normal(size=DIM) for k in range(300)}
    trials = make_trials((f"m{(k + j) % 60}", f"t{k}") for k in range(300) for j in range(models_met))
    pairs = [(models[model][0], tests[name]) for model, name in trials.pairs()]
    expected = [a @ b / np.sqrt((a @ a) * (b @ b)) for a, b in pairs]
    np.testing.assert_allclose(scoring.score_cosine(models, tests, trials), expected, atol=1e-12)


@pytest.mark.parametrize("smoothing", [0, 0.4])
def test_fewer_vectors_than_dimensions_still_give_finite_scores(smoothing):
    vectors = np.random.default_rng(3).normal(size=(4, 2, 1, 40))
    plda = train_plda(list(vectors[:3]), PldaTraining(smoothing=smoothing))
    assert np.isfinite(scoring.score_plda(plda, {"m": vectors[3]}, {"t": np.zeros(40)}, make_trials([("m", "t")])))
