"""The loops around a Gram matrix's large products: accumulating tiles, paired products, moments and packing."""
import numpy as np

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from sv._simd cimport LANES, splat, total_of, vec

cdef enum:
    SQUARE = 16  # side of the squares in which a triangle is mirrored


def accumulate(double[:, ::1] total, const float[:, ::1] part):
    """Add the float32 product over one slice of the features to a float64 total."""
    if total.shape[0] != part.shape[0] or total.shape[1] != part.shape[1]:
        raise ValueError("the tile and the total differ in shape")
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(total.shape[0]):
            for j in range(total.shape[1]):
                total[i, j] += part[i, j]


cdef double _dot(const float* a, const float* b, Py_ssize_t size) noexcept nogil:
    cdef vec[4] parts
    cdef double total = 0
    cdef Py_ssize_t k = 0, r, end
    while k + 4 * LANES <= size:
        end = min(size, k + 4096)
        for r in range(4):
            parts[r] = splat(0)
        while k + 4 * LANES <= end:
            for r in range(4):
                parts[r] += (<vec*>(a + k))[r] * (<vec*>(b + k))[r]
            k += 4 * LANES
        total += total_of(parts[0] + parts[1] + parts[2] + parts[3])
    for r in range(k, size):
        total += a[r] * b[r]
    return total


def paired(const float[:, ::1] a, const float[:, ::1] b, const int64_t[::1] left, const int64_t[::1] right):
    """Return a[left[k]] · b[right[k]] for each k."""
    if a.shape[1] != b.shape[1] or left.shape[0] != right.shape[0]:
        raise ValueError("the vectors or the indices differ in length")
    result = np.empty(left.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t k
    with nogil:
        for k in range(left.shape[0]):
            if not (0 <= left[k] < a.shape[0] and 0 <= right[k] < b.shape[0]):
                raise IndexError("a pair names a row that is not there")
            out[k] = _dot(&a[left[k], 0], &b[right[k], 0], a.shape[1])
    return result


def moments(const float[:, ::1] vectors):
    """Return each column's mean and variance, summed in float64 about the first row."""
    if not vectors.shape[0]:
        raise ValueError("there are no vectors")
    means, squares = np.zeros(vectors.shape[1]), np.zeros(vectors.shape[1])
    cdef double[::1] first = means, second = squares
    cdef double gap
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(1, vectors.shape[0]):
            for j in range(vectors.shape[1]):
                gap = <double>vectors[i, j] - vectors[0, j]
                first[j] += gap
                second[j] += gap * gap
    means /= vectors.shape[0]
    return means + np.asarray(vectors[0]), np.maximum(squares / vectors.shape[0] - means**2, 0)


def standardise(float[:, ::1] vectors, const float[::1] mean, const float[::1] scale):
    """Subtract the mean and multiply by the scale, in place."""
    if not vectors.shape[1] == mean.shape[0] == scale.shape[0]:
        raise ValueError("the vectors and the metric differ in length")
    cdef Py_ssize_t i, j
    with nogil:
        for i in range(vectors.shape[0]):
            for j in range(vectors.shape[1]):
                vectors[i, j] = (vectors[i, j] - mean[j]) * scale[j]


def pack(const float[:, ::1] gram):
    """Return the lower triangle, row after row."""
    cdef Py_ssize_t size = gram.shape[0], i
    if gram.shape[1] != size:
        raise ValueError("the matrix is not square")
    result = np.empty(size * (size + 1) // 2, np.float32)
    cdef float[::1] out = result
    with nogil:
        for i in range(size):
            memcpy(&out[i * (i + 1) // 2], &gram[i, 0], 4 * (i + 1))
    return result


def unpack(const float[::1] triangle, Py_ssize_t size):
    """Return the symmetric matrix whose lower triangle `pack` gave."""
    if not 0 <= size < 2**31 or triangle.shape[0] != size * (size + 1) // 2:
        raise ValueError("the triangle does not fit the matrix")
    result = np.empty((size, size), np.float32)
    cdef float[:, ::1] out = result
    cdef Py_ssize_t i, j, top
    with nogil:
        for top from 0 <= top < size by SQUARE:
            for i in range(top, min(top + SQUARE, size)):
                memcpy(&out[i, 0], &triangle[i * (i + 1) // 2], 4 * (i + 1))
            for j in range(min(top + SQUARE, size)):
                for i in range(max(top, j + 1), min(top + SQUARE, size)):
                    out[j, i] = out[i, j]
    return result
