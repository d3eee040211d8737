import logging
import re

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag, subspace_angles

from sv.corpus.trials import make_trials
from sv.gmm.model import Gmm
from sv.scoring.jfa import score_jfa
from sv.subspace import em, jfa
from sv.subspace.factors import Loadings, Posterior, Sessions, invert
from sv.subspace.ivector import train_extractor
from sv.subspace.settings import IvectorTraining, JfaTraining

COMPONENTS, DIM = 6, 4
SIZE = COMPONENTS * DIM


@pytest.fixture(scope="module")
def ubm():
    """Its components lie so far apart that a frame's alignment is certain."""
    return Gmm(*naive.random_gmm(np.random.default_rng(0), COMPONENTS, DIM, spread=30))


def draw(ubm, shift, generator, count=150):
    return ubm.with_means(ubm.means + ubm.deviations * shift.reshape(COMPONENTS, DIM)).sample(count, generator)


def planted(ubm, u, v, d, speakers=150, sessions=3, seed=1):
    generator, features, ids = np.random.default_rng(seed), {}, []
    for speaker in range(speakers):
        voice = v @ generator.normal(size=v.shape[1]) + d * generator.normal(size=SIZE)
        ids.append([[f"{speaker}-{k}"] for k in range(1 + speaker % sessions)])
        for (name,) in ids[-1]:
            features[name] = draw(ubm, voice + u @ generator.normal(size=u.shape[1]), generator)
    return features, ids


def naive_statistics(ubm, frames):
    shares = naive.posteriors((ubm.weights, ubm.means, ubm.variances), frames)
    occupancy = shares.sum(axis=0)
    return occupancy, ((shares.T @ frames - occupancy[:, None] * ubm.means) / ubm.deviations).ravel()


def dense(u, shared, statistics):
    """Return the posterior mean and covariance of [x_1, ..., x_n, shared factors], and the log-likelihood."""
    design = np.hstack([block_diag(*[u] * len(statistics)), np.vstack([shared] * len(statistics))])
    occupancy, first = (np.concatenate(each).astype(float) for each in zip(*statistics, strict=True))
    covariance = np.linalg.inv(np.eye(design.shape[1]) + design.T @ (np.repeat(occupancy, DIM)[:, None] * design))
    mean = covariance @ design.T @ first
    return mean, covariance, (first @ design @ mean + np.linalg.slogdet(covariance)[1]) / 2


def random_loadings(generator, session_rank, speaker_rank):
    matrix = generator.normal(0, 0.2, (COMPONENTS, DIM, session_rank + speaker_rank)).astype(np.float32)
    flat = matrix.reshape(SIZE, -1).astype(float)
    return Loadings(matrix, session_rank), flat[:, :session_rank], flat[:, session_rank:]


def logged(caplog, pattern):
    return np.array([float(value) for value in re.findall(pattern + r" (-?[\d.]+) per frame", caplog.text)])


@given(st.integers(0, 70), st.integers(0, 100))
def test_inverses_and_determinants_agree_with_lapack(size, seed):
    roots = np.random.default_rng(seed).normal(0, 10, (3, size, size))
    matrices = roots @ roots.mT + np.eye(size)
    inverses, volumes = invert(matrices)
    np.testing.assert_allclose(inverses, np.linalg.inv(matrices), atol=1e-8)
    np.testing.assert_allclose(volumes, np.linalg.slogdet(matrices)[1], rtol=1e-8)


@given(st.integers(0, 3), st.integers(0, 3), st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(0, 99))
def test_posterior_is_that_of_all_the_factors_stacked(session_rank, speaker_rank, counts, seed):
    generator = np.random.default_rng(seed)
    loadings, u, v = random_loadings(generator, session_rank, speaker_rank or session_rank == 0)
    occupancy = generator.uniform(0, 30, (sum(counts), COMPONENTS)).astype(np.float32)
    sessions = Sessions(occupancy, generator.normal(0, 5, (sum(counts), SIZE)).astype("f"), np.cumsum([0, *counts]))
    posterior, projections = Posterior(loadings, sessions), loadings.project(sessions.first)
    means = posterior.means(projections)
    for speaker, (start, count) in enumerate(zip(sessions.offsets, counts, strict=False)):
        rows = range(start, start + count)
        mean, covariance, likelihood = dense(u, v, [(occupancy[k], sessions.first[k]) for k in rows])
        assert posterior.log_likelihoods(projections, means)[speaker] == pytest.approx(likelihood, abs=1e-4)
        for place, row in enumerate(rows):
            own = np.r_[place * session_rank : (place + 1) * session_rank, count * session_rank : len(mean)]
            np.testing.assert_allclose(means[row], mean[own], atol=1e-4)
            second = (covariance + np.outer(mean, mean))[np.ix_(own, own)]
            np.testing.assert_allclose(posterior.moments(means)[row], second, atol=1e-4)


def test_total_variability_rises_in_likelihood_and_recovers_a_planted_subspace(ubm, caplog):
    caplog.set_level(logging.INFO, "sv")
    truth = np.random.default_rng(2).normal(0, 0.3, (SIZE, 3))
    features, _ = planted(ubm, truth[:, :0], truth, 0, speakers=600, sessions=1)
    extractor = train_extractor(ubm, features, list(features), IvectorTraining(rank=3, iterations=5))
    assert len(rising := logged(caplog, "log-likelihood")) == 5
    assert (np.diff(rising) >= 0).all() and rising[-1] > rising[0] + 0.1
    found = extractor.loadings.flat
    assert np.degrees(subspace_angles(found, truth)).max() < 4
    assert np.linalg.norm(found @ found.T - truth @ truth.T) < 0.15 * np.linalg.norm(truth @ truth.T)
    for name, vector in extractor.extract(features, list(features)[:3]):
        np.testing.assert_allclose(vector, dense(truth[:, :0], found, [naive_statistics(ubm, features[name])])[0], 1e-3)


