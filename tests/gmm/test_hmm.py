from itertools import product

import numpy as np
import pytest

from sv.gmm.hmm import Hmm, train_hmm


@pytest.mark.parametrize("length", [1, 2, 3, 6])
def test_path_posteriors_match_a_sum_over_all_paths(length):
    generator, symbols = np.random.default_rng(0), np.array([0, 3, 1, 1, 2])
    hmm = Hmm(generator.dirichlet([1] * 3), generator.dirichlet([1] * 3, 3), generator.dirichlet([1] * 4, 3).T)
    expected, total = np.zeros((6 - length, *[3] * length)), 0
    for path in product(range(3), repeat=5):
        joint = hmm.initial[path[0]] * hmm.transitions[path[:-1], path[1:]].prod() * hmm.emissions[symbols, path].prod()
        total += joint
        for start in range(6 - length):
            expected[(start, *path[start : start + length])] += joint
    np.testing.assert_allclose(hmm.paths(symbols, length), expected.reshape(-1, 3**length) / total)


def test_training_finds_planted_states():
    generator = np.random.default_rng(0)
    states = np.cumsum(generator.random((20, 300)) < 0.1, axis=1) % 2
    sequences = [*(2 * states + generator.integers(2, size=states.shape)), np.zeros(0, int)]
    hmm = train_hmm(sequences, 4, 2, 30)
    np.testing.assert_allclose(hmm.transitions, [[0.9, 0.1], [0.1, 0.9]], atol=0.02)
    np.testing.assert_allclose(np.sort(hmm.emissions), [[0, 0.5]] * 4, atol=0.03)
