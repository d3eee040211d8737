import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from sv.gmm import targets
from sv.gmm.model import Gmm, Shortlist
from sv.gmm.shortlists import Shortlists
from sv.gmm.targets import SIDE_BY_SIDE, Targets, coefficients, log_likelihood_ratios, side_by_side


def case(components, dim, models, count, own_variances=False):
    """A UBM, models near it of which every second has its own weights and variances if asked, and frames."""
    generator = np.random.default_rng(count)
    ubm = naive.random_gmm(generator, components, dim, 0.5)
    gmms = []
    for index in range(models):
        weights, shifts, variances = naive.random_gmm(generator, components, dim, 0.2)
        gmms.append(
            (weights, ubm[1] + shifts, variances) if own_variances and index % 2 else (ubm[0], ubm[1] + shifts, ubm[2])
        )
    return ubm, gmms, generator.normal(size=(count, dim)).astype(np.float32)


def on_shortlist(gmm, frames, listed):
    joint = np.full((len(frames), len(gmm[0])), -np.inf)
    np.put_along_axis(joint, listed, np.take_along_axis(naive.log_joint(gmm, frames), listed, 1), 1)
    return joint


@given(
    st.sampled_from([1, 7, 70]),
    st.sampled_from([1, 5, 16, 31, 41]),
    st.integers(1, SIDE_BY_SIDE),
    st.sampled_from([1, 9, 200]),
    st.sampled_from([0, 1, 5]),
    st.booleans(),
    st.booleans(),
)
def test_each_models_sums_match_the_formula(components, dim, models, count, top, own_variances, viterbi):
    ubm, gmms, frames = case(components, dim, models, count, own_variances)
    ubm = Gmm(*ubm)
    shortlist, centred = ubm.shortlist(frames, top), frames - ubm.centre
    found = Targets(ubm, [coefficients(ubm, Gmm(*gmm)) for gmm in gmms]).evaluate(frames, shortlist, 2, viterbi)
    for lane, gmm in enumerate(gmms):
        joint = on_shortlist(gmm, frames, shortlist.components)
        assert found.log_likelihoods[lane] == pytest.approx(logsumexp(joint, axis=1).sum(), rel=1e-5)
        shares = softmax(joint, axis=1)
        if viterbi:
            shares = np.eye(components)[found.alignments[lane]]
            np.testing.assert_allclose(joint[shares > 0], joint.max(axis=1), atol=1e-4)
        expected = shares.T @ np.c_[centred, np.ones(count), centred**2]
        np.testing.assert_allclose(found.sums[:, lane, : 2 * dim + 1], expected, rtol=1e-4, atol=1e-3)


@given(st.lists(st.integers(0, SIDE_BY_SIDE - 1), max_size=20))
def test_sums_can_be_taken_for_some_of_the_models(lanes):
    ubm, gmms, frames = case(12, 6, SIDE_BY_SIDE, 50)
    ubm = Gmm(*ubm)
    tile, shortlist = Targets(ubm, [coefficients(ubm, Gmm(*gmm)) for gmm in gmms]), ubm.shortlist(frames, 3)
    some, every = (tile.evaluate(frames, shortlist, 1, lanes=each).sums for each in (lanes, None))
    np.testing.assert_array_equal(some, every[:, lanes])
    with pytest.raises(ValueError):
        tile.evaluate(frames, shortlist, 1, lanes=[*lanes, SIDE_BY_SIDE])


@pytest.mark.parametrize("top", [0, 3])
def test_ratios_match_the_formula_for_many_models_and_in_pieces(monkeypatch, top):
    monkeypatch.setattr(targets, "MOST_ENTRIES", 500)
    ubm, gmms, frames = case(12, 6, 37, 300, True)
    listed = np.argsort(-naive.log_joint(ubm, frames))[:, : top or 12]
    means = np.array([logsumexp(on_shortlist(gmm, frames, listed), axis=1).mean() for gmm in [ubm, *gmms]])
    ubm = Gmm(*ubm)
    tiles = side_by_side(ubm, [coefficients(ubm, Gmm(*gmm)) for gmm in gmms])
    np.testing.assert_allclose(log_likelihood_ratios(ubm, tiles, frames, top), means[1:] - means[0], atol=1e-5)


@pytest.mark.parametrize("top", [4, 0])
def test_a_stored_shortlist_is_the_one_first_worked_out(top):
    ubm, _, frames = case(300, 3, 0, 40)
    shortlists = Shortlists(Gmm(*ubm), top)
    np.testing.assert_equal(list(shortlists.of("u", frames)), list(shortlists.of("u", frames)))


@pytest.mark.parametrize("dim", [3, 16, 31])
def test_mean_derivatives_match_the_formula(dim):
    generator = np.random.default_rng(0)
    sums, means, scales = (generator.random(shape, np.float32) for shape in ((5, 64), (5, dim), (5, dim)))
    divisors, out = np.arange(1, 6, dtype=np.float32), np.empty(5 * dim, np.float32)
    targets.mean_derivatives(sums, means, scales, divisors, out)
    expected = (sums[:, :dim] - sums[:, [dim]] * means) * scales / divisors[:, None]
    np.testing.assert_allclose(out, expected.ravel(), atol=1e-6)
    with pytest.raises(ValueError):
        targets.mean_derivatives(sums, means, scales, divisors, out[1:])


def test_the_compiled_loops_refuse_wrong_shapes_and_components():
    ubm, (gmm,), frames = case(8, 3, 1, 10)
    ubm = Gmm(*ubm)
    rows, (listed, joint) = coefficients(ubm, Gmm(*gmm)), ubm.shortlist(frames, 2)
    for shortlist in ((listed + 8, joint), (listed - 8, joint), (listed[1:], joint[1:]), (listed, joint[1:])):
        with pytest.raises(ValueError):
            Targets(ubm, [rows]).evaluate(frames, Shortlist(*shortlist), 1)
    for models in ([rows, rows[1:]], [rows] * (SIDE_BY_SIDE + 1)):
        with pytest.raises(ValueError):
            Targets(ubm, models)
