"""The parametric and Fisher kernels, from features to scores, against plain float64."""

import naive
import numpy as np
import pytest
import toy


def supervectors(world):
    ubm = toy.read_gmm(world.ubm)
    return {name: naive.adapt_means(ubm, frames, 1)[1].ravel() for name, frames in world.frames.items()}


def centred(world, vectors):
    mean = np.mean([vectors[name] for name in world.ids["background"]], axis=0)
    return {name: vector - mean for name, vector in vectors.items()}


def test_gmm_scores_match_the_naive_ratio(sv, world, tmp_path):
    sv("score", "--top", 0, world.task, world.models, world.test, tmp_path / "scores")
    ubm, expected = toy.read_gmm(world.ubm), {}
    for model, own in world.enrolment.items():
        gmm = naive.adapt_means(ubm, np.concatenate([world.frames[name] for name in own]), 10)
        for name in world.ids["test"]:
            frames = world.frames[name]
            expected[model, name] = (naive.log_likelihood(gmm, frames) - naive.log_likelihood(ubm, frames)) / len(
                frames
            )
    assert toy.disagreement(toy.read_scores(tmp_path / "scores"), expected) < 0.01


def test_fisher_scores(scored, world):
    ubm = toy.read_gmm(world.ubm)
    vectors = {name: naive.mean_derivatives(ubm, frames) for name, frames in world.frames.items()}
    expected = naive.svm_scores(world, naive.linear(naive.standardised(world, vectors)))
    assert toy.disagreement(scored("fisher", world.ubm, *world.feats), expected) < 0.01


def test_parametric_scores(scored, world):
    expected = naive.svm_scores(world, naive.linear(naive.standardised(world, supervectors(world))))
    assert toy.disagreement(scored("parametric", world.gmms), expected) < 0.01


def test_identity_metric(scored, world):
    expected = naive.svm_scores(world, naive.linear(centred(world, supervectors(world))))
    assert toy.disagreement(scored("parametric", "--metric", "identity", world.gmms), expected) < 0.01


@pytest.mark.parametrize("offset", [0, 0.5])
def test_supervector_metric_on_the_sphere(scored, world, offset):
    weights, _, variances = toy.read_gmm(world.ubm)
    scale = np.sqrt(weights[:, None] / variances).ravel()
    lifted = {name: np.append(each * scale, offset) for name, each in centred(world, supervectors(world)).items()}
    expected = naive.svm_scores(world, naive.linear({name: v / np.linalg.norm(v) for name, v in lifted.items()}))
    found = scored("parametric", "--metric", "supervector", "--spherical", "--spherical-offset", offset, world.gmms)
    assert toy.disagreement(found, expected) < 0.01


def test_variance_features(sv, scored, world, tmp_path):
    gmms = tmp_path / "gmms.h5"
    sv("map-adapt", "--adapt", "means,variances", world.ubm, *world.feats, gmms)
    means, variances = toy.read_rows(gmms, "means"), toy.read_rows(gmms, "variances")
    vectors = {name: np.append(means[name], variances[name]).astype(float) for name in means}
    expected = naive.svm_scores(world, naive.linear(naive.standardised(world, vectors)))
    assert toy.disagreement(scored("parametric", "--space", "means,variances", gmms), expected) < 0.01
    refused = sv(
        "compute-kernel", "parametric", "--space", "variances", world.task, world.gmms, tmp_path / "k", status=2
    )
    assert "--adapt" in refused.err


@pytest.mark.parametrize("kind", ["fisher", "parametric", "derivative"])
def test_a_score_does_not_depend_on_other_models_or_trials(scored, world, tmp_path, kind):
    inputs = {
        "fisher": [world.ubm, *world.feats],
        "parametric": [world.gmms],
        "derivative": [world.models, *world.feats],
    }
    whole = scored(kind, *inputs[kind])
    model, name = list(world.trials)[30]
    task = world.variant(tmp_path / "task", models=[(model, *world.enrolment[model])], trials=[(model, name)])
    assert scored(kind, *inputs[kind], task=task) == {(model, name): pytest.approx(whole[model, name], abs=1e-4)}


def test_a_model_never_trains_against_its_own_speaker(scored, world):
    ubm = toy.read_gmm(world.ubm)
    vectors = {name: naive.mean_derivatives(ubm, frames) for name, frames in world.frames.items()}
    pool = np.array([vectors[name] for name in world.ids["enrol"]])
    kernel = naive.linear({name: (each - pool.mean(axis=0)) / pool.std(axis=0) for name, each in vectors.items()})
    expected = {}
    for model, own in world.enrolment.items():
        names = [*own, *(name for name in world.ids["enrol"] if name not in own)]
        found = naive.svm(kernel(model, names, names), len(own)).decision_function(
            kernel(model, world.ids["test"], names)
        )
        expected |= {(model, name): value for name, value in zip(world.ids["test"], found, strict=True)}
    assert toy.disagreement(scored("fisher", "--impostors", "enrol", world.ubm, *world.feats), expected) < 0.01


@pytest.mark.parametrize("kind", ["fisher", "derivative"])
def test_one_impostor_gives_finite_scores(scored, world, kind):
    scores = scored(kind, "--max-impostors", 1, world.ubm if kind == "fisher" else world.models, *world.feats)
    assert len(scores) == len(world.trials)
    assert np.isfinite(list(scores.values())).all()


def test_a_feature_without_variance_changes_nothing(scored, world, tmp_path):
    vectors = supervectors(world)
    plain = toy.write_archive(tmp_path / "a.h5", "vectors", vectors, vectors=list(vectors.values()))
    padded = toy.write_archive(tmp_path / "b.h5", "vectors", vectors, vectors=[[*v, 7.0] for v in vectors.values()])
    assert toy.disagreement(scored("vectors", padded), scored("vectors", plain)) < 1e-3
