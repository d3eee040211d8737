import naive
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from sv.kernels.base import Examples, Kernel
from sv.kernels.compensated import compensate
from sv.kernels.explicit import Explicit
from sv.kernels.metrics import Metric
from sv.kernels.parametric import Given
from sv.subspace.compensation import Labels, Nap, Wccn

COUNT = 36
LABELS = Labels(
    *([f"{value}" for value in column] for column in (np.arange(COUNT) // [[6], [2], [1]] % [[9], [99], [3]]))
)


class Hidden(Kernel):
    """The dot product, from a kernel that does not give its features away."""

    def point(self, item):
        return item

    def gram(self, a, b=None):
        return np.array(a) @ np.array(a if b is None else b).T


def compensated(kernel, method, training, others, labels=LABELS):
    """Return the kernel after training, and the points of `others`."""
    examples, names = Examples(dict(enumerate(np.concatenate([training, others]).astype("f")))), range(len(training))
    trained = compensate(kernel, kernel.embed(examples, names), labels, method)
    return trained, trained.embed(examples, range(len(training), len(examples.items)))


def explicit(dim):
    return Explicit(Given(dim, False), Metric(np.zeros(dim, "f"), np.ones(dim, "f")))


def pair_scatter(vectors, related):
    pairs = [vectors[i] - vectors[j] for i in range(COUNT) for j in range(COUNT) if related(i, j)]
    return np.transpose(pairs) @ pairs / len(pairs) / 2


def across_sessions(i, j):
    return LABELS.speakers[i] == LABELS.speakers[j] and LABELS.sessions[i] != LABELS.sessions[j]


def check(method, training, others, metric):
    expected = others @ metric @ others.T
    for base in (explicit(others.shape[1]), Hidden()):
        kernel, points = compensated(base, method, training, others)
        left, right, tolerance = np.array([0, 3, 3]), np.array([1, 1, 2]), 1e-3 * np.abs(expected).max()
        np.testing.assert_allclose(kernel.gram(points), expected, atol=tolerance)
        np.testing.assert_allclose(kernel.gram(points[:2], points), expected[:2], atol=tolerance)
        np.testing.assert_allclose(kernel.pairs(points, points, left, right), expected[left, right], atol=tolerance)
        np.testing.assert_allclose(kernel.diagonal(points), expected.diagonal(), atol=tolerance)


@given(st.sampled_from([8, 60]), st.integers(1, 5), st.sampled_from([0, 0.3, 1]), st.integers(0, 99))
def test_kernel_nap_and_explicit_nap_equal_the_projection(dim, rank, share, seed):
    training, others = np.split(np.random.default_rng(seed).normal(1, 1, (COUNT + 5, dim)), [COUNT])
    across_channels = pair_scatter(training, lambda i, j: LABELS.channels[i] != LABELS.channels[j])
    nuisance = np.linalg.eigh((1 - share) * pair_scatter(training, across_sessions) + share * across_channels)[1]
    check(Nap(rank=rank, channel_weight=share), training, others, nuisance[:, :-rank] @ nuisance[:, :-rank].T)


@pytest.mark.parametrize(("share", "planted"), [(0, [0]), (1, [1]), (0.5, [0, 1])])
def test_nap_finds_the_directions_that_its_labels_name(share, planted):
    generator = np.random.default_rng(0)
    directions = np.linalg.qr(generator.normal(size=(30, 2)))[0].T
    labels = LABELS._replace(channels=[f"{int(speaker) % 2}" for speaker in LABELS.speakers])
    along = np.column_stack([np.tile([-3, -3, 0, 0, 3, 3], 6), 6 * np.array(labels.channels, int)])
    training = along @ directions + generator.normal(0, 0.05, (COUNT, 30))
    kernel, _ = compensated(explicit(30), Nap(rank=len(planted), channel_weight=share), training, training[:1], labels)
    assert np.degrees(subspace_angles(kernel.compensation.directions.T, directions[planted].T)).max() < 3


@given(st.sampled_from([8, 60]), st.sampled_from([0, 5]), st.floats(0.1, 1), st.floats(0.1, 1), st.integers(0, 99))
def test_wccn_is_the_smoothed_inverse_with_the_pca_complement(dim, kept, smoothing, weight, seed):
    training, others = np.split(np.random.default_rng(seed).normal(1, 1, (COUNT + 5, dim)), [COUNT])
    axes = np.linalg.svd(training - training.mean(axis=0))[2][: kept or min(dim, COUNT - 1)]
    within = pair_scatter(training @ axes.T, across_sessions)
    smoothed = (1 - smoothing) * within / within.diagonal().mean() + smoothing * np.eye(len(axes))
    metric = weight**2 * axes.T @ np.linalg.inv(smoothed) @ axes + (1 - weight) ** 2 * (np.eye(dim) - axes.T @ axes)
    check(Wccn(smoothing=smoothing, pca_dim=kept, pca_weight=weight), training, others, metric)


def test_by_default_wccn_is_the_smoothed_inverse_in_the_whole_space():
    training, others = np.split(np.random.default_rng(0).normal(1, 1, (COUNT + 5, 60)), [COUNT])
    within = pair_scatter(training, across_sessions)
    smoothed = 0.75 * within * (COUNT - 1) / within.trace() + 0.25 * np.eye(60)
    check(Wccn(smoothing=0.25), training, others, np.linalg.inv(smoothed) / 9)


@pytest.fixture
def fitted(sv, world, tmp_path):
    sv("compute-kernel", "fisher", "--fit-only", world.task, world.ubm, world.background, tmp_path / "fitted.h5")
    return tmp_path / "fitted.h5"


def test_a_stored_nap_from_other_data_gives_the_scores_of_projected_features(sv, world, fitted, scored, tmp_path):
    other = toy.World(tmp_path / "other", seed=1)
    names = {f"other-{name}": name for name in other.ids["background"]}
    toy.write_list(tmp_path / "data/utt2spk", [(new, other.speakers[name]) for new, name in names.items()])
    frames = {new: other.frames[name] for new, name in names.items()}
    features, nap = toy.write_features(tmp_path / "other.h5", frames), tmp_path / "nap.h5"
    sv("train-nap", "--rank", 3, tmp_path / "data", fitted, world.ubm, features, nap)
    ubm = toy.read_gmm(world.ubm)
    raw = {name: naive.mean_derivatives(ubm, own) for name, own in (world.frames | frames).items()}
    vectors = naive.standardised(world, raw)
    by_speaker = np.array([vectors[name] for name in names]).reshape(16, 3, -1)
    nuisance = np.linalg.svd((by_speaker - by_speaker.mean(axis=1, keepdims=True)).reshape(48, -1))[2][:3]
    projected = {name: each - each @ nuisance.T @ nuisance for name, each in vectors.items()}
    expected = naive.svm_scores(world, naive.linear(projected))
    assert toy.disagreement(scored("stored", nap, world.ubm, *world.feats), expected) < 0.01


@pytest.mark.parametrize("stage", [["train-nap", "--rank", 2], ["train-wccn"]])
def test_a_kernel_without_features_is_compensated_and_stored(sv, world, scored, tmp_path, stage):
    plain, trained = tmp_path / "fitted.h5", tmp_path / "trained.h5"
    sv("compute-kernel", "matched-pair", "--fit-only", world.task, world.gmms, plain)
    sv(*stage, world.task / "background", plain, world.gmms, trained)

    def separation(scores):
        targets, others = ([scores[k] for k, same in world.trials.items() if same == want] for want in (True, False))
        return (np.mean(targets) - np.mean(others)) / np.sqrt(np.var(targets) + np.var(others))

    assert separation(scored("stored", trained, world.gmms)) > separation(scored("stored", plain, world.gmms))
    again = sv(*stage, world.task / "background", trained, world.gmms, tmp_path / "twice.h5", status=1)
    assert "compensated already" in again.err


@pytest.mark.parametrize(
    ("options", "lists", "message"),
    [
        (["--rank", 33], {}, "only 32 nuisance directions"),
        (["--channel-weight", 0.5], {}, "no utt2channel"),
        (["--channel-weight", 1], {"utt2channel": lambda name: "mobile"}, "the same channel"),
        ([], {"utt2session": lambda name: name[:3]}, "two recording sessions"),
    ],
)
def test_labels_that_cannot_train_nap_are_explained(sv, world, fitted, tmp_path, options, lists, message):
    rows = {f"background/{key}": [(name, of(name)) for name in world.ids["background"]] for key, of in lists.items()}
    data = world.variant(tmp_path / "task", **rows) / "background"
    outcome = sv("train-nap", *options, data, fitted, world.ubm, world.background, tmp_path / "nap.h5", status=1)
    assert message in outcome.err and str(data) in outcome.err
