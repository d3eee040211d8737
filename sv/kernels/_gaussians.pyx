"""Bhattacharyya distances between Gaussians with full covariances, one pair in each lane of a vector."""
import numpy as np

from sv._simd cimport LANES, larger, log_of, splat, vec

from sv.arrays import aligned


cdef inline vec _terms(vec* work, vec* scaled, vec* inverses, Py_ssize_t dim) noexcept nogil:
    """Return ½ log det S + ⅛ dᵀS⁻¹d from S's lower triangle and then d, by an LDLᵀ factorisation in place."""
    cdef vec total = splat(0), value = splat(0)
    cdef vec* row = work
    cdef vec* other
    cdef Py_ssize_t i, j, k
    for i in range(dim + 1):
        other = work
        for j in range(i):
            value = row[j]
            for k in range(j):
                value -= scaled[k] * other[k]
            scaled[j] = value
            row[j] = value * inverses[j]
            other += j + 1
        value = splat(0)
        for k in range(i):
            value += scaled[k] * row[k]
        if i == dim:
            break
        value = larger(row[i] - value, splat(1e-12))
        inverses[i] = splat(1) / value
        total += log_of(value)
        row += i + 1
    return splat(0.5) * total + splat(0.125) * value


def average_terms(const float[:, ::1] a, const float[:, ::1] b, Py_ssize_t dim):
    """Return ½ log det S + ⅛ dᵀS⁻¹d, where S is the average covariance and d the difference of the means.

    A Gaussian is a row: the lower triangle of its covariance, and then its mean.
    """
    cdef Py_ssize_t triangle = dim * (dim + 1) // 2, size = triangle + dim, first, lane, j, k
    if not (dim > 0 and a.shape[1] == b.shape[1] == size):
        raise ValueError("the Gaussians differ in dimension")
    result = np.empty((b.shape[0], a.shape[0] + LANES), np.float32)
    cdef float[:, ::1] out = result, space = aligned(2 * size + 2 * dim, LANES)
    cdef vec* tile = <vec*>&space[0, 0]
    cdef vec* work = tile + size
    with nogil:
        for first from 0 <= first < a.shape[0] by LANES:
            for lane in range(LANES):
                for k in range(size):
                    space[k, lane] = a[min(first + lane, a.shape[0] - 1), k]
            for j in range(b.shape[0]):
                for k in range(triangle):
                    work[k] = splat(0.5) * (tile[k] + splat(b[j, k]))
                for k in range(triangle, size):
                    work[k] = tile[k] - splat(b[j, k])
                (<vec*>&out[j, first])[0] = _terms(work, work + size, work + size + dim, dim)
    return result[:, : a.shape[0]].T
