import numpy as np
import pytest
import toy
from scipy.stats import multivariate_normal

from sv.kernels.base import Examples, Fitting
from sv.kernels.catalogue import kind_named
from sv.kernels.gaussians import Gaussian, bhattacharyya_distances, symmetric_divergences


def random_gaussians(count, dim):
    generator = np.random.default_rng(dim)
    factors = generator.normal(size=(count, dim, 3 * dim + 2))
    return [Gaussian(generator.normal(0, 0.5, dim), each @ each.T / each.shape[1]) for each in factors]


def bhattacharyya(f, g):
    average, gap = (f.covariance + g.covariance) / 2, f.mean - g.mean
    logs = np.linalg.slogdet([average, f.covariance, g.covariance])[1]
    return gap @ np.linalg.solve(average, gap) / 8 + logs @ [0.5, -0.25, -0.25]


def divergence(f, g):
    spread = np.outer(f.mean - g.mean, f.mean - g.mean)
    return sum(np.trace(np.linalg.solve(p.covariance, q.covariance + spread)) / 2 for p, q in ((f, g), (g, f))) - len(
        spread
    )


def test_both_distances_match_numerical_integration():
    points, axis = random_gaussians(4, 2), np.arange(-12, 12, 0.1)
    grid = np.dstack(np.meshgrid(axis, axis)).reshape(-1, 2)
    logs = np.array([multivariate_normal(each.mean, each.covariance).logpdf(grid) for each in points])
    affinities = np.exp(logs / 2) @ np.exp(logs / 2).T * 0.01
    np.testing.assert_allclose(np.exp(-bhattacharyya_distances(points, points)), affinities, rtol=1e-5)
    divergences = ((np.exp(logs)[:, None] - np.exp(logs)) * (logs[:, None] - logs)).sum(axis=2) * 0.01
    np.testing.assert_allclose(symmetric_divergences(points, points), divergences, atol=1e-4)


@pytest.mark.parametrize("dim", [1, 7, 31])
def test_both_distances_match_their_closed_forms(dim):
    points = random_gaussians(72, dim)
    for ours, theirs in ((bhattacharyya_distances, bhattacharyya), (symmetric_divergences, divergence)):
        expected = [[theirs(f, g) for g in points[69:]] for f in points[:69]]
        np.testing.assert_allclose(ours(points[:69], points[69:]), expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
@pytest.mark.parametrize("kind", ["bhattacharyya", "gaussian-kl"])
def test_gram_matrices(world, kind, covariance):
    mask, pool = 1 if covariance == "full" else np.eye(5), world.ids["background"][::2]
    own = [Gaussian(x.mean(axis=0), np.cov(x.T, bias=True) * mask) for x in map(world.frames.get, pool)]
    table = np.array([[(bhattacharyya if kind == "bhattacharyya" else divergence)(f, g) for g in own] for f in own])
    alpha = 1 if kind == "bhattacharyya" else 1 / np.median(table[np.triu_indices(len(own), 1)])
    fitting = Fitting(Examples(world.frames), pool, pool)
    kernel = kind_named(kind)(covariance=covariance, tau=0).fit(fitting)
    np.testing.assert_allclose(-np.log(kernel.gram(fitting.points)), alpha * table, rtol=2e-3, atol=1e-6)


def test_one_frame_and_a_constant_feature_give_finite_scores(scored, world, tmp_path):
    frames = {name: np.pad(each, ((0, 0), (0, 1)), constant_values=7) for name, each in world.frames.items()}
    frames[world.ids["test"][0]] = frames[world.ids["test"][0]][:1]
    feats = toy.write_features(tmp_path / "feats.h5", frames)
    for kind in ("bhattacharyya", "gaussian-kl"):
        assert np.isfinite(list(scored(kind, "--tau", 0, feats).values())).all()


def test_gaussians_that_are_all_alike_are_refused(sv, world, tmp_path):
    feats = toy.write_features(tmp_path / "feats.h5", {n: (x - x.mean(0)) / x.std(0) for n, x in world.frames.items()})
    words = "compute-kernel", "gaussian-kl", "--covariance", "diagonal", world.task, feats, tmp_path / "kernel.h5"
    assert "not normalised" in sv(*words, status=1).err
