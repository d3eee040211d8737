import h5py
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtri
from scipy.stats import rankdata

from sv.frontend.normalise import Standardise, Warp, _warp


def window_of(frames, t, size):
    start = max(0, min(t - size // 2, len(frames) - size))
    return frames[start : start + size].astype(float), t - start


def naive_warp(frames, size=301, times=None):
    windows = (window_of(frames, t, size) for t in times or range(len(frames)))
    return [ndtri((((rows < rows[own]).sum(0) + (rows <= rows[own]).sum(0)) / 2) / len(rows)) for rows, own in windows]


def random_frames(count, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(count, dim)).astype(np.float32)


@pytest.mark.parametrize("count", [1, 2, 300, 301])
def test_a_short_utterance_is_ranked_whole_and_ties_share_their_mean_rank(count):
    frames = random_frames(count, 31)
    frames[:, 0], frames[:, 1] = 7, frames[:, 1].round()
    warped = Warp()(frames)
    np.testing.assert_allclose(warped, ndtri((rankdata(frames, axis=0) - 0.5) / count), atol=1e-6)
    assert not warped[:, 0].any()


@given(st.integers(1, 500), st.integers(1, 40), st.integers(1, 320), st.sampled_from([0, 1, 7]))
def test_warping_matches_the_formula(count, dim, size, decimals):
    frames = random_frames(count, dim, size).round(decimals)
    np.testing.assert_allclose(Warp(size)(frames), naive_warp(frames, size), atol=1e-6)


def test_ranks_are_exact_beside_an_outlier_and_at_any_scale():
    frames = random_frames(700, 4) * np.float32([1, 1e-38, 1e14, 1e-3]) + np.float32([0, 0, 0, 1000])
    frames[5, 0] = 1e14
    np.testing.assert_allclose(Warp()(frames), naive_warp(frames), atol=1e-6)


def test_a_window_beyond_16_bits_is_counted_exactly():
    frames, times = random_frames(33000, 1), range(0, 33000, 500)
    np.testing.assert_allclose(Warp(32900)(frames)[times], naive_warp(frames, 32900, times), atol=1e-6)


def test_the_compiled_loop_stays_inside_its_table():
    frames = random_frames(400, 3)
    frames[::7, 0], frames[::5, 1], frames[3, 1] = np.nan, np.inf, -np.inf
    assert np.abs(Warp()(frames)).max() < 3
    for table in (np.zeros(1), np.zeros(10), np.zeros(803)):
        with pytest.raises(ValueError):
            _warp.warp(frames, table.astype(np.float32))


@given(st.integers(1, 200), st.sampled_from([0, 1, 2, 51]), st.booleans(), st.sampled_from([0, 1e4]))
def test_mean_and_variance_normalisation_matches_the_formula(count, size, variance, offset):
    frames = random_frames(count, 3, count) * np.float32([1, 50, 0]) + np.float32(offset)
    windows = [window_of(frames, t, size or count) for t in range(count)]
    expected = [
        (rows[own] - rows.mean(0)) / (np.maximum(rows.std(0), 1e-6) if variance else 1) for rows, own in windows
    ]
    np.testing.assert_allclose(Standardise(variance, size)(frames), expected, atol=1e-4)


@pytest.mark.parametrize(("stage", "function"), [("warp", Warp(51)), ("normalise-features", Standardise(True, 51))])
def test_the_stages_change_the_frames_and_nothing_else(sv, voices, tmp_path, stage, function):
    plain, changed = tmp_path / "plain.h5", tmp_path / "changed.h5"
    sv("extract-plp", voices / "enrol", plain)
    sv(stage, "--window", 51, plain, changed)
    after = toy.read_features(changed)
    for name, frames in toy.read_features(plain).items():
        np.testing.assert_array_equal(after[name], function(frames))
    with h5py.File(plain) as first, h5py.File(changed) as second:
        assert first.attrs["frame_shift"] == second.attrs["frame_shift"] == 0.01
        for key in ("ids", "offsets", "frame_index", "durations"):
            np.testing.assert_array_equal(first[key], second[key])
    assert "different front ends" in sv("train-pca", plain, changed, tmp_path / "pca.h5", status=1).err
