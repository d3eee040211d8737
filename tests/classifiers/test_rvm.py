import naive
import numpy as np
import pytest
import toy
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from sv.classifiers.rvm import Rvm, sparse_bayes
from sv.kernels.blocks import Problem


def overlapping(seed):
    generator = np.random.default_rng(seed)
    signs = np.where(np.arange(120) < 40, 1.0, -1.0)
    points = generator.normal(size=(120, 2)) + signs[:, None] * [0.9, 0]
    return points, signs, np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)


def problem(gram, count, usable=None):
    gram, usable = np.float32(gram), np.ones(len(gram) - count, bool) if usable is None else usable
    return Problem(gram[:count, :count], gram[:count, count:], gram[count:, count:], usable)


@pytest.mark.parametrize("seed", range(4))
def test_the_solution_is_a_fixed_point_of_mackays_updates(seed):
    points, signs, gram = overlapping(seed)
    bases = np.vstack([gram, np.ones(120)])
    weights, precisions = sparse_bayes(np.float32(bases), signs, np.ones(120), 1000)
    used = weights != 0
    assert 0 < used.sum() < 10
    own, precisions = bases[used], precisions[used]
    mode = minimize(lambda w: np.logaddexp(0, -signs * (w @ own)).sum() + precisions @ w**2 / 2, np.zeros(len(own))).x
    np.testing.assert_allclose(weights[used], mode, atol=1e-3)
    chance = expit(mode @ own)
    covariance = np.linalg.inv((own * chance * (1 - chance)) @ own.T + np.diag(precisions))
    np.testing.assert_allclose(precisions * mode**2, 1 - precisions * covariance.diagonal(), atol=0.07)
    # The data's own posterior is known.
    assert np.abs(chance - expit(1.8 * points[:, 0] - np.log(2))).mean() < 0.1


def test_only_the_bases_that_matter_are_kept():
    generator = np.random.default_rng(0)
    bases = generator.normal(size=(30, 2000)).astype(np.float32)
    signs = np.where(generator.random(2000) < expit(2 * bases[3] - bases[17]), 1.0, -1.0)
    weights, _ = sparse_bayes(bases, signs, np.ones(2000), 1000)
    informed = LogisticRegression(C=1e6, fit_intercept=False).fit(bases[[3, 17]].T, signs).coef_[0]
    np.testing.assert_allclose(weights[[3, 17]], informed, atol=0.03)
    assert np.abs(np.delete(weights, [3, 17])).max() < 0.2
    assert (weights == 0).sum() >= 15


@pytest.mark.parametrize("scale", [1e-20, 1e20])
def test_the_scale_of_the_kernel_does_not_matter(scale):
    gram = overlapping(0)[2]
    plain, scaled = (Rvm().train([problem(gram * each, 40)], [1.0]) for each in (1, scale))
    np.testing.assert_allclose(scaled.responses + scaled.bias, plain.responses + plain.bias, atol=1e-2)


def test_excluded_impostors_have_no_say():
    gram = overlapping(1)[2]
    masked = Rvm().train([problem(gram, 40, np.arange(80) < 60)], [1.0])
    np.testing.assert_allclose(
        masked.coefficients,
        np.pad(Rvm().train([problem(gram[:100, :100], 40)], [1.0]).coefficients, (0, 20)),
        atol=1e-2,
    )


def test_a_kernel_of_zeros_gives_the_prior_odds():
    machine = Rvm(balance=False).train([problem(np.zeros((200, 200)), 20)], [1.0])
    assert not machine.coefficients.any()
    assert machine.bias == pytest.approx(np.log(20 / 180), abs=0.05)


def test_the_stage_scores_as_its_machines_do_on_the_naive_kernel(sv, world, tmp_path):
    kernel, rvms, scores = (tmp_path / name for name in ("kernel.h5", "rvms.h5", "scores.txt"))
    sv("compute-kernel", "fisher", world.task, world.ubm, *world.feats, kernel)
    sv("train-rvm", kernel, rvms)
    sv("score", world.task, rvms, kernel, scores)
    ubm, expected = toy.read_gmm(world.ubm), {}
    between = naive.linear(
        naive.standardised(world, {n: naive.mean_derivatives(ubm, x) for n, x in world.frames.items()})
    )
    for model, own in world.enrolment.items():
        names = [*own, *world.ids["background"]]
        machine = Rvm().train([problem(between(model, names, names), len(own))], [1.0])
        found = between(model, world.ids["test"], names) @ machine.coefficients + machine.bias
        expected |= {(model, name): value for name, value in zip(world.ids["test"], found, strict=True)}
    assert toy.disagreement(toy.read_scores(scores), expected) < 0.02
