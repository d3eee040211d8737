"""The divergence kernels, from GMMs to scores, against plain float64."""

from functools import cache

import h5py
import naive
import naive_divergences as plain
import numpy as np
import pytest
import toy

KINDS = {
    "matched-pair": ((), plain.matched_pair),
    "variational": ((), plain.variational),
    "variational-bound": (("--iterations", 4, "--tolerance", 0), lambda a, b: plain.bound(a, b, 4)),
}


def read_gmms(*paths):
    found = {}
    for path in paths:
        with h5py.File(path) as file:
            for row, name in enumerate(file["ids"].asstr()):
                keys = ("weights", "means", "variances")
                found[name] = tuple(np.float64(file[key][row] if key in file else file["ubm"][key]) for key in keys)
    return found


def kernel_of(value):
    value = cache(value)
    return lambda model, names, others: np.array([[value(*sorted((a, b))) for b in others] for a in names])


def exponential(gmms, divergence, alpha):
    def value(a, b):
        return 1 if a == b else np.exp(-alpha * (divergence(gmms[a], gmms[b]) + divergence(gmms[b], gmms[a])))

    return kernel_of(value)


@pytest.fixture(scope="module")
def mixed(sv, world, tmp_path_factory):
    """Archives in which every other utterance is adapted from a second UBM, by that UBM's size."""
    folder, names, found = tmp_path_factory.mktemp("mixed"), list(world.frames), {}
    halves = [
        toy.write_features(folder / f"{k}.h5", {name: world.frames[name] for name in names[k::2]}) for k in (0, 1)
    ]
    sv("map-adapt", "--tau", 1, world.ubm, halves[0], folder / "first.h5")
    for size in (5, 8):
        sv("train-ubm", "--components", size, halves[1], folder / f"ubm{size}.h5")
        sv("map-adapt", "--tau", 1, folder / f"ubm{size}.h5", halves[1], folder / f"second{size}.h5")
        found[size] = folder / "first.h5", folder / f"second{size}.h5"
    return found


@pytest.mark.parametrize("kind", KINDS)
def test_scores(scored, world, kind):
    words, divergence = KINDS[kind]
    expected = naive.svm_scores(world, exponential(read_gmms(world.gmms), divergence, 0.7))
    assert toy.disagreement(scored(kind, *words, "--alpha", 0.7, world.gmms), expected) < 0.01


@pytest.mark.parametrize("kind", ["matched-pair", "variational"])
def test_alpha_comes_from_the_impostors_median(scored, world, kind):
    gmms, names, divergence = read_gmms(world.gmms), world.ids["background"], KINDS[kind][1]
    squared = np.array([[divergence(gmms[a], gmms[b]) for b in names] for a in names])
    alpha = 1 / np.median((squared + squared.T)[np.triu_indices(len(names), 1)])
    assert toy.disagreement(scored(kind, world.gmms), scored(kind, "--alpha", alpha, world.gmms)) < 2e-3


def test_matched_pair_is_a_gaussian_kernel_on_supervectors(scored, world):
    gaussian = scored("parametric", "--metric", "supervector", "--static", "gaussian", "--sigma", 2, world.gmms)
    assert toy.disagreement(scored("matched-pair", "--alpha", 1 / 8, world.gmms), gaussian) < 2e-3


@pytest.mark.parametrize("kind", ["matched-pair", "variational"])
def test_model_normalisation(scored, world, kind):
    ubm, gmms = toy.read_gmm(world.ubm), read_gmms(world.gmms)
    for name, gmm in gmms.items():
        gmms[name] = ubm[0], ubm[1] + (gmm[1] - ubm[1]) / np.sqrt(plain.matched_pair(gmm, ubm)), ubm[2]
    expected = naive.svm_scores(world, exponential(gmms, KINDS[kind][1], 0.3))
    assert toy.disagreement(scored(kind, "--alpha", 0.3, "--normalise-models", world.gmms), expected) < 0.01


@pytest.mark.parametrize("kind", ["matched-pair", "variational"])
def test_polarisation(scored, world, kind):
    ubm, gmms, divergence = toy.read_gmm(world.ubm), read_gmms(world.gmms), KINDS[kind][1]

    def squared(a, b):
        return divergence(a, b) + divergence(b, a)

    origin = {name: squared(gmm, ubm) for name, gmm in gmms.items()}
    expected = naive.svm_scores(world, kernel_of(lambda a, b: origin[a] + origin[b] - squared(gmms[a], gmms[b])))
    assert toy.disagreement(scored(kind, "--polarise", world.gmms), expected) < 0.01


