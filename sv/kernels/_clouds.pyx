"""Sums over the frames that each component owns: of their monomials, or of any rows of values."""
import numpy as np

from libc.stdint cimport int32_t
from libc.string cimport memset

from sv._simd cimport LANES, TILE, splat, vec

cdef enum:
    ROWS = 2 * TILE  # monomials in a register tile, which is two vectors wide
    CHUNK = 64       # frames expanded at once


cdef int _check(const int32_t[::1] owners, Py_ssize_t frames, Py_ssize_t components) except -1 nogil:
    cdef Py_ssize_t t
    if owners.shape[0] != frames:
        raise ValueError("the frames and their alignment differ in length")
    for t in range(frames):
        if not 0 <= owners[t] < components:
            raise ValueError("a frame is aligned to a component that is not there")
    return 0


cdef inline void _tile(const float* lower, Py_ssize_t by_row, Py_ssize_t by_frame, const float* z, Py_ssize_t width,
                       Py_ssize_t count, float* sums) noexcept nogil:
    cdef vec[ROWS][2] total
    cdef Py_ssize_t t, r, c
    for r in range(ROWS):
        for c in range(2):
            total[r][c] = splat(0)
    for t in range(count):
        for r in range(ROWS):
            for c in range(2):
                total[r][c] += splat(lower[r * by_row + t * by_frame]) * (<vec*>(z + t * width))[c]
    for r in range(ROWS):
        for c in range(2):
            (<vec*>(sums + r * width))[c] += total[r][c]


cdef class MonomialSums:
    """Sums each monomial of z = [frame - centre, 1] as one of `lower`, of a degree less, times a last variable.

    Monomial k is lower[rows[k]]·z[lasts[k]], and is multiplied by weights[k].
    """

    cdef const int32_t[:, ::1] lower
    cdef const int32_t[::1] rows, lasts
    cdef const float[::1] weights
    cdef Py_ssize_t dim, width, height

    def __init__(self, Py_ssize_t dim, lower, rows, lasts, weights):
        if not (len(rows) == len(lasts) == len(weights) and 0 <= rows.min() <= rows.max() < len(lower)
                and all(0 <= each.min(initial=0) <= each.max(initial=0) <= dim for each in (lower, lasts))):
            raise ValueError("the monomials name variables that are not there")
        self.dim, self.lower, self.rows, self.lasts, self.weights = dim, lower, rows, lasts, weights
        self.width, self.height = (dim + 32) // 32 * 32, (len(lower) + ROWS - 1) // ROWS * ROWS

    cdef void _add(self, const float* z, Py_ssize_t count, float* columns, float* sums) noexcept nogil:
        cdef Py_ssize_t width = self.width, degree = self.lower.shape[1], t, d, k, first, start
        cdef float* products = columns + width * CHUNK
        cdef vec product
        if degree > 1:
            for t in range(count):
                for d in range(self.dim + 1):
                    columns[d * CHUNK + t] = z[t * width + d]
        if degree != 1:
            for k in range(self.lower.shape[0]):
                for t from 0 <= t < count by LANES:
                    product = splat(1)
                    for d in range(degree):
                        product *= (<vec*>(columns + self.lower[k, d] * CHUNK + t))[0]
                    (<vec*>(products + k * CHUNK + t))[0] = product
        for first from 0 <= first < self.height by ROWS:
            for start from 0 <= start <= self.dim by 2 * LANES:
                if degree == 1:
                    _tile(z + first, 1, width, z + start, width, count, sums + first * width + start)
                else:
                    _tile(products + first * CHUNK, CHUNK, 1, z + start, width, count, sums + first * width + start)

    def __call__(self, const float[:, ::1] frames, const int32_t[::1] owners, const float[:, ::1] centres,
                 const float[::1] scales, float[:, ::1] out):
        """Write each component's sums, times its scale."""
        cdef Py_ssize_t components = centres.shape[0], dim = self.dim, width = self.width, m, t, k, d, count, start
        if not (frames.shape[1] == centres.shape[1] == dim and scales.shape[0] == out.shape[0] == components
                and out.shape[1] == self.rows.shape[0]):
            raise ValueError("the frames, the centres and the monomials differ in shape")
        cdef int32_t[::1] indices = np.zeros(components + 2 + frames.shape[0], np.int32)
        cdef float[::1] workspace = np.zeros((2 * width + self.height) * CHUNK + self.height * width + 16, np.float32)
        cdef int32_t* starts = &indices[0]
        cdef int32_t* order = starts + components + 2
        cdef float* z = <float*>((<size_t>&workspace[0] + 63) & ~<size_t>63)
        cdef float* sums = z + CHUNK * width
        cdef const float* frame
        cdef const float* centre
        with nogil:
            _check(owners, frames.shape[0], components)
            for t in range(frames.shape[0]):
                starts[owners[t] + 2] += 1
            for m in range(components):
                starts[m + 2] += starts[m + 1]
            for t in range(frames.shape[0]):
                order[starts[owners[t] + 1]] = t
                starts[owners[t] + 1] += 1
            for t in range(CHUNK):
                z[t * width + dim] = 1
            for m in range(components):
                memset(sums, 0, 4 * self.height * width)
                centre = &centres[m, 0]
                for start from starts[m] <= start < starts[m + 1] by CHUNK:
                    count = min(<Py_ssize_t>CHUNK, starts[m + 1] - start)
                    for t in range(count):
                        frame = &frames[order[start + t], 0]
                        if dim < LANES:
                            for d in range(dim):
                                z[t * width + d] = frame[d] - centre[d]
                            continue
                        for k from 0 <= k < dim by LANES:
                            d = min(k, dim - LANES)
                            (<vec*>(z + t * width + d))[0] = (<vec*>(frame + d))[0] - (<vec*>(centre + d))[0]
                    self._add(z, count, sums + self.height * width, sums)
                for k in range(out.shape[1]):
                    out[m, k] = sums[self.rows[k] * width + self.lasts[k]] * self.weights[k] * scales[m]


def add_rows(const float[:, ::1] values, const int32_t[::1] owners, float[:, ::1] sums):
    """Add each row of values to the sums of the component that owns it."""
    if values.shape[1] != sums.shape[1]:
        raise ValueError("the values and the sums differ in width")
    cdef Py_ssize_t t, k, width = values.shape[1]
    cdef const float* row
    cdef float* total
    with nogil:
        _check(owners, values.shape[0], sums.shape[0])
        for t in range(values.shape[0]):
            row, total = &values[t, 0], &sums[owners[t], 0]
            for k in range(width):
                total[k] += row[k]
