"""Divergences between GMMs, against plain float64, quadrature and one another."""

import naive
import naive_divergences as plain
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sv.gmm.divergences import matched_pair, monte_carlo, nearest, normalised
from sv.gmm.model import Gmm
from sv.gmm.variational import UNANCHORED, Pruning, Variational

seeds, sizes, dims = st.integers(0, 2**32 - 1), st.integers(1, 12), st.integers(1, 20)
PRUNE = Pruning().prune


def between(sources, targets, ubms, iterations=0, tolerance=0.0, prune=PRUNE):
    divergence = Variational(tuple(Gmm(*ubm) for ubm in ubms), prune, iterations, tolerance)
    return divergence.between(*([divergence.anchored(Gmm(*gmm)) for gmm in side] for side in (sources, targets)))


def moved(generator, ubm, step=0.3):
    return ubm[0], ubm[1] + step * generator.normal(size=ubm[1].shape), ubm[2]


def shuffled(generator, gmm):
    order = generator.permutation(len(gmm[0]))
    return tuple(each[order] for each in gmm)


def table(function, sources, targets):
    return np.array([[function(a, b) for b in targets] for a in sources])


@given(seeds, sizes, dims)
def test_matched_pair_is_the_formula_from_any_origin(seed, size, dim):
    generator = np.random.default_rng(seed)
    gmms = [naive.random_gmm(generator, size, dim) for _ in range(3)]
    gmms.append(moved(generator, gmms[0]))
    ours = [Gmm(*each) for each in gmms]
    expected = table(plain.matched_pair, gmms[1:], gmms)
    np.testing.assert_allclose(matched_pair(ours[1:], ours, ours[0]), expected, rtol=1e-4, atol=1e-4)


@given(seeds, sizes, sizes, dims, st.sampled_from([0, 1, 15]))
def test_variational_divergences_are_the_formulas_at_any_sizes(seed, first, second, dim, iterations):
    generator = np.random.default_rng(seed)
    ubms = [naive.random_gmm(generator, size, dim) for size in (first, second)]
    gmms = [moved(generator, ubms[0]), *(naive.random_gmm(generator, size, dim) for size in (first, second, 13))]
    formula = (lambda a, b: plain.bound(a, b, iterations)) if iterations else plain.variational
    found = between(gmms, gmms, ubms, iterations)
    np.testing.assert_allclose(found, table(formula, gmms, gmms), rtol=2e-4, atol=1e-4)


def test_monte_carlo_matches_quadrature():
    generator = np.random.default_rng(0)
    a, b = naive.random_gmm(generator, 3, 1, 2), naive.random_gmm(generator, 5, 1, 2)
    grid = np.linspace(-15, 15, 6001)
    own, other = (np.exp(naive.log_joint(gmm, grid[:, None])).sum(axis=1) for gmm in (a, b))
    found = monte_carlo([Gmm(*a)], [Gmm(*b), Gmm(*a)], 200000)
    assert found[0, 0] == pytest.approx(np.trapezoid(own * np.log(own / other), grid), abs=0.01)
    assert found[0, 1] == 0


@pytest.mark.parametrize("seed", range(6))
def test_the_converged_bound_lies_between_monte_carlo_and_matched_pair(seed):
    generator = np.random.default_rng(seed)
    a = naive.random_gmm(generator, 6, 4)
    b = moved(generator, a, 0.7) if seed % 2 else naive.random_gmm(generator, 6, 4)
    bounds = [between([a], [b], [a], iterations)[0, 0] for iterations in (1, 2, 15, 5000)]
    assert (np.diff(bounds) < 1e-6).all()
    assert monte_carlo([Gmm(*a)], [Gmm(*b)], 20000)[0, 0] < bounds[-1] <= plain.matched_pair(a, b) + 1e-4