@pytest.mark.parametrize("kind", ["matched-pair", "variational"])
def test_adapted_weights_and_variances(sv, scored, world, tmp_path, kind):
    sv("map-adapt", "--adapt", "means,variances,weights", world.ubm, *world.feats, gmms := tmp_path / "gmms.h5")
    expected = naive.svm_scores(world, exponential(read_gmms(gmms), KINDS[kind][1], 1))
    assert toy.disagreement(scored(kind, "--alpha", 1, gmms), expected) < 0.01


@pytest.mark.parametrize(("kind", "size"), [("matched-pair", 8), ("variational", 5), ("variational-bound", 5)])
def test_several_ubms_in_either_order(scored, world, mixed, kind, size):
    words, divergence = KINDS[kind]
    words = [*words, "--alpha", 0.5, *["--mixed-ubms"] * (kind == "matched-pair")]
    found = scored(kind, *words, *mixed[size])
    assert (
        toy.disagreement(found, naive.svm_scores(world, exponential(read_gmms(*mixed[size]), divergence, 0.5))) < 0.01
    )
    assert scored(kind, *words, *mixed[size][::-1]) == found


@pytest.mark.parametrize(
    ("words", "size", "remedy"),
    [
        (["matched-pair"], 8, "--mixed-ubms"),
        (["matched-pair", "--mixed-ubms"], 5, "variational"),
        (["parametric"], 8, "one UBM"),
    ],
)
def test_other_kernels_refuse_several_ubms(sv, world, mixed, tmp_path, words, size, remedy):
    assert remedy in sv("compute-kernel", *words, world.task, *mixed[size], tmp_path / "k.h5", status=1).err


def test_gmms_that_were_not_adapted_alike_are_refused(sv, world, tmp_path):
    sv("map-adapt", world.ubm, world.background, tmp_path / "a.h5")
    sv("map-adapt", "--adapt", "means,variances", world.ubm, world.enrol, world.test, tmp_path / "b.h5")
    words = "compute-kernel", "matched-pair", world.task, tmp_path / "a.h5", tmp_path / "b.h5", tmp_path / "k.h5"
    assert "alike" in sv(*words, status=1).err


@pytest.mark.parametrize("kind", KINDS)
def test_one_impostor_needs_alpha(sv, scored, world, tmp_path, kind):
    refused = sv("compute-kernel", kind, "--max-impostors", 1, world.task, world.gmms, tmp_path / "k.h5", status=1)
    assert "--alpha" in refused.err
    assert np.isfinite(list(scored(kind, "--max-impostors", 1, "--alpha", 1, world.gmms).values())).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_stored_kernel_scores_one_trial_as_the_whole_run_did(sv, scored, world, tmp_path, kind):
    whole = scored(kind, world.gmms)
    sv("compute-kernel", kind, "--fit-only", world.task, world.gmms, tmp_path / "fitted.h5")
    model, name = list(world.trials)[30]
    task = world.variant(tmp_path / "task", models=[(model, *world.enrolment[model])], trials=[(model, name)])
    found = scored("stored", tmp_path / "fitted.h5", world.gmms, task=task)
    assert found == {(model, name): pytest.approx(whole[model, name], abs=1e-3)}


def test_nap_comes_before_the_exponential(sv, scored, world, tmp_path):
    """A second UBM that no utterance uses takes matched-pair off its explicit path, and must change nothing."""
    ubm = dict(zip(("ubm__weights", "ubm__means", "ubm__variances"), toy.read_gmm(world.ubm), strict=True))
    ubm["ubm__means"] = ubm["ubm__means"] + 0.1
    other = toy.write_archive(tmp_path / "other.h5", "adapted-gmms", ["unused"], means=ubm["ubm__means"][None], **ubm)
    found = []
    for index, inputs in enumerate([[world.gmms], [world.gmms, other]]):
        fitted, nap = tmp_path / f"fitted{index}.h5", tmp_path / f"nap{index}.h5"
        sv("compute-kernel", "matched-pair", "--mixed-ubms", "--fit-only", world.task, *inputs, fitted)
        sv("train-nap", "--rank", 2, world.task / "background", fitted, *inputs, nap)
        found.append(scored("stored", nap, *inputs))
    assert toy.disagreement(*found) < 0.01
    assert toy.disagreement(found[0], scored("matched-pair", world.gmms)) > 0.1
