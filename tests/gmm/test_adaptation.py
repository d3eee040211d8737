import naive
import numpy as np
import pytest
import toy

from sv.gmm.adaptation import adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation


def naive_map(ubm, frames, tau, iterations, parameters):
    gmm, frames = ubm, frames.astype(float)
    for _ in range(iterations):
        shares = naive.posteriors(gmm, frames)
        counts = shares.sum(axis=0)
        share = (counts / (counts + tau))[:, None]
        weights, means, variances = ubm
        if "weights" in parameters:
            weights = (counts + tau * len(counts) * ubm[0]) / (len(frames) + tau * len(counts))
        if "means" in parameters:
            means = share * (shares.T @ frames) / counts[:, None] + (1 - share) * ubm[1]
        if "variances" in parameters:
            own = np.einsum("tm,tmd->md", shares, (frames[:, None] - means) ** 2) / counts[:, None]
            variances = share * own + (1 - share) * (ubm[2] + (ubm[1] - means) ** 2)
        gmm = weights, means, variances
    return dict(zip(("weights", "means", "variances"), gmm, strict=True))


@pytest.mark.parametrize("parameters", ["means", "variances", "weights", "means,variances,weights"])
@pytest.mark.parametrize(("tau", "iterations"), [(10, 2), (1, 1), (25, 4)])
def test_models_match_the_formulas_within_a_hundredth_of_their_move(sv, world, tmp_path, parameters, tau, iterations):
    options = f"--tau={tau}", f"--iterations={iterations}", f"--adapt={parameters}", "--models", world.task / "models"
    sv("map-adapt", *options, world.ubm, world.enrol, tmp_path / "gmms.h5")
    ubm = toy.read_gmm(world.ubm)
    for model, names in world.enrolment.items():
        expected = naive_map(ubm, np.vstack([world.frames[name] for name in names]), tau, iterations, parameters)
        for (key, values), prior in zip(expected.items(), ubm, strict=True):
            if key in parameters:
                error = toy.read_rows(tmp_path / "gmms.h5", key)[model] - values
                assert np.linalg.norm(error) < 0.01 * np.linalg.norm(values - prior)


def test_each_utterance_gets_a_gmm(world):
    ubm, found = toy.read_gmm(world.ubm), toy.read_rows(world.gmms, "means")
    assert found.keys() == world.frames.keys()
    for name in world.ids["test"]:
        np.testing.assert_allclose(found[name], naive.adapt_means(ubm, world.frames[name], 1)[1], atol=5e-3)


def test_utterances_can_be_chosen_by_length(sv, world, tmp_path):
    inputs = world.ubm, world.test, tmp_path / "gmms.h5"
    for least, most in ((150, 200), (200, 0), (1000, 0)):
        sv("map-adapt", "--min-frames", least, "--max-frames", most, *inputs)
        expected = [name for name in world.ids["test"] if least <= len(world.frames[name]) <= (most or np.inf)]
        assert list(toy.read_rows(inputs[2], "means")) == expected
    assert "--models" in sv("map-adapt", "--min-frames=5", "--models", world.task, *inputs, status=2).err


def test_with_tau_0_an_unseen_component_stays_at_the_ubm():
    ubm = Gmm(np.full(2, 0.5), np.array([[0.0], [100.0]]), np.array([[1.0], [2.0]]))
    gmm = adapt(ubm, [np.float32([[1], [3]])], Adaptation(0, 2, ("means", "variances", "weights")))
    np.testing.assert_allclose(gmm.means, [[2], [100]], atol=1e-5)
    np.testing.assert_allclose(gmm.variances, [[1], [2]], atol=1e-5)
    np.testing.assert_allclose(gmm.weights, [1, 0], atol=1e-5)
    assert adapt(ubm, [np.float32([[1]])], Adaptation(0, 2, ("means", "variances"))).variances[0] == 0.01


@pytest.mark.parametrize("constant", [False, True])
def test_scores_survive_a_huge_offset_or_a_feature_with_no_variance(sv, world, tmp_path, constant):
    def scores(change):
        feats, ubm, gmms = (tmp_path / f"{name}.h5" for name in ("feats", "ubm", "gmms"))
        # Multiples of 1/64 are exact in float32 at the offset.
        toy.write_features(feats, {name: change((64 * frames).round() / 64) for name, frames in world.frames.items()})
        sv("train-ubm", "--components=8", feats, ubm)
        sv("map-adapt", "--models", world.task, ubm, feats, gmms)
        sv("score", world.task, gmms, feats, tmp_path / "scores.txt")
        return toy.read_scores(tmp_path / "scores.txt")

    changed = scores(lambda frames: np.insert(frames, 0, 0.3, axis=1) if constant else frames + 1e5)
    assert toy.disagreement(changed, scores(lambda frames: frames)) < 0.01


def test_a_ubm_of_another_dimension_or_with_impossible_values_is_refused(sv, world, tmp_path):
    weights, means, variances = toy.read_gmm(world.ubm)
    for changes, cause in (
        ({"means": means[:, 1:], "variances": variances[:, 1:]}, "dimension 4"),
        ({"variances": variances[1:]}, "differ in shape"),
        ({"variances": 0 * variances}, "variances above 0"),
        ({"weights": 2 * weights}, "sum to 1"),
        ({"means": means * np.nan}, "NaN"),
    ):
        arrays = {"weights": weights, "means": means, "variances": variances} | changes
        ubm = toy.write_archive(tmp_path / f"{cause}.h5", "gmm", **arrays)
        said = sv("map-adapt", ubm, world.test, tmp_path / "gmms.h5", status=1).err
        assert ubm.name in said and cause in said.replace(ubm.name, "")
