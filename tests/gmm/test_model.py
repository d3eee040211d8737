import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from sv.gmm.model import Gmm, _posteriors

SHAPES = st.tuples(st.sampled_from([1, 2, 15, 63, 64, 65, 200]), st.sampled_from([1, 3, 8, 16, 31, 32, 41]))


def case(shape, count, offset=0.0):
    generator = np.random.default_rng(count)
    weights, means, variances = naive.random_gmm(generator, *shape, spread=0.5)
    return (weights, means + offset, variances), generator.normal(offset, 1, (count, shape[1])).astype(np.float32)


@given(SHAPES, st.integers(1, 150), st.sampled_from([0, 1e5]))
def test_likelihoods_and_posteriors_match_the_formula(shape, count, offset):
    gmm, frames = case(shape, count, offset)
    expected = logsumexp(naive.log_joint(gmm, frames), axis=1)
    np.testing.assert_allclose(Gmm(*gmm).log_likelihoods(frames), expected, atol=1e-4)
    np.testing.assert_allclose(Gmm(*gmm).posteriors(frames), naive.posteriors(gmm, frames), atol=1e-4)


@given(SHAPES, st.sampled_from([1, 47, 48, 49, 500]), st.sampled_from([0, 1e4]))
def test_statistics_match_the_formula(shape, count, offset):
    gmm, frames = case(shape, count, offset)
    stats, shares, gaps = Gmm(*gmm).statistics(frames, True), naive.posteriors(gmm, frames), frames[:, None] - gmm[1]
    for found, powers in (
        (stats.occupancy[:, None], 1),
        (stats.deviations(gmm[1]), gaps),
        (stats.scatter(gmm[1]), gaps**2),
    ):
        expected = (shares[:, :, None] * powers).sum(axis=0)
        assert np.linalg.norm(found - expected) < 3e-3 * np.linalg.norm(expected)
    assert stats.log_likelihood / count == pytest.approx(naive.log_likelihood(gmm, frames) / count, abs=3e-3)


def test_long_utterances_are_summed_without_drift():
    frames = np.random.default_rng(0).normal(1, 1, (1_000_000, 2)).astype(np.float32)
    stats = Gmm(np.ones(1), np.zeros((1, 2)), np.ones((1, 2))).statistics(frames, True)
    np.testing.assert_allclose(stats.first[0], frames.sum(axis=0, dtype=float), rtol=1e-6)
    np.testing.assert_allclose(stats.second[0], (frames**2).sum(axis=0, dtype=float), rtol=1e-6)


@given(SHAPES, st.integers(1, 100), st.sampled_from([1, 5, 10, 16, 17, 64, 65, 300]))
def test_a_shortlist_holds_the_best_components(shape, count, top):
    gmm, frames = case(shape, count)
    shortlist, joint = Gmm(*gmm).shortlist(frames, top), naive.log_joint(gmm, frames)
    best = -np.sort(-joint)[:, :top] if top < shape[0] else joint
    np.testing.assert_allclose(shortlist.log_joint, best, atol=1e-4)
    np.testing.assert_allclose(np.take_along_axis(joint, shortlist.components, 1), best, atol=1e-4)
    assert shortlist.log_likelihood() == pytest.approx(logsumexp(best, axis=1).sum(), rel=1e-5)


def test_tied_components_are_listed_once_each():
    gmm = Gmm(np.full(100, 0.01), np.zeros((100, 2)), np.ones((100, 2)))
    assert gmm.shortlist(np.ones((3, 2)), 10).components.tolist() == [list(range(10))] * 3


def test_far_frames_and_empty_components_give_finite_statistics():
    (weights, means, variances), frames = case((20, 4), 50)
    weights[:5] = 0
    frames[:2] = [[1e9], [-1e14]]
    stats = Gmm(weights / weights.sum(), means, variances).statistics(frames, True)
    assert np.isfinite([stats.first, stats.second]).all() and np.isfinite(stats.log_likelihood)
    assert stats.occupancy.sum() == pytest.approx(50)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30])
@pytest.mark.parametrize("components", [3, 64, 130])
def test_no_frame_leads_the_loops_outside_the_model(components, value):
    gmm, frames = case((components, 4), 60)
    frames[::2, 1] = value
    for top in (2, 40, 100):
        listed = Gmm(*gmm).shortlist(frames, top).components
        assert listed.min() >= 0 and listed.max() < components
    np.testing.assert_array_equal(Gmm(*gmm).log_likelihoods(frames)[1::2], Gmm(*gmm).log_likelihoods(frames[1::2]))


def test_the_compiled_loops_refuse_wrong_shapes():
    (weights, means, variances), frames = case((4, 3), 5)
    gmm = Gmm(weights, means, variances)
    for attempt in (
        lambda: gmm.statistics(frames[:, :2]),
        lambda: gmm.shortlist(frames[:, :2], 2),
        lambda: gmm.expand(frames[:, :2], True),
        lambda: gmm.sums(frames, 3),
        lambda: gmm.shortlist(frames, -1),
        lambda: _posteriors.Evaluator(weights[:3], means, variances, gmm.centre),
        lambda: _posteriors.Evaluator(weights, means, variances[:3], gmm.centre),
        lambda: _posteriors.Evaluator(weights, means, variances, gmm.centre[:2]),
    ):
        with pytest.raises(ValueError):
            attempt()
