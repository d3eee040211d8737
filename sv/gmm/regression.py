"""Regression classes: a binary tree over a GMM's components, in which near ones share a leaf (Leggetter, 1995)."""

from functools import cached_property

import numpy as np

from sv.arrays import BoolArray, FloatArray, IntArray, groups
from sv.errors import DataError
from sv.gmm.model import Gmm
from sv.records import Record


class RegressionTree(Record, tag="regression-tree"):
    """Node 0 is the root, and a node comes after its parent. The leaves, in order, are the classes."""

    parents: IntArray  # (nodes), with the root as its own
    leaves: IntArray  # (components): the node of each

    @cached_property
    def members(self) -> list[IntArray]:
        """The components of each class."""
        return [components for _, components in groups(self.leaves)]

    @cached_property
    def _paths(self) -> list[list[int]]:
        paths = [[leaf] for leaf in np.unique(self.leaves).tolist()]
        for path in paths:
            while path[-1]:
                path.append(int(self.parents[path[-1]]))
        return paths

    def pools(self, occupancy: FloatArray, least: float) -> list[tuple[list[int], list[int]]]:
        """Return, for each transform to estimate, the classes whose data it takes and the classes that use it.

        A class uses the nearest node above it that has `least` frames, or failing that the root.
        """
        frames = np.zeros(len(self.parents))
        for path, components in zip(self._paths, self.members, strict=True):
            frames[path] += occupancy[components].sum()
        chosen = np.array([next((node for node in path if frames[node] >= least), 0) for path in self._paths])
        return [
            ([index for index, path in enumerate(self._paths) if node in path], users.tolist())
            for node, users in groups(chosen)
        ]


def _halve(points: FloatArray, weights: FloatArray) -> BoolArray:
    """Return two clusters by weighted k-means, started from a cut across the principal axis."""
    centred = points - np.average(points, 0, weights)
    axis = np.linalg.eigh((centred.T * weights) @ centred)[1][:, -1]
    side = centred @ (axis * np.sign(axis[np.abs(axis).argmax()])) > 0
    if side.all() or not side.any():
        return np.arange(len(points)) % 2 > 0
    for _ in range(20):
        first, second = (np.average(centred[part], 0, weights[part]) for part in (~side, side))
        side = (centred - (first + second) / 2) @ (second - first) > 0
    return side


def grow_tree(gmm: Gmm, classes: int) -> RegressionTree:
    """Halve the heaviest leaf until there are enough, which gives the classes similar amounts of data."""
    if classes > gmm.components:
        raise DataError(f"the UBM has {gmm.components} components, too few for {classes} classes. Lower --classes.")
    points, weights = gmm.means / np.sqrt(gmm.weights @ gmm.variances), np.maximum(gmm.weights, 1e-10)
    parents, leaves = [0], np.zeros(gmm.components, np.int64)
    for _ in range(classes - 1):
        node = int((np.bincount(leaves, weights) * (np.bincount(leaves) > 1)).argmax())
        inside = leaves == node
        leaves[inside] = len(parents) + _halve(points[inside], weights[inside])
        parents += [node, node]
    return RegressionTree(np.array(parents), leaves)
