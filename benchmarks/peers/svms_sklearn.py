"""One SVM per model with scikit-learn, at the C, weights and tolerance of train-svm: svms_sklearn.py KERNEL.npz"""

import sys

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

with np.load(sys.argv[1]) as stored:
    impostors, rows, diagonal = stored["gram"], stored["rows"], stored["diagonal"]
gram, labels = np.pad(impostors.astype(np.float64), (1, 0)), np.append(1, -np.ones(len(impostors), int))
with config_context(assume_finite=True, skip_parameter_validation=True):
    for row, own in zip(rows, diagonal, strict=True):
        gram[0] = gram[:, 0] = np.append(own, row)
        weights = {1: len(impostors), -1: 1}
        SVC(kernel="precomputed", C=1 / gram.diagonal().mean(), class_weight=weights, tol=1e-4).fit(gram, labels)
