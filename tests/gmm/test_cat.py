from itertools import islice

import naive
import numpy as np
import pytest
import toy
from scipy.optimize import approx_fprime

from sv.gmm.cat import train_clusters
from sv.gmm.model import Gmm
from sv.gmm.regression import grow_tree


def training(ubm, speakers, classes, clusters):
    def align(model_of):
        return (model_of(index).statistics(frames, True) for index, frames in enumerate(speakers))

    return train_clusters(ubm, grow_tree(ubm, classes), align, len(speakers), clusters)


def log_likelihood(model, weights, frames):
    means = model.canonical.means.copy()
    for own, components in zip(weights, model.tree.members, strict=True):
        means[components] += np.einsum("p,mpd->md", own, model.directions[components])
    return naive.log_likelihood((model.canonical.weights, means, model.canonical.variances), frames)


@pytest.mark.parametrize("classes", [1, 3])
def test_the_likelihood_rises(world, classes):
    ubm, speakers = Gmm(*toy.read_gmm(world.ubm)), [world.frames[name] for name in world.ids["background"]]
    values = [sum(naive.log_likelihood(toy.read_gmm(world.ubm), frames) for frames in speakers)]
    for model, weights in islice(training(ubm, speakers, classes, 4), 6):
        values.append(sum(log_likelihood(model, *each) for each in zip(weights, speakers, strict=True)))
    assert (np.diff(values) > 0).all()


def test_planted_clusters_and_variances_are_found():
    generator = np.random.default_rng(0)
    weights, means, variances = naive.random_gmm(generator, 6, 4, spread=5)
    directions = generator.normal(0, 0.4, (2, 24))
    voices = means + (generator.normal(size=(40, 2)) @ directions).reshape(40, 6, 4)
    speakers = [Gmm(weights, each, variances).sample(1000, generator) for each in voices]
    model, found = next(islice(training(Gmm(weights, means, 1.5 * variances), speakers, 1, 2), 4, None))
    assert np.sqrt(np.mean(([model.adapted(each).means for each in found] - voices) ** 2)) < 0.05
    np.testing.assert_allclose(model.canonical.variances, variances, rtol=0.1)


def test_derivatives_match_finite_differences(world):
    ubm, speakers = Gmm(*toy.read_gmm(world.ubm)), [world.frames[name] for name in world.ids["background"]]
    model, _ = next(islice(training(ubm, speakers, 2, 3), 1, None))
    frames = world.frames[world.ids["test"][0]]
    found = model.slopes(model.canonical.statistics(frames).deviations(model.canonical.means)[None]).ravel()
    expected = approx_fprime(np.zeros(6), lambda weights: log_likelihood(model, weights.reshape(2, 3), frames), 1e-6)
    np.testing.assert_allclose(found, expected, atol=2e-3 * np.abs(expected).max())