def test_jfa_rises_in_likelihood_and_tells_planted_speakers_from_sessions(ubm):
    u, v = np.random.default_rng(3).normal(0, 0.3, (2, SIZE, 2))
    features, speakers = planted(ubm, u, v, 0)
    corpus, loadings = em.gather(ubm, features, speakers, 4), random_loadings(np.random.default_rng(4), 2, 2)[0]
    rising, statistics = [], [[naive_statistics(ubm, features[name]) for (name,) in own] for own in speakers]
    for _ in range(8):
        exact = sum(dense(loadings.flat[:, :2], loadings.flat[:, 2:], own)[2] for own in statistics)
        loadings, likelihood = em.improve(loadings, corpus)
        assert likelihood == pytest.approx(exact, rel=1e-4)
        rising.append(exact)
    assert (np.diff(rising) > 0).all()
    assert np.degrees(subspace_angles(loadings.flat[:, :2], u)).max() < 6
    assert np.degrees(subspace_angles(loadings.flat[:, 2:], v)).max() < 10


def test_d_rises_in_likelihood_and_finds_the_means_in_which_speakers_differ(ubm, caplog):
    caplog.set_level(logging.INFO, "sv")
    u, truth = np.random.default_rng(5).normal(0, 0.3, (SIZE, 1)), np.tile([0.5, 0.1], SIZE // 2)
    features, speakers = planted(ubm, u, u[:, :0], truth, speakers=300)
    settings = JfaTraining(speaker_rank=0, session_rank=1, residual_iterations=10)
    model = jfa.train_jfa(ubm, features, speakers, settings)
    assert len(rising := logged(caplog, "D adds")) == 10
    assert (np.diff(rising) >= 0).all() and rising[-1] > rising[0]
    np.testing.assert_allclose(model.residual.ravel(), truth, atol=0.13)

    def exact(d):
        rows = ([naive_statistics(ubm, features[name]) for (name,) in own] for own in speakers[:60])
        return sum(dense(model.loadings.flat, np.diag(d), own)[2] for own in rows)

    assert exact(model.residual.ravel()) > exact(np.full(SIZE, settings.tau**-0.5)) > exact(0 * truth)


def test_a_component_without_frames_and_a_rank_above_the_data_do_no_harm(ubm):
    frames = {str(k): ubm.means[:2].repeat(9, axis=0) + np.random.default_rng(k).normal(size=(18, DIM)) for k in (1, 2)}
    extractor = train_extractor(ubm, frames, list(frames), IvectorTraining(rank=30))
    assert not extractor.loadings.matrix[2:].any()
    assert np.isfinite(next(extractor.extract({"a": ubm.sample(50, np.random.default_rng(0))}, ["a"]))[1]).all()


@pytest.fixture
def claims(ubm):
    generator = np.random.default_rng(6)
    loadings, u, v = random_loadings(generator, 2, 3)
    frames = [draw(ubm, generator.normal(0, 0.3, SIZE), generator, 40) for _ in range(5)]
    enrolment, tests = {"one": frames[:1], "two": frames[1:3]}, {"a": frames[3], "b": frames[4]}
    return loadings, u, v, enrolment, tests, make_trials((model, name) for model in enrolment for name in tests)


def test_without_d_the_integrated_score_is_the_ratio_of_joint_to_separate_likelihoods(ubm, claims):
    loadings, u, v, enrolment, tests, trials = claims
    scores = score_jfa(jfa.Jfa(ubm, loadings, np.zeros((COMPONENTS, DIM), "f")), enrolment, tests, trials, True)

    def likelihood(*sessions):
        return dense(u, v, [naive_statistics(ubm, frames) for frames in sessions])[2]

    for score, (model, name) in zip(scores, trials.pairs(), strict=True):
        ratio = likelihood(*enrolment[model], tests[name]) - likelihood(*enrolment[model]) - likelihood(tests[name])
        assert score * 40 == pytest.approx(ratio, abs=1e-3)


def test_the_score_integrates_the_session_out_at_the_posterior_mean_of_the_speaker(ubm, claims):
    loadings, u, v, enrolment, tests, trials = claims
    d = np.random.default_rng(7).uniform(0.1, 0.3, (COMPONENTS, DIM)).astype("f")
    scores, shared = (
        score_jfa(jfa.Jfa(ubm, loadings, d), enrolment, tests, trials, False),
        np.hstack([v, np.diag(d.ravel())]),
    )

    def likelihood(frames, shift):
        moved = ubm.with_means(ubm.means + ubm.deviations * shift.reshape(d.shape))
        plain = naive.log_likelihood((moved.weights, moved.means, moved.variances), frames)
        return plain + dense(u, v[:, :0], [naive_statistics(moved, frames)])[2]

    for score, (model, name) in zip(scores, trials.pairs(), strict=True):
        mean = dense(u, shared, [naive_statistics(ubm, frames) for frames in enrolment[model]])[0]
        shift = shared @ mean[-shared.shape[1] :]
        assert score * 40 == pytest.approx(
            likelihood(tests[name], shift) - likelihood(tests[name], 0 * shift), abs=2e-3
        )
