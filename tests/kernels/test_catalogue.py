"""What must hold for every kind of kernel."""

from functools import cache

import naive
import numpy as np
import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st

from sv.gmm.adaptation import adapt
from sv.gmm.model import Gmm
from sv.gmm.settings import Adaptation
from sv.kernels.base import GMMS, VECTORS, Examples, Fitting
from sv.kernels.catalogue import MODULES, kind_named

# An exponentiated KL divergence can have negative eigenvalues.
INDEFINITE = {"matched-pair", "variational", "variational-bound", "gaussian-kl"}
VARIANTS = [
    *((name, {"form": "derivative"}) for name in ("mllr", "cmllr", "cat")),
    ("mllr", {"variances": "full", "iterations": 2}),
    ("tokens", {"gaps": 2, "weighting": "tflog"}),
    ("tokens", {"states": 2}),
]
ON_THE_UBM = [
    *(f"{name} --form {form}" for name in ("mllr", "cmllr", "cat") for form in ("parametric", "derivative")),
    "mllr --variances full --blocks 2,3 --classes 3 --iterations 2",
    "cat --classes 2 --clusters 6 --passes 2 --iterations 2 --tau 5",
    *("anchor", "psk", "tokens", "tokens --states 2"),
]


@cache
def random_examples(seed):
    generator = np.random.default_rng(seed)
    ubm = Gmm(*naive.random_gmm(generator, generator.integers(2, 9), generator.integers(1, 7)))
    lengths = [60, 60, *generator.integers(1, 80, 10)]
    return ubm, {
        f"u{k}": ubm.sample(n, generator) + np.float32(generator.normal(0, 0.3)) for k, n in enumerate(lengths)
    }


@pytest.mark.parametrize(("name", "options"), [*((n, {}) for n in MODULES if n not in INDEFINITE), *VARIANTS], ids=str)
@settings(max_examples=10)
@given(seed=st.integers(0, 2**32))
def test_gram_matrices_are_positive_semi_definite(name, options, seed):
    kind, (ubm, items) = kind_named(name)(**options), random_examples(seed)
    if GMMS in kind.reads:
        items = {key: adapt(ubm, [frames], Adaptation(adapt=("means", "variances"))) for key, frames in items.items()}
    elif VECTORS in kind.reads:
        items = {key: frames[0] for key, frames in items.items()}
    examples, names = Examples(items, [] if name == "glds" else [ubm]), list(items)
    kernel = kind.fit(Fitting(examples, names[:8], names[:8]))
    points = kernel.embed(examples, names)
    gram = kernel.gram(points).astype(float)
    np.testing.assert_allclose(gram, gram.T, atol=1e-5 * gram.max())
    np.testing.assert_allclose(kernel.diagonal(points), gram.diagonal(), atol=1e-4 * gram.max())
    values = np.linalg.eigvalsh(gram)
    assert values[-1] > 0
    assert values[0] > -1e-5 * values[-1]


@pytest.mark.parametrize("words", [*ON_THE_UBM, "bhattacharyya", "gaussian-kl", "prosody"])
def test_a_stored_kernel_scores_the_same_and_finds_the_targets(sv, scored, world, tmp_path, words):
    kind, *options = words.split()
    inputs = [world.ubm, *world.feats] if words in ON_THE_UBM else world.feats
    scores = scored(kind, *options, *inputs)
    targets, others = (np.array([scores[t] for t, label in world.trials.items() if label == same]) for same in (1, 0))
    assert kind in ("psk", "tokens", "prosody") or (targets[:, None] > others).mean() > 0.6
    sv("compute-kernel", kind, "--fit-only", *options, world.task, *inputs, tmp_path / "fitted.h5")
    assert toy.disagreement(scored("stored", tmp_path / "fitted.h5", *world.feats), scores) < 1e-3


@pytest.mark.parametrize("kind", ["bhattacharyya", "prosody"])
def test_kernels_whose_points_are_records_take_nap(sv, scored, world, tmp_path, kind):
    fitted, nap, task = tmp_path / "fitted.h5", tmp_path / "nap.h5", world.task
    sv("compute-kernel", kind, "--fit-only", task, *world.feats, fitted)
    sv("train-nap", "--rank", 2, task / "background", fitted, *world.feats, nap)
    assert 0.01 < toy.disagreement(scored("stored", nap, *world.feats), scored(kind, *world.feats)) < 2


def test_psk_scores(scored, world):
    ubm = toy.read_gmm(world.ubm)
    vectors = {name: naive.posteriors(ubm, frames).mean(axis=0) for name, frames in world.frames.items()}
    expected = naive.svm_scores(world, naive.linear(naive.standardised(world, vectors)))
    assert toy.disagreement(scored("psk", world.ubm, *world.feats), expected) < 0.01


def test_gumi_scores(sv, scored, world, tmp_path):
    (_, centres, spreads), gmms = toy.read_gmm(world.ubm), tmp_path / "gmms.h5"
    sv("map-adapt", "--adapt", "means,variances", world.ubm, *world.feats, gmms)
    means, variances = toy.read_rows(gmms, "means"), toy.read_rows(gmms, "variances")
    vectors = {name: ((means[name] - centres) / np.sqrt((variances[name] + spreads) / 2)).ravel() for name in means}
    assert toy.disagreement(scored("gumi", "--no-centre", gmms), naive.svm_scores(world, naive.linear(vectors))) < 0.01


@pytest.mark.parametrize("ratio", [True, False])
def test_anchor_scores(scored, world, ratio):
    ubm, pool = toy.read_gmm(world.ubm), np.reshape(world.ids["background"], (-1, 3))
    anchors = [naive.adapt_means(ubm, np.concatenate([world.frames[name] for name in own]), 10, 1) for own in pool]
    vectors = {
        name: (np.array([naive.log_likelihood(each, x) for each in anchors]) - ratio * naive.log_likelihood(ubm, x))
        / len(x)
        for name, x in world.frames.items()
    }
    expected = naive.svm_scores(world, naive.linear(naive.standardised(world, vectors)))
    found = scored("anchor", "--top", 0, "--ratio" if ratio else "--no-ratio", world.ubm, *world.feats)
    assert toy.disagreement(found, expected) < 0.01


@pytest.mark.parametrize(
    ("words", "message"),
    [("mllr --classes 9", "--classes"), ("cmllr --blocks 3,3", "--blocks"), ("cat --max-impostors 1", "two different")],
)
def test_settings_that_the_data_cannot_meet(sv, world, tmp_path, words, message):
    assert (
        message
        in sv("compute-kernel", *words.split(), world.task, world.ubm, *world.feats, tmp_path / "k", status=1).err
    )
