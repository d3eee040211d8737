import numpy as np
import pytest
import toy


def correlated(offset=0.0):
    generator = np.random.default_rng(0)
    mixing = generator.normal(size=(6, 6))
    utterances = [generator.normal(k % 3, 1, (1 + 700 * k, 6)) @ mixing + offset for k in range(7)]
    return {f"u{k}": each.astype(np.float32) for k, each in enumerate(utterances)}


def transformed(sv, folder, utterances, *options):
    feats = toy.write_features(folder / "feats.h5", utterances)
    sv("train-pca", *options, feats, folder / "pca.h5")
    sv("apply-transform", "--overwrite", feats, folder / "pca.h5", folder / "out.h5")
    return np.concatenate(list(toy.read_features(folder / "out.h5").values()))


@pytest.mark.parametrize("offset", [0, 1e4])
@pytest.mark.parametrize(("dim", "whiten"), [(0, False), (2, False), (6, True)])
def test_the_projection_matches_an_svd(sv, tmp_path, dim, whiten, offset):
    utterances = correlated(offset)
    frames = np.concatenate(list(utterances.values()), dtype=float)
    left, values, _ = np.linalg.svd(frames - frames.mean(axis=0), full_matrices=False)
    expected = (left * (np.sqrt(len(frames)) if whiten else values))[:, : dim or 6]
    found = transformed(sv, tmp_path, utterances, f"--dim={dim}", f"--whiten={whiten}")
    np.testing.assert_allclose(found * np.sign((found * expected).sum(axis=0)), expected, atol=5e-3)


def test_the_result_does_not_depend_on_order_or_threads(sv, tmp_path):
    first = transformed(sv, tmp_path, correlated(), "--threads=1")
    second = transformed(sv, tmp_path, dict(reversed(correlated().items())), "--threads=3")
    np.testing.assert_allclose(first[0], second[-1], atol=1e-6)


def test_a_feature_with_no_variance_whitens_to_zero(sv, tmp_path):
    utterances = {name: np.insert(frames, 2, 0.1, axis=1) for name, frames in correlated().items()}
    found = transformed(sv, tmp_path, utterances, "--whiten")
    np.testing.assert_allclose(found.std(axis=0, dtype=float), [1] * 6 + [0], atol=1e-2)


def test_dimensions_that_do_not_fit_are_refused(sv, world, tmp_path):
    transformed(sv, tmp_path, correlated())
    assert "--dim is 7" in sv("train-pca", "--dim=7", tmp_path / "feats.h5", tmp_path / "other.h5", status=1).err
    assert "dimension 5" in sv("apply-transform", tmp_path / "pca.h5", world.test, tmp_path / "x.h5", status=1).err
    assert "one kind" in sv("apply-transform", world.enrol, world.test, tmp_path / "x.h5", status=1).err
