"""GLDS and the generalised kernels, against sums over every pair of frames in float64."""

from functools import cache

import naive
import numpy as np
import pytest
import toy
from hypothesis import given
from hypothesis import strategies as st

from sv.frontend.expansion import Monomials
from sv.kernels.clouds import Cloud, Fourier, Polynomial, Split, compare
from sv.kernels.operations import Static

FRAME_KERNELS = {
    "linear": lambda a, b: a @ b.T,
    "polynomial": lambda a, b: (a @ b.T + 1) ** 2,
    "gaussian": lambda a, b: np.exp((2 * a @ b.T - (a**2).sum(1)[:, None] - (b**2).sum(1)) / (2 * a.shape[1])),
}


@pytest.fixture(scope="module")
def world(sv, tmp_path_factory):
    """A smaller task than the usual one, since the reference compares every pair of frames."""
    made = toy.World(tmp_path_factory.mktemp("small"), dim=4, background=5, speakers=2)
    made.frames = {name: frames[: len(frames) // 4] for name, frames in made.frames.items()}
    for path, names in zip(made.feats, made.ids.values(), strict=True):
        toy.write_features(path, {name: made.frames[name] for name in names})
    sv("train-ubm", "--components", 4, made.background, made.ubm)
    sv("map-adapt", "--models", made.task, made.ubm, made.enrol, made.models)
    return made


def inputs_of(world, kind):
    return [*{"glds": [], "gpk": [world.ubm], "gdk": [world.models]}[kind], *world.feats]


def plain_cloud(world, kind, model, name):
    """Return points, their weights and their components."""
    frames, ubm = world.frames[name].astype(float), toy.read_gmm(world.ubm)
    if kind == "glds":
        return frames, np.full(len(frames), 1 / len(frames)), np.zeros(len(frames))
    if kind == "gdk":
        means = toy.read_rows(world.models, "means")[model]
        owners = naive.log_joint((ubm[0], means, ubm[2]), frames).argmax(axis=1)
        return frames - means[owners], 1 / np.bincount(owners)[owners], owners
    owners = np.append(naive.log_joint(naive.adapt_means(ubm, frames, 3, 1), frames).argmax(axis=1), range(4))
    counts = np.append(np.ones(len(frames)), [3] * 4)
    return np.vstack([frames, ubm[1]]), counts / np.bincount(owners, counts)[owners], owners


def plain_scores(world, kind, static):
    names = list(world.frames)

    @cache
    def gram(model):
        clouds = [plain_cloud(world, kind, model, name) for name in names]
        values = np.array(
            [[v @ (static(x, y) * (m[:, None] == n)) @ w for y, w, n in clouds] for x, v, m in clouds],
        )
        centring = np.eye(len(names)) - np.isin(names, world.ids["background"]) / len(world.ids["background"])
        return centring @ values @ centring.T

    def kernel(model, rows, columns):
        return gram(model)[np.ix_([names.index(each) for each in rows], [names.index(each) for each in columns])]

    return naive.svm_scores(world, kernel)


@pytest.mark.parametrize("kind", ["glds", "gdk", "gpk"])
@pytest.mark.parametrize("static", FRAME_KERNELS)
def test_expanded_and_pairwise_forms_agree_with_the_plain_sum(scored, world, kind, static):
    expected = plain_scores(world, kind, FRAME_KERNELS[static])
    words = [kind, "--frame-kernel", static, *["--tau", 3] * (kind == "gpk"), *inputs_of(world, kind)]
    assert toy.disagreement(scored(*words, "--method", "pairwise"), expected) < 0.01
    expanded = scored(*words, "--method", "expand", "--random-features", 8192)
    assert toy.disagreement(expanded, expected) < (0.1 if static == "gaussian" else 0.01)


def split_of(generator, count, dim, components):
    owners = generator.integers(components, size=count, dtype=np.int32)
    frames, centres = (np.float32(generator.normal(size=(rows, dim))) for rows in (count, components))
    return frames, Split(owners, centres, np.float32(generator.uniform(0.5, 1, components) / count))


def both_ways(space, static, utterances):
    components = len(utterances[0][1].scales)
    features = np.full((len(utterances), components, space.size), np.nan, np.float32)
    for (frames, split), out in zip(utterances, features, strict=True):
        space.fill(frames, [split], [out])
    clouds = [Cloud.of(x - centres[m], scales[m], m, components) for x, (m, centres, scales) in utterances]
    pairwise = compare(static, clouds)
    np.testing.assert_allclose(compare(static, clouds[:1], clouds), pairwise[:1], atol=1e-5 * pairwise.max())
    return np.tensordot(features, features, [(1, 2), (1, 2)]), pairwise


@given(st.integers(0, 999), st.integers(1, 40), st.integers(1, 3), st.sampled_from([0, 1, 2.5]), st.integers(1, 5))
def test_polynomial_features_give_the_pairwise_kernel(seed, dim, degree, offset, components):
    generator = np.random.default_rng(seed)
    utterances = [split_of(generator, count, dim, components) for count in (1, 70, 500)]
    space = Polynomial(Monomials(dim, degree, offset))
    explicit, pairwise = both_ways(space, Static("polynomial", degree, offset), utterances)
    scale = np.sqrt(np.outer(pairwise.diagonal(), pairwise.diagonal()))
    np.testing.assert_allclose(explicit / scale, pairwise / scale, atol=1e-3)


def test_random_features_approach_the_exact_gaussian_kernel():
    generator = np.random.default_rng(0)
    utterances = [split_of(generator, 300, 31, 4) for _ in range(6)]
    errors = []
    for size in (64, 1024, 16384):
        found, exact = both_ways(Fourier.draw(31, size, 31), Static("gaussian", sigma=31**0.5), utterances)
        errors.append(np.linalg.norm(found - exact) / np.linalg.norm(exact))
    assert errors[0] > errors[1] > errors[2]
    assert errors[1] < 0.02


@pytest.mark.parametrize("method", ["expand", "pairwise"])
@pytest.mark.parametrize(("kind", "words"), [("glds", []), ("gdk", []), ("gpk", ["--tau", 0, "--iterations", 0])])
def test_a_frame_cap_is_exact_on_repeated_frames(scored, world, tmp_path, kind, words, method):
    frames = {name: each[:30] for name, each in world.frames.items()}
    once = toy.write_features(tmp_path / "once.h5", frames)
    thrice = toy.write_features(tmp_path / "thrice.h5", {name: each.repeat(3, 0) for name, each in frames.items()})
    words = [kind, *words, "--method", method, "--frame-kernel", "gaussian", *inputs_of(world, kind)[:-3]]
    exact = scored(*words, once)
    assert toy.disagreement(scored(*words, "--max-frames", 30, thrice), exact) < 1e-3
    assert toy.disagreement(scored(*words, "--max-frames", 10, thrice), exact) > 1e-2


def expanded(sv, world, folder, *words):
    for path in world.feats:
        sv("expand-frames", *words, path, folder / path.name)
    return [folder / path.name for path in world.feats]


def test_the_explicit_linear_form_is_the_derivative_kernel(sv, scored, world, tmp_path):
    feats, ubm, models = expanded(sv, world, tmp_path, "--degree", 1), tmp_path / "ubm.h5", tmp_path / "models.h5"
    sv("train-ubm", "--components", 4, feats[0], ubm)
    sv("map-adapt", "--models", world.task, ubm, feats[1], models)
    assert toy.disagreement(scored("derivative", models, *feats), scored("derivative", *inputs_of(world, "gdk"))) < 1e-3


def test_the_approximate_linear_form_is_the_viterbi_derivative_kernel(scored, world):
    words = "--metric", "diagonal", "--normalise", "occupancy", *inputs_of(world, "gdk")
    found = scored("gdk", "--frame-kernel", "linear", *words)
    assert toy.disagreement(found, scored("derivative", "--viterbi", *words)) < 0.01


def standard_models(path, world, dim):
    ubm = {"ubm__weights": [1.0], "ubm__means": np.zeros((1, dim)), "ubm__variances": np.ones((1, dim))}
    return toy.write_archive(path, "adapted-gmms", world.enrolment, means=np.zeros((2, 1, dim)), **ubm)


def test_with_one_standard_gaussian_both_forms_are_glds(sv, scored, world, tmp_path):
    glds = scored("glds", *world.feats)
    approximate = scored("gdk", standard_models(tmp_path / "a.h5", world, 4), *world.feats)
    models, feats = standard_models(tmp_path / "b.h5", world, 14), expanded(sv, world, tmp_path)
    assert toy.disagreement(approximate, glds) < 2e-3
    assert toy.disagreement(scored("derivative", "--metric", "identity", models, *feats), glds) < 2e-3


@pytest.mark.parametrize("kind", ["glds", "gdk", "gpk"])
@pytest.mark.parametrize(
    "words", [["--metric", "diagonal"], ["--frame-kernel", "gaussian", "--method", "expand"], ["--method", "pairwise"]]
)
def test_a_stored_kernel_gives_the_same_scores(sv, scored, world, tmp_path, kind, words):
    inputs, fitted = inputs_of(world, kind), tmp_path / "fitted.h5"
    sv("compute-kernel", kind, *words, "--fit-only", world.task, *inputs, fitted)
    assert toy.disagreement(scored("stored", fitted, *inputs), scored(kind, *words, *inputs)) < 2e-3


def test_frames_are_compared_only_where_that_is_cheaper(sv, world, tmp_path):
    for degree, pairwise in ((2, False), (10, True)):
        words = "compute-kernel", "glds", "--frame-degree", degree, "--max-frames", 2, "--fit-only", world.task
        assert ("pairs of frames" in sv(*words, *world.feats, tmp_path / "k.h5").err) == pairwise


def test_refusals(sv, world, tmp_path):
    files = world.task, *world.feats, tmp_path / "k.h5"
    assert "identity" in sv("compute-kernel", "glds", "--method=pairwise", "--metric=diagonal", *files, status=2).err
    assert "untied" in sv("compute-kernel", "gdk", "--method=pairwise", "--tied=5", *files, status=2).err
    assert "UBM" in sv("compute-kernel", "gpk", *files, status=1).err
    assert "gpk" in sv("compute-kernel", "glds", world.task, world.ubm, *files[1:], status=1).err


@pytest.mark.parametrize("method", ["expand", "pairwise"])
def test_overflow_is_refused(sv, world, tmp_path, method):
    huge = toy.write_features(tmp_path / "huge.h5", {name: 1e9 * each for name, each in world.frames.items()})
    words = "compute-kernel", "glds", "--method", method, "--frame-degree", 5, world.task, huge, tmp_path / "k.h5"
    assert "too large" in sv(*words, status=1).err
