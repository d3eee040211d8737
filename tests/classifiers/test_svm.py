import ctypes

import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sv.classifiers import _libsvm
from sv.classifiers.svm import Svm
from sv.kernels.blocks import Problem


def problem_of(gram, positives, usable):
    gram = gram.astype(np.float32)
    parts = gram[:positives, :positives], gram[:positives, positives:], gram[positives:, positives:]
    return Problem(*map(np.ascontiguousarray, parts), usable)


@given(st.integers(0, 10**6), st.integers(1, 4), st.sampled_from([5, 40, 700]), st.sampled_from([3, 60]))
def test_the_working_set_reaches_the_solution_of_the_whole_problem(seed, positives, impostors, dim):
    generator = np.random.default_rng(seed)
    points = generator.normal(size=(positives + impostors, dim))
    points[:positives] += 1
    usable = (generator.random(impostors) < 0.9) | (np.arange(impostors) == 0)
    kept, gram = np.append(np.ones(positives, bool), usable), points @ points.T
    machine = Svm().train([problem_of(gram, positives, usable)], [1.0])
    expected = naive.svm(gram[kept][:, kept], positives).decision_function(gram[:, kept])
    assert not machine.coefficients[~kept].any()
    np.testing.assert_allclose(gram @ machine.coefficients + machine.bias, expected, atol=5e-3)


def test_our_structures_have_libsvms_sizes():
    svm = pytest.importorskip("libsvm.svm")
    assert {name: ctypes.sizeof(getattr(svm, name)) for name in _libsvm.SIZES} == _libsvm.SIZES
