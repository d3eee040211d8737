"""The forward and backward recursions of a hidden Markov model."""
import numpy as np


def forward_backward(const double[::1] initial, const double[:, ::1] transitions, const double[:, ::1] emissions):
    """Return α and β, scaled so that αβ is each state's posterior, and each symbol's probability given the earlier."""
    cdef Py_ssize_t count = emissions.shape[0], states = emissions.shape[1], t, p, q
    if not initial.shape[0] == transitions.shape[0] == transitions.shape[1] == states:
        raise ValueError("the model and the emissions differ in their states")
    result = np.empty((count, states)), np.ones((count, states)), np.zeros(count)
    cdef double[:, ::1] alpha = result[0], beta = result[1]
    cdef double[::1] scale = result[2]
    cdef double total
    with nogil:
        for t in range(count):
            for q in range(states):
                total = 0 if t else initial[q]
                for p in range(states if t else 0):
                    total += alpha[t - 1, p] * transitions[p, q]
                alpha[t, q] = total * emissions[t, q]
                scale[t] += alpha[t, q]
            for q in range(states):
                alpha[t, q] /= scale[t]
        for t in range(count - 1, 0, -1):
            for p in range(states):
                total = 0
                for q in range(states):
                    total += transitions[p, q] * emissions[t, q] * beta[t, q]
                beta[t - 1, p] = total / scale[t]
    return result
