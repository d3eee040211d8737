import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sv import threads
from sv.kernels import gram


def vectors(count, size):
    return np.random.default_rng(count).normal(size=(count, size)).astype(np.float32)


@pytest.mark.parametrize(("count", "size"), [(0, 3), (1, 1), (1100, 20), (9, 40000)])
def test_products_match_float64_on_any_number_of_threads(monkeypatch, count, size):
    a, b, found = vectors(count, size), vectors(7, size), []
    for workers in (1, 3):
        monkeypatch.setattr(threads, "_count", workers)
        found.append((gram.products(a), gram.products(a, b)))
    np.testing.assert_equal(*found)
    np.testing.assert_array_equal(found[0][0], found[0][0].T)
    for products, other in zip(found[0], (a, b), strict=True):
        np.testing.assert_allclose(products, a.astype(float) @ other.T, atol=1e-6 * size)


@given(st.sampled_from([1, 15, 64, 65, 9000]), st.sampled_from([0, 5, 400]))
def test_pairs_match_float64_whether_few_or_many(size, pairs):
    a, b = vectors(30, size), vectors(20, size)
    left, right = np.arange(pairs) % 30, np.arange(pairs) * 7 % 20
    np.testing.assert_allclose(gram.paired(a, b, left, right), (a.astype(float) @ b.T)[left, right], atol=1e-6 * size)
    np.testing.assert_allclose(gram.squared_norms(a), (a.astype(float) ** 2).sum(axis=1), rtol=1e-6)


def test_moments_survive_an_offset_and_a_constant():
    values = vectors(50, 3) * np.float32([1, 1, 0]) + np.float32([0, 1e6, 0.1])
    mean, variance = gram.moments(values)
    np.testing.assert_allclose(mean, values.mean(axis=0, dtype=float), rtol=1e-12)
    np.testing.assert_allclose(variance, values.var(axis=0, dtype=float), rtol=1e-9)
    expected = (values - np.float32(mean)) * np.float32([1, 2, 3])
    gram.standardise(values, np.float32(mean), np.float32([1, 2, 3]))
    np.testing.assert_array_equal(values, expected)


@given(st.integers(0, 70))
def test_a_triangle_round_trips(size):
    matrix = gram.products(vectors(size, 4))
    np.testing.assert_array_equal(gram.pack(matrix), matrix[np.tril_indices(size)])
    np.testing.assert_array_equal(gram.unpack(gram.pack(matrix), size), matrix)


def test_the_compiled_loops_refuse_wrong_shapes_and_rows():
    a, one = vectors(20, 4), np.array([0])
    for attempt in (
        lambda: gram.paired(a, a, one + 20, one),
        lambda: gram.paired(a, a, one, one - 1),
        lambda: gram.paired(a, vectors(20, 5), one, one),
        lambda: gram.unpack(a[0], 3),
        lambda: gram.unpack(a[0, :1], -2),
        lambda: gram.pack(a),
        lambda: gram.moments(a[:0]),
        lambda: gram.standardise(a, a[0, :3], a[0]),
    ):
        with pytest.raises((ValueError, IndexError)):
            attempt()
