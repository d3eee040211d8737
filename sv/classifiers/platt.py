"""Turning an SVM's decisions into probabilities (Platt, 2000)."""

import numpy as np

from sv.arrays import FloatArray


def fit_sigmoid(positive: FloatArray, negative: FloatArray) -> tuple[float, float]:
    """Return the slope and offset for which slope·decision + offset is the log odds at equal priors.

    Platt's targets stop short of 0 and 1, which keeps the slope finite when the classes do not overlap.
    """
    counts = np.array([len(positive), len(negative)])
    inputs = np.column_stack([np.concatenate([positive, negative]), np.ones(counts.sum())])
    targets, weights = np.repeat(np.array([counts[0] + 1, 1]) / (counts + 2), counts), np.repeat(1 / counts, counts)

    def loss(line: FloatArray) -> float:
        return float(weights @ (np.logaddexp(0, inputs @ line) - targets * (inputs @ line)))

    line: FloatArray = np.zeros(2)
    least = loss(line)
    for _ in range(100):
        shares = (1 + np.tanh(inputs @ line / 2)) / 2
        gradient = weights * (shares - targets) @ inputs
        if np.abs(gradient).max() < 1e-7:
            break
        step = np.linalg.solve(inputs.T * (weights * shares * (1 - shares)) @ inputs + 1e-12 * np.eye(2), gradient)
        while (found := loss(line - step)) > least:
            step /= 2
        line, least = line - step, found
    return float(line[0]), float(line[1])
