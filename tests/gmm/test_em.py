import naive
import numpy as np
import pytest
import toy
from sklearn.mixture import GaussianMixture

from sv.gmm import em
from sv.gmm.model import Gmm

TRUTH = naive.random_gmm(np.random.default_rng(0), 6, 4, spread=4)
FRAMES = Gmm(*TRUTH).sample(6000, np.random.default_rng(1))


def train(sv, folder, frames, *options):
    feats = toy.write_features(folder / "feats.h5", {f"u{k}": part for k, part in enumerate(np.array_split(frames, 3))})
    sv("train-ubm", *options, feats, folder / "ubm.h5")
    return toy.read_gmm(folder / "ubm.h5")


def per_frame(gmm, frames=FRAMES):
    return naive.log_likelihood(gmm, frames) / len(frames)


def test_a_step_matches_the_formula_and_raises_the_likelihood():
    gmm = naive.random_gmm(np.random.default_rng(2), 3, 4)
    for _ in range(5):
        shares = naive.posteriors(gmm, FRAMES)
        means = np.array([np.average(FRAMES, 0, each) for each in shares.T])
        variances = [np.average((FRAMES - mean) ** 2, 0, each) for mean, each in zip(means, shares.T, strict=True)]
        new = tuple(em.update(Gmm(*gmm).statistics(FRAMES, True), 1e-3).as_dict().values())
        for found, expected in zip(new, (shares.mean(axis=0), means, variances), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-2)
        assert per_frame(new) > per_frame(gmm) - 1e-6
        gmm = new


def test_training_finds_the_mixture(sv, tmp_path):
    assert per_frame(train(sv, tmp_path, FRAMES, "--components=6", "--passes=10")) > per_frame(TRUTH) - 0.005


def test_training_is_as_good_as_scikit_learn(sv, world):
    frames = np.concatenate([world.frames[name] for name in world.ids["background"]])
    peer = GaussianMixture(8, covariance_type="diag", random_state=0).fit(frames)
    assert per_frame(toy.read_gmm(world.ubm), frames) > peer.score(frames) - 0.02


@pytest.mark.parametrize("components", [1, 3, 37])
def test_any_number_of_components(sv, tmp_path, components):
    weights, means, variances = train(sv, tmp_path, FRAMES, "--components", components)
    assert means.shape == (components, 4) and weights.sum() == pytest.approx(1)
    np.testing.assert_allclose(weights @ means, FRAMES.mean(axis=0), atol=1e-3)
    np.testing.assert_allclose(weights @ (variances + means**2), (FRAMES**2).mean(axis=0), rtol=1e-3)


def test_the_seed_alone_decides_the_result(sv, world, tmp_path):
    def ubm(*words):
        sv("train-ubm", "--components=8", *words, tmp_path / "ubm.h5")
        return toy.read_gmm(tmp_path / "ubm.h5")

    first = ubm("--threads=1", *world.feats)
    np.testing.assert_equal(ubm("--threads=3", *reversed(world.feats)), first)
    assert not np.array_equal(ubm("--seed=1", *world.feats)[1], first[1])


def test_sharded_statistics_give_the_same_pass(sv, world, tmp_path):
    start, whole, updated = (tmp_path / f"{name}.h5" for name in ("start", "whole", "updated"))
    sv("train-ubm", "--components=8", "--passes=0", *world.feats, start)
    sv("train-ubm", "--components=8", "--passes=1", *world.feats, whole)
    shards = [tmp_path / f"{number}.h5" for number in range(1, 4)]
    for number, shard in enumerate(shards, 1):
        sv("accumulate-stats", f"--shard={number}/3", start, *world.feats, shard)
    sv("update-ubm", *shards, updated)
    for found, expected in zip(toy.read_gmm(updated), toy.read_gmm(whole), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-10)
    assert "2/3" in sv("update-ubm", shards[0], shards[2], updated, status=1).err


@pytest.mark.parametrize("occupancy", [[0, 0], [3, -1]])
def test_statistics_of_no_frames_are_refused(sv, tmp_path, occupancy):
    sums = {"occupancy": occupancy, "first": np.ones((2, 1)), "second": np.ones((2, 1))}
    stats = toy.write_archive(tmp_path / "stats.h5", "ubm-stats", attributes={"frames": 2}, **sums)
    assert "no frames" in sv("update-ubm", stats, tmp_path / "ubm.h5", status=1).err


def test_a_starved_component_is_put_back_to_work():
    weights, means, variances = (each.copy() for each in TRUTH)
    means[0] = 1000
    gmm = em.update(Gmm(weights, means, variances).statistics(FRAMES, True), 1e-3)
    assert gmm.components == 6 and gmm.statistics(FRAMES).occupancy.min() > 100


def test_variances_are_floored(sv, tmp_path):
    frames = np.vstack([FRAMES, np.full((2000, 4), 30)])
    variances = train(sv, tmp_path, frames, "--components=8", "--variance-floor=0.002")[2]
    np.testing.assert_allclose(variances.min(axis=0), 0.002 * frames.var(axis=0), rtol=1e-3)


@pytest.mark.parametrize("frames", [FRAMES[:7], np.tile(FRAMES[:7], (100, 1))])
def test_more_components_than_distinct_frames_is_refused(sv, tmp_path, frames):
    feats = toy.write_features(tmp_path / "few.h5", {"u": frames})
    said = sv("train-ubm", "--components=8", feats, tmp_path / "ubm.h5", status=1).err
    assert "few.h5 has only 7" in said and "--components" in said
    assert np.isfinite(per_frame(train(sv, tmp_path, frames, "--components=7"), frames))


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e5), (1e-8, 0), (1e8, 0), ([1e-4, 1, 1, 1e4], 0)])
def test_an_offset_or_a_scale_changes_only_the_units(sv, tmp_path, scale, offset):
    weights, means, variances = train(sv, tmp_path, FRAMES * scale + offset, "--components=6")
    restored = weights, (means - offset) / scale, variances / np.square(scale)
    assert per_frame(restored) == pytest.approx(per_frame(train(sv, tmp_path, FRAMES, "--components=6")), abs=0.01)


@pytest.mark.parametrize("value", [0, 0.1, 1e4])
def test_a_feature_with_no_variance_does_not_disturb_the_others(sv, tmp_path, value):
    weights, means, variances = train(sv, tmp_path, np.insert(FRAMES, 0, value, axis=1), "--components=6")
    assert variances.min() > 0
    plain = train(sv, tmp_path, FRAMES, "--components=6")
    assert per_frame((weights, means[:, 1:], variances[:, 1:])) == pytest.approx(per_frame(plain), abs=0.01)
