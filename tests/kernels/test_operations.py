"""Operations on blocks, against the same thing done to explicit vectors."""

import naive
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sv.errors import DataError
from sv.kernels.blocks import Block, Layout, Panel
from sv.kernels.operations import Centre, Clip, Spherical, Static, operate

seeds = st.integers(0, 2**32 - 1)
IMPOSTORS, POSITIVES, TESTS = np.split(np.arange(19), [12, 15])
LAYOUT = Layout(["a", "b"], list("xyz"), np.array([0, 1, 3]), list(map(str, IMPOSTORS)), [np.zeros(0, int)] * 2)
STATIC = {
    ("polynomial", "--degree=3", "--offset=0"): lambda a, b: (a @ b.T) ** 3,
    ("polynomial", "--offset=0.5"): lambda a, b: (a @ b.T + 0.5) ** 2,
    ("gaussian", "--sigma=1.5"): lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / 4.5),
    ("laplacian", "--sigma=1.5"): lambda a, b: np.exp(-cdist(a, b) / 4.5),
    ("sigmoid", "--kappa=0.3", "--offset=-0.2"): lambda a, b: np.tanh(0.3 * a @ b.T - 0.2),
}


def cut(gram):
    """Return the block, and the panel of tests, that a Gram matrix of all the examples gives."""

    def panel(examples, row, model):
        own = np.float32(gram[examples])
        values = own[:, POSITIVES][LAYOUT.pairs(row, model)]
        return Panel(list(examples), own[:, IMPOSTORS].copy(), own[:, examples].diagonal(), row, model, values)

    block = Block(LAYOUT, np.float32(gram[:12, :12]), panel(POSITIVES, np.arange(3), LAYOUT.owners()))
    return block, panel(TESTS, np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 0, 1]))


def check(operations, before, after, within=1e-4):
    block, tests = cut(before)
    block, apply = operate(operations, block)
    expected, expected_tests = cut(after)
    np.testing.assert_allclose(block.gram, expected.gram, atol=within)
    for found, wanted in ((block.enrol, expected.enrol), (apply(tests), expected_tests)):
        for part in ("rows", "diagonal", "values"):
            np.testing.assert_allclose(getattr(found, part), getattr(wanted, part), atol=within)


def vectors_of(seed, dim=5):
    return np.random.default_rng(seed).normal(0.3, 0.5, (19, dim))


@given(seeds, st.sampled_from([0, 0.5, 3]))
def test_spherical_normalisation(seed, offset):
    vectors = vectors_of(seed)
    lifted = np.column_stack([vectors, np.full(19, offset)])
    lifted /= np.linalg.norm(lifted, axis=1, keepdims=True)
    check([Spherical(offset)], vectors @ vectors.T, lifted @ lifted.T)


def test_a_zero_vector_stays_at_the_origin_of_the_sphere():
    vectors = np.eye(19)
    vectors[[2, 13, 17]] = 0
    check([Spherical(0)], 4 * vectors, vectors)


@given(seeds)
def test_operations_apply_in_order(seed):
    vectors = vectors_of(seed)
    centred = vectors - vectors[IMPOSTORS].mean(axis=0)
    check([Centre()], vectors @ vectors.T, centred @ centred.T)
    check([Centre(), Static("polynomial")], vectors @ vectors.T, (centred @ centred.T + 1) ** 2)


@given(seeds)
def test_clipping_projects_out_the_impostors_negative_directions(seed):
    vectors = vectors_of(seed)
    check([Clip()], vectors @ vectors.T, vectors @ vectors.T, 0)
    indefinite = (vectors * [1, 1, 1, -1, -1]) @ vectors.T
    values, axes = np.linalg.eigh(indefinite[:12, :12])
    # The impostors span the space, so every example is a combination of them.
    combinations = vectors @ np.linalg.pinv(vectors[IMPOSTORS])
    check([Clip()], indefinite, combinations @ (axes * np.maximum(values, 0)) @ axes.T @ combinations.T, 1e-3)


def test_overflow_is_refused():
    with pytest.raises(DataError, match="overflow"):
        operate([Static("polynomial", 20)], cut(1e4 * np.eye(19))[0])


@pytest.mark.parametrize("words", STATIC)
def test_each_static_kernel_comes_after_the_metric(scored, world, words):
    vectors = naive.standardised(
        world, {name: each.ravel() for name, each in toy.read_rows(world.gmms, "means").items()}
    )

    def kernel(model, names, others):
        return STATIC[words](*(np.array([vectors[name] for name in side], float) for side in (names, others)))

    assert (
        toy.disagreement(scored("parametric", "--static", *words, world.gmms), naive.svm_scores(world, kernel)) < 0.01
    )


def test_a_computed_kernel_can_be_transformed(sv, scored, world, tmp_path):
    inputs, words = [world.models, *world.feats], ["--spherical", "--static", "gaussian"]
    plain, kernel, svms, scores = (tmp_path / name for name in ("a.h5", "b.h5", "c.h5", "d.txt"))
    sv("compute-kernel", "derivative", world.task, *inputs, plain)
    sv("transform-kernel", *words, plain, kernel)
    sv("train-svm", kernel, svms)
    sv("score", world.task, svms, kernel, scores)
    assert toy.disagreement(toy.read_scores(scores), scored("derivative", *words, *inputs)) < 1e-3
