"""GMM statistics in blocked float32 NumPy: statistics_numpy.py ORDER UBM FEATS OUT.npy

Order 2 sums over all the frames, as a pass of EM does. Order 1 gives each utterance's MAP means.
"""

import sys

import h5py
import numpy as np

BLOCK, TAU = 256, 10

order, ubm, feats, output = int(sys.argv[1]), *sys.argv[2:]
with h5py.File(ubm) as file:
    weights, means, variances = (file[name][()] for name in ("weights", "means", "variances"))
dim = means.shape[1]
constants = np.log(weights) - 0.5 * (np.log(2 * np.pi * variances) + means**2 / variances).sum(axis=1)
coefficients = np.vstack([(means / variances).T, constants, -0.5 / variances.T]).astype(np.float32)


def sums(frames: np.ndarray) -> np.ndarray:
    expanded = np.hstack([frames, np.ones((len(frames), 1), np.float32), frames**2])
    total = np.zeros((order * dim + 1, len(weights)), np.float32)
    for start in range(0, len(frames), BLOCK):
        block = expanded[start : start + BLOCK]
        shares = block @ coefficients
        shares -= shares.max(axis=1, keepdims=True)
        # Denormal numbers would make this many times slower.
        np.exp(np.maximum(shares, -60, out=shares), out=shares)
        total += (block[:, : len(total)] / shares.sum(axis=1, keepdims=True)).T @ shares
    return total.T


with h5py.File(feats) as file:
    offsets, frames = file["offsets"][()], file["frames"]
    found = (sums(frames[offsets[k] : offsets[k + 1]]) for k in range(len(offsets) - 1))
    if order == 2:
        np.save(output, sum(each.astype(np.float64) for each in found))
    else:
        prior = (TAU * means).astype(np.float32)
        np.save(output, [(each[:, :dim] + prior) / (each[:, dim:] + TAU) for each in found])
