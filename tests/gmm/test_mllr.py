import naive
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from sv.errors import DataError
from sv.gmm.mllr import Regression, Transform, block_mask
from sv.gmm.model import Gmm
from sv.gmm.regression import grow_tree

DIM = 3
UBM = Gmm(*naive.random_gmm(np.random.default_rng(0), 16, DIM, spread=4))
UBM = Gmm(UBM.weights, UBM.means + 20, np.random.default_rng(1).uniform(0.1, 1, UBM.means.shape))
FORMS = ["means", "diagonal", "full", "constrained"]


def regression(form, classes=2, blocks=(), least=0, tau=0.01, ubm=UBM):
    mask = block_mask(ubm.dim, blocks)
    variances = mask if form == "full" else np.eye(ubm.dim, dtype=bool) & (form == "diagonal")
    means = np.hstack([np.ones((ubm.dim, 1), bool), mask])
    return Regression(ubm, grow_tree(ubm, classes), means, variances, form == "constrained", least, tau)


def moved(own, change):
    """Return the identity, with `change` added to its free entries."""
    means, variances = (each.copy() for each in own.identity)
    change = change.reshape(len(means), -1)
    means[:, own.free_means] += change[:, : own.free_means.sum()]
    variances[:, own.free_variances] += change[:, own.free_means.sum() :]
    return Transform(means, means[:, :, 1:] if own.constrained else variances)


def free(own, transform):
    return np.hstack([transform.means[:, own.free_means], transform.variances[:, own.free_variances]]).ravel()


def planted(own, size=0.1):
    return moved(own, np.random.default_rng(2).uniform(-size, size, len(free(own, own.identity))))


def gaussians(own, transform):
    for components, mean, spread in zip(own.tree.members, *transform, strict=True):
        for m in components:
            centre = UBM.centre + mean @ [1, *(UBM.means[m] - UBM.centre)]
            yield UBM.weights[m], multivariate_normal(centre, spread * UBM.variances[m] @ spread.T)


def sample(own, transform, count):
    generator = np.random.default_rng(3)
    return np.float32(np.vstack([each.rvs(round(count * c), generator) for c, each in gaussians(own, transform)]))


def log_likelihood(own, transform, frames):
    return logsumexp([np.log(c) + each.logpdf(frames) for c, each in gaussians(own, transform)], axis=0).sum()


@pytest.mark.parametrize("blocks", [(), (2, 1)])
@pytest.mark.parametrize("form", FORMS)
def test_a_planted_transform_is_recovered(form, blocks):
    own = regression(form, blocks=blocks)
    truth = planted(own)
    found = own.estimate(sample(own, truth, 60000), 6)
    assert np.abs(found.means - truth.means).max() < 0.03
    assert np.abs(found.variances - truth.variances).max() < 0.03
    assert not found.means[:, ~own.free_means].any()


@pytest.mark.parametrize("form", FORMS)
def test_iterations_climb_to_a_maximum_of_the_likelihood(form):
    own = regression(form)
    frames = sample(own, planted(own, 0.2), 1500)
    found = [own.identity, *(own.estimate(frames, count) for count in (1, 2, 3, 25))]
    values = [log_likelihood(own, each, frames) for each in found]
    assert (np.diff(values) > 0).all()
    best = free(own, found[-1]) - free(own, own.identity)
    for step in np.random.default_rng(4).normal(0, 0.002, (4, len(best))):
        assert all(log_likelihood(own, moved(own, best + sign * step), frames) < values[-1] for sign in (1, -1))


@pytest.mark.parametrize("form", FORMS)
def test_derivatives_match_finite_differences(form):
    own = regression(form)
    frames = sample(own, planted(own), 300)
    found = free(own, own.derivatives(frames))
    expected = approx_fprime(0 * found, lambda change: log_likelihood(own, moved(own, change), frames), 1e-7)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())


@pytest.mark.parametrize("form", FORMS)
def test_short_data_backs_off_to_the_global_transform(form):
    own = regression(form, classes=4, least=1000)
    frames = sample(own, planted(own), 600)
    for found, expected in zip(own.estimate(frames), regression(form, classes=1).estimate(frames), strict=True):
        np.testing.assert_allclose(found, np.repeat(expected, 4, axis=0), atol=1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_a_heavy_prior_gives_the_identity(form):
    own = regression(form, tau=1e8)
    found = own.estimate(sample(own, planted(own), 300))
    np.testing.assert_allclose(free(own, found), free(own, own.identity), atol=2e-3)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("components", "dim"), [(1, 1), (2, 16), (3, 33)])
def test_one_frame_and_few_components_give_a_finite_transform(form, components, dim):
    ubm = Gmm(*naive.random_gmm(np.random.default_rng(0), components, dim))
    found = regression(form, classes=components, ubm=ubm).estimate(np.ones((1, dim), np.float32), 2)
    assert all(np.isfinite(each).all() for each in found)


def test_the_tree_groups_near_components_and_backs_off_a_level_at_a_time():
    means = np.array([0, 1, 10, 11, 100, 101, 110, 111.0])[:, None]
    tree = grow_tree(Gmm(np.full(8, 1 / 8), means, np.ones((8, 1))), 4)
    assert [each.tolist() for each in tree.members] == [[0, 1], [2, 3], [4, 5], [6, 7]]
    pools = tree.pools(np.array([50, 50, 5, 5, 10, 10, 10, 10.0]), 60)
    assert pools == [([0, 1, 2, 3], [2, 3]), ([0, 1], [1]), ([0], [0])]


def test_equal_components_still_give_every_class():
    assert len(grow_tree(Gmm(np.full(4, 0.25), np.ones((4, 2)), np.ones((4, 2))), 4).members) == 4


def test_block_sizes():
    assert (block_mask(3, (1,)) == np.eye(3)).all()
    assert block_mask(6, (1, 2)).sum(axis=1).tolist() == [1, 2, 2, 2, 2, 1]
    with pytest.raises(DataError, match="--blocks"):
        block_mask(3, (2, 2))
