"""Divergences between GMMs in plain float64, as Hershey and Olsen (2007) give them."""

import numpy as np


def components(a, b):
    """KL between each component of a and each of b."""
    means, variances = a[1][:, None], a[2][:, None]
    return 0.5 * (np.log(b[2] / variances) + (variances + (means - b[1]) ** 2) / b[2] - 1).sum(axis=2)


def matched_pair(a, b):
    return a[0] @ (np.log(a[0] / b[0]) + components(a, b).diagonal())


def variational(a, b):
    return a[0] @ np.log((np.exp(-components(a, a)) @ a[0]) / (np.exp(-components(a, b)) @ b[0]))


def bound(a, b, iterations):
    divergences, v = components(a, b), np.outer(a[0], b[0])
    for _ in range(iterations):
        q = v * np.exp(-divergences) + 1e-300
        q *= (a[0] / q.sum(axis=1))[:, None]
        value = (q * (np.log(q / v) + divergences)).sum()
        v = q * b[0] / q.sum(axis=0)
    return value
