import naive
import numpy as np
import pytest

from sv.classifiers.svm import _support
from sv.kernels.blocks import Problem


def problem(points, positives, usable):
    gram = (points @ points.T).astype(np.float32)
    return Problem(gram[:positives, :positives], gram[:positives, positives:], gram[positives:, positives:], usable)


@pytest.mark.parametrize("positives", [1, 5])
def test_the_rough_solution_finds_the_support_vectors_of_a_sum_of_kernels(positives):
    points, usable = np.random.default_rng(0).normal(size=(positives + 300, 200)), np.arange(300) % 10 > 0
    problems = [problem(part, positives, usable) for part in (points[:, :150], 2 * points[:, 150:])]
    kept = points[np.r_[np.ones(positives, bool), usable]]
    cost = 1 / (kept**2).sum(axis=1).mean()
    marked = _support.near_margin(problems, [1, 0.25], cost, cost * 270 / positives, 0.005, 0.005)[usable]
    support = np.isin(np.arange(270) + positives, naive.svm(kept @ kept.T, positives).support_)
    assert marked[support].all() and marked.sum() < support.sum() + 15 < 200


def test_wrong_shapes_are_refused_and_nan_ends_the_search():
    whole = problem(np.eye(6), 1, np.ones(5, bool))
    with pytest.raises(ValueError):
        _support.near_margin([whole, whole._replace(gram=whole.gram[1:])], [1, 1], 1, 1, 0.01, 0)
    assert _support.near_margin([whole], [np.nan], 1, 1, 0.01, 0).shape == (5,)
