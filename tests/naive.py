"""The mathematics in plain float64, sharing nothing with the package. A GMM is (weights, means, variances)."""

import numpy as np
from scipy.special import logsumexp, softmax
from sklearn.svm import SVC


def log_joint(gmm, frames):
    weights, means, variances = gmm
    gaps = np.asarray(frames, float)[:, None] - means
    return np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + gaps**2 / variances).sum(axis=2)


def log_likelihood(gmm, frames):
    return logsumexp(log_joint(gmm, frames), axis=1).sum()


def posteriors(gmm, frames):
    return softmax(log_joint(gmm, frames), axis=1)


def adapt_means(ubm, frames, tau, iterations=2):
    gmm = ubm
    for _ in range(iterations):
        shares = posteriors(gmm, frames)
        gmm = ubm[0], (shares.T @ frames + tau * ubm[1]) / (shares.sum(axis=0)[:, None] + tau), ubm[2]
    return gmm


def mean_derivatives(gmm, frames):
    shares = posteriors(gmm, frames)
    return ((shares.T @ frames - shares.sum(axis=0)[:, None] * gmm[1]) / np.sqrt(gmm[2])).ravel() / len(frames)


def svm(gram, positives):
    labels = np.where(np.arange(len(gram)) < positives, 1, -1)
    weights = {1: (len(gram) - positives) / positives, -1: 1}
    return SVC(kernel="precomputed", C=1 / np.diag(gram).mean(), class_weight=weights, tol=1e-8).fit(gram, labels)


def svm_scores(world, kernel):
    """Score a toy.World, given kernel(model, names, others)."""
    scores = {}
    for model, own in world.enrolment.items():
        names = [*own, *world.ids["background"]]
        found = svm(kernel(model, names, names), len(own)).decision_function(kernel(model, world.ids["test"], names))
        scores |= {(model, name): value for name, value in zip(world.ids["test"], found, strict=True)}
    return scores


def standardised(world, vectors, deviation_from=None):
    """Apply the diagonal metric to a dict of vectors."""
    background, spread = (
        np.array([each[name] for name in world.ids["background"]]) for each in (vectors, deviation_from or vectors)
    )
    return {
        name: (each - background.mean(axis=0)) / spread.std(axis=0) / np.sqrt(len(each))
        for name, each in vectors.items()
    }


def linear(vectors):
    return lambda model, names, others: (
        np.array([vectors[name] for name in names]) @ np.array([vectors[name] for name in others]).T
    )


def random_gmm(generator, components, dim, spread=1.0):
    weights = generator.dirichlet(np.full(components, 5.0))
    return weights, generator.normal(0, spread, (components, dim)), generator.uniform(0.5, 1.5, (components, dim))
