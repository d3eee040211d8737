"""Each component's full second moments, and the row-by-row search for a transform of the frames."""
import numpy as np

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t

from sv._simd cimport LANES, splat, vec

from sv.arrays import aligned


def moments(const float[:, ::1] frames, const int32_t[:, ::1] components, const float[:, ::1] posteriors,
            const float[:, ::1] origins, bint second):
    """Return Σγζζᵀ for ζ = [1, frame - the component's origin], or without `second` only its first row."""
    cdef Py_ssize_t dim = frames.shape[1], rows = dim + 1 if second else 1, vectors = dim // LANES + 1
    if not (frames.shape[0] == components.shape[0] == posteriors.shape[0] and origins.shape[1] == dim
            and components.shape[1] == posteriors.shape[1]):
        raise ValueError("the frames, the posteriors and the origins differ in shape")
    result = aligned(origins.shape[0], rows, vectors * LANES)
    cdef float[:, :, ::1] sums = result
    cdef float[::1] extended = aligned(vectors * LANES)
    cdef vec* source = <vec*>&extended[0]
    cdef vec* row
    cdef vec weight
    cdef Py_ssize_t t, k, m, i, v
    extended[0] = 1
    with nogil:
        for t in range(frames.shape[0]):
            for k in range(components.shape[1]):
                if posteriors[t, k] == 0:
                    continue
                m = components[t, k]
                if not 0 <= m < origins.shape[0]:
                    raise ValueError("the shortlist names a component that the model lacks")
                for i in range(dim):
                    extended[i + 1] = frames[t, i] - origins[m, i]
                row = <vec*>&sums[m, 0, 0]
                for i in range(rows):
                    weight = splat(posteriors[t, k] * extended[i])
                    for v in range(vectors):
                        row[v] += weight * source[v]
                    row += vectors
    return result[:, :, : dim + 1]


cdef inline void _combine(const double* weights, const double* rows, Py_ssize_t count, Py_ssize_t size,
                          double* out) noexcept nogil:
    cdef Py_ssize_t j, k
    for k in range(size):
        out[k] = 0
    for j in range(count):
        for k in range(size):
            out[k] += weights[j] * rows[j * size + k]


def search_rows(const double[:, :, ::1] inverses, const double[:, ::1] linear, double frames, int sweeps,
                double tolerance):
    """Return the W = [b A] that maximises frames·log|det A| + Σ (wᵢ·kᵢ - ½ wᵢGᵢwᵢᵀ), given each Gᵢ⁻¹ and Gᵢ⁻¹kᵢ.

    It starts from the identity, and stops when a sweep moves no row by `tolerance`, relative to the others.
    """
    cdef Py_ssize_t dim = linear.shape[0], size = dim + 1, i, j, k
    if not (inverses.shape[0] == dim > 0 and inverses.shape[1] == inverses.shape[2] == linear.shape[1] == size):
        raise ValueError("the statistics differ in shape")
    result = np.eye(dim, size, 1)
    # Row i of the inverse transpose is row i of the cofactors, over the determinant.
    cdef double[:, ::1] transform = result, dual = np.eye(dim)
    cdef double[::1] along = np.empty(size), own = np.empty(dim)
    cdef double quadratic, slope, step, overlap, moved
    cdef int sweep
    with nogil:
        for sweep in range(sweeps):
            moved = 0
            for i in range(dim):
                _combine(&dual[i, 0], &inverses[i, 1, 0], dim, size, &along[0])
                quadratic = slope = 0
                for j in range(dim):
                    quadratic += dual[i, j] * along[j + 1]
                    slope += dual[i, j] * linear[i, j + 1]
                # Of the two roots this one keeps the determinant positive, so the transform never reflects.
                step = (sqrt(slope * slope + 4 * quadratic * frames) - slope) / (2 * quadratic)
                for j in range(size):
                    transform[i, j] = step * along[j] + linear[i, j]
                overlap = step * quadratic + slope
                moved = max(moved, fabs(overlap - 1))
                for k in range(dim):
                    own[k] = dual[i, k] / overlap
                for j in range(dim):
                    overlap = 0
                    for k in range(dim):
                        overlap += dual[j, k] * transform[i, k + 1]
                    if j != i:
                        moved = max(moved, fabs(overlap))
                    for k in range(dim):
                        dual[j, k] -= overlap * own[k]
                for k in range(dim):
                    dual[i, k] = own[k]
            if moved < tolerance:
                break
    return result