@pytest.mark.parametrize("iterations", [0, 200])
@pytest.mark.parametrize(("size", "dim", "within"), [(7, 3, 1e-4), (150, 20, 1e-2)])
def test_variational_divergences_ignore_the_order_of_components(iterations, size, dim, within):
    generator = np.random.default_rng(1)
    ubm = naive.random_gmm(generator, size, dim, 0.7)
    a, b = moved(generator, ubm), moved(generator, ubm)
    sources, targets = [a, shuffled(generator, a)], [b, shuffled(generator, b)]
    found = between(sources, targets, [ubm], iterations, 1e-5)
    np.testing.assert_allclose(found, found[0, 0], rtol=within)
    assert plain.matched_pair(a, targets[1]) > 2 * plain.matched_pair(a, b)


@pytest.mark.parametrize("iterations", [0, 30])
def test_pruning_stays_within_a_hundredth_of_the_dense_divergence(iterations):
    generator = np.random.default_rng(2)
    ubms = [naive.random_gmm(generator, size, 20, 0.7) for size in (160, 100)]
    gmms = [moved(generator, ubm, step) for ubm in ubms for step in (0.05, 0.2, 0.3)]
    gmms.append((*moved(generator, ubms[0])[:2], ubms[0][2] * generator.uniform(0.8, 1.2, (160, 20))))
    divergence = Variational(tuple(Gmm(*ubm) for ubm in ubms), PRUNE, iterations)
    anchored = [divergence.anchored(Gmm(*gmm)) for gmm in gmms]
    assert [each.anchor for each in anchored] == [0, 0, 0, 1, 1, 1, 0]
    assert anchored[1].pairs[0].count < 160**2 / 5
    expected = table((lambda a, b: plain.bound(a, b, iterations)) if iterations else plain.variational, gmms, gmms)
    np.testing.assert_allclose(divergence.between(anchored, anchored), expected, rtol=0.01, atol=1e-4)


def test_less_is_pruned_for_gmms_far_from_their_ubm():
    generator = np.random.default_rng(3)
    ubm = naive.random_gmm(generator, 128, 20, 0.5)
    near, far = ([Gmm(*moved(generator, ubm, step)) for _ in range(5)] for step in (0.01, 0.7))
    divergence = Variational((Gmm(*ubm),), 0.003)
    assert divergence.suited_to(near).prune > divergence.suited_to(far).prune
    assert {divergence.anchored(gmm).anchor for gmm in far} == {UNANCHORED}
    assert {divergence.suited_to(far).anchored(gmm).anchor for gmm in far} == {0}


@pytest.mark.parametrize("iterations", [0, 200])
def test_a_divergence_does_not_depend_on_the_other_targets(iterations):
    generator = np.random.default_rng(4)
    ubm = naive.random_gmm(generator, 8, 3)
    gmms = [moved(generator, ubm, step) for step in np.linspace(0.1, 1, 37)]
    together = between(gmms[:2], gmms, [ubm], iterations, 1e-3)
    for index in (3, 20, 36):
        assert (between(gmms[:2], [gmms[index]], [ubm], iterations, 1e-3)[:, 0] == together[:, index]).all()


@pytest.mark.parametrize("iterations", [0, 50])
def test_empty_components_distant_components_and_an_offset_change_nothing(iterations):
    generator = np.random.default_rng(5)
    a, b = (naive.random_gmm(generator, 4, 3) for _ in range(2))

    def awkward(gmm):
        return np.append(gmm[0], 0), np.vstack([gmm[1], [50, 0, 0]]) + 1e5, np.vstack([gmm[2], [1, 1, 1]])

    found = between([awkward(a)], [awkward(b)], [awkward(a)], iterations)
    assert found == pytest.approx(between([a], [b], [a], iterations), rel=1e-3)


def test_normalised_models_lie_at_one_from_their_ubm():
    generator = np.random.default_rng(6)
    ubms = [Gmm(*naive.random_gmm(generator, size, 4)) for size in (5, 6, 6)]
    ubm = ubms[2].weights, ubms[2].means, ubms[2].variances
    gmm = Gmm(*moved(generator, ubm))
    assert nearest(gmm, ubms) == 2
    assert nearest(gmm, ubms[:1]) is None
    assert plain.matched_pair((ubm[0], normalised(gmm, ubms[2]).means, ubm[2]), ubm) == pytest.approx(1)
    assert (normalised(ubms[2], ubms[2]).means == ubm[1]).all()
