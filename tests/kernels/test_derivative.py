import naive
import numpy as np
import pytest
import toy

from sv.gmm.adaptation import adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation
from sv.kernels.base import Examples
from sv.kernels.derivative import Derivatives
from sv.kernels.fisher import FisherScores
from sv.kernels.score_space import PARAMETERS, ScoreSpace


def mapped(ubm, gmm, frames, space=("means",), normalise="none", scale="variance", top=0, viterbi=False):
    features = Derivatives(Gmm(*ubm), top, space, normalise, scale, viterbi)
    return features.under(Examples({"x": frames.astype(np.float32)}), [Gmm(*gmm)], [["x"]])[0][0]


def differences(gmm, frames, part):
    """Central differences of the log-likelihood. The weights are renormalised after each move."""
    slopes = np.zeros(gmm[part].shape)
    for index in np.ndindex(slopes.shape):
        for sign in (1, -1):
            moved = [each.copy() for each in gmm]
            moved[part][index] += sign * 1e-6
            moved[0] /= moved[0].sum()
            slopes[index] += sign * naive.log_likelihood(moved, frames) / 2e-6
    return slopes.ravel()


@pytest.fixture(params=range(3))
def case(request):
    generator = np.random.default_rng(request.param)
    ubm = naive.random_gmm(generator, 5, 3)
    # The last case adapts every parameter.
    other = naive.random_gmm(generator, 5, 3) if request.param == 2 else ubm
    return ubm, (other[0], ubm[1] + generator.normal(0, 0.3, (5, 3)), other[2]), generator.normal(0, 1.3, (80, 3))


def test_derivatives_match_finite_differences(case):
    ubm, gmm, frames = case
    expected = [[naive.log_likelihood(gmm, frames) - naive.log_likelihood(ubm, frames)]]
    expected += [differences(each, frames, part) for each in (gmm, ubm) for part in (1, 2, 0)]
    found = mapped(ubm, gmm, frames, ("llr", *PARAMETERS, *(f"ubm-{name}" for name in PARAMETERS)))
    np.testing.assert_allclose(found, np.concatenate(expected), rtol=2e-3, atol=1e-2)


def test_fisher_scores_match_finite_differences(case):
    ubm, _, frames = case
    gmm = Gmm(*ubm)
    found = FisherScores(ScoreSpace(gmm, gmm.centre, PARAMETERS, "none", "variance")).vector(frames)
    np.testing.assert_allclose(found, np.concatenate([differences(ubm, frames, k) for k in (1, 2, 0)]), 2e-3, 2e-2)


def test_normalisations(case):
    ubm, gmm, frames = case
    raw, occupancy = differences(gmm, frames, 1), naive.posteriors(gmm, frames).sum(axis=0).repeat(3)
    np.testing.assert_allclose(mapped(ubm, gmm, frames, normalise="frames"), raw / len(frames), 2e-3, 1e-4)
    np.testing.assert_allclose(mapped(ubm, gmm, frames, normalise="occupancy"), raw / occupancy, 2e-3, 1e-3)
    np.testing.assert_allclose(mapped(ubm, gmm, frames, scale="deviation"), raw * np.sqrt(gmm[2]).ravel(), 2e-3, 1e-2)


def test_viterbi_gives_each_frame_to_its_best_component(case):
    ubm, gmm, frames = case
    shares = np.eye(5)[naive.log_joint(gmm, frames).argmax(axis=1)]
    expected = (shares.T @ frames - shares.sum(axis=0)[:, None] * gmm[1]) / gmm[2]
    np.testing.assert_allclose(mapped(ubm, gmm, frames, viterbi=True), expected.ravel(), 1e-3, 1e-3)


def test_parametric_features_are_derivatives_over_occupancy(case):
    """One maximum-likelihood update of the means is the variance times the derivative per unit of occupancy."""
    ubm, _, frames = case
    updated = adapt(Gmm(*ubm), [frames], Adaptation(0.0, 1)).means
    derivatives = mapped(ubm, ubm, frames, normalise="occupancy")
    np.testing.assert_allclose(derivatives * ubm[2].ravel(), (updated - ubm[1]).ravel(), 2e-3, 1e-3)


@pytest.fixture(scope="module")
def under(world):
    """Every utterance's derivatives under each model, and under the UBM as None."""
    ubm = toy.read_gmm(world.ubm)
    gmms = {None: ubm} | {
        model: naive.adapt_means(ubm, np.concatenate([world.frames[name] for name in own]), 10)
        for model, own in world.enrolment.items()
    }
    vectors = {
        model: {name: naive.mean_derivatives(gmm, frames) for name, frames in world.frames.items()}
        for model, gmm in gmms.items()
    }
    return gmms, vectors


@pytest.mark.parametrize("metric", ["diagonal", "identity", "per-target", "pooled"])
def test_scores_match_a_dense_implementation(scored, world, under, metric):
    impostors = {model: np.array([own[name] for name in world.ids["background"]]) for model, own in under[1].items()}
    pooled = np.concatenate([impostors[model] for model in world.enrolment]).std(axis=0)

    def kernel(model, names, others):
        own = impostors[model]
        spread = {
            "diagonal": impostors[None].std(axis=0),
            "identity": 1,
            "per-target": own.std(axis=0),
            "pooled": pooled,
        }
        vectors = {name: (each - own.mean(axis=0)) / spread[metric] for name, each in under[1][model].items()}
        return naive.linear(vectors)(model, names, others)

    found = scored("derivative", "--top", 0, "--metric", metric, world.models, *world.feats)
    assert toy.disagreement(found, naive.svm_scores(world, kernel)) < 0.01


def test_a_shortlist_changes_little(scored, world):
    short, whole = (scored("derivative", "--top", top, world.models, *world.feats) for top in (4, 0))
    assert 0 < toy.disagreement(short, whole) < 0.05


@pytest.mark.parametrize("signed", [False, True])
def test_one_svm_tied_over_the_models(scored, world, under, signed):
    gmms, vectors = under
    spread = np.std([vectors[None][name] for name in world.ids["background"]], axis=0)

    def point(model, name):
        return vectors[model][name] / spread * (np.sign(gmms[model][1] - gmms[None][1]).ravel() if signed else 1)

    positives = [point(model, name) for model, own in world.enrolment.items() for name in own]
    examples = np.array(
        positives + [point(model, name) for model in world.enrolment for name in world.ids["background"]]
    )
    machine = naive.svm(examples @ examples.T, len(positives))
    tests = np.array([point(*trial) for trial in world.trials])
    expected = dict(zip(world.trials, machine.decision_function(tests @ examples.T), strict=True))
    found = scored("derivative", "--top", 0, "--tied", 48, f"--signed={signed}", world.models, *world.feats)
    assert toy.disagreement(found, expected) < 0.01


def test_gmms_of_utterances_are_refused(sv, world, tmp_path):
    outcome = sv("compute-kernel", "derivative", world.task, world.gmms, *world.feats, tmp_path / "k.h5", status=1)
    assert "--models" in outcome.err
