import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from sv.frontend.expansion import Expansion


@given(st.integers(0, 999), st.integers(1, 8), st.integers(1, 4), st.sampled_from([0.0, 1.0, 3.0]))
def test_dot_products_are_the_polynomial_kernel_less_its_constant(seed, dim, degree, offset):
    frames = np.random.default_rng(seed).normal(size=(300, dim))
    expanded = Expansion(degree, offset)(np.float32(frames)).astype(float)
    expected = (frames @ frames.T + offset) ** degree - offset**degree
    np.testing.assert_allclose(expanded @ expanded.T, expected, atol=1e-5 * expected.max())


def test_31_values_become_527():
    assert Expansion()(np.ones((3, 31), np.float32)).shape == (3, 527)


def test_gmm_scoring_on_expanded_frames(sv, world, tmp_path):
    background, enrol, test = (tmp_path / path.name for path in world.feats)
    for path in world.feats:
        sv("expand-frames", path, tmp_path / path.name)
    sv("train-ubm", "--components", 8, background, tmp_path / "ubm.h5")
    sv("map-adapt", "--models", world.task, tmp_path / "ubm.h5", enrol, tmp_path / "models.h5")
    sv("score", world.task, tmp_path / "models.h5", test, tmp_path / "scores")
    scores = toy.read_scores(tmp_path / "scores")
    targets, others = ([scores[pair] for pair, same in world.trials.items() if same == side] for side in (True, False))
    assert np.mean(targets) > np.mean(others) + np.std(others) / 2


@pytest.mark.parametrize(("frames", "cause"), [(np.ones((2, 31)), "limit"), (np.full((2, 2), 1e4), "too large")])
def test_refusals(sv, tmp_path, frames, cause):
    feats = toy.write_features(tmp_path / "feats.h5", {"a": frames})
    assert cause in sv("expand-frames", "--degree", 9, feats, tmp_path / "out.h5", status=1).err
    assert not (tmp_path / "out.h5").exists()
