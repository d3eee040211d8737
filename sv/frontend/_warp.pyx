"""Feature warping by counting, with no sorting.

Values are compared as 16-bit keys, one dimension in each lane of a vector. Where a key has an equal in its window,
which is about once in a hundred, the values themselves are counted. So every rank is exact.
"""
import numpy as np

from sv._simd cimport (LANES, SHORT_LANES, count_greater, count_greater_shorts, short_zeros, shorts, splat, total_of,
                       vec)

cdef enum:
    GROUP = 4  # frames ranked together against the part of the window that they share
    LONGEST_WINDOW = 32767  # beyond which counts overflow 16 bits


cdef void _keys(const float* values, Py_ssize_t count, Py_ssize_t dim, Py_ssize_t lanes, short* keys) noexcept nogil:
    """Spread each of `lanes` columns over the range of 16 bits, in a way that never reverses two values."""
    cdef float[SHORT_LANES] low, high, scale
    cdef Py_ssize_t t, d
    for d in range(lanes):
        low[d] = high[d] = values[d]
    for t in range(count):
        for d in range(lanes):
            low[d], high[d] = min(low[d], values[t * dim + d]), max(high[d], values[t * dim + d])
    for d in range(lanes):
        scale[d] = 65000 / max(high[d] - low[d], <float>1e-30)
    for t in range(count):
        for d in range(lanes):
            keys[t * SHORT_LANES + d] = <int>((values[t * dim + d] - low[d]) * scale[d]) - 32500


cdef Py_ssize_t _exact_place(const float* window, Py_ssize_t size, float value) noexcept nogil:
    cdef vec below = splat(0), above = splat(0)
    cdef Py_ssize_t s, place = size, whole = size // LANES
    for s in range(whole):
        below = count_greater(below, splat(value), (<vec*>window)[s])
        above = count_greater(above, (<vec*>window)[s], splat(value))
    for s in range(whole * LANES, size):
        place += <int>(value > window[s]) - <int>(window[s] > value)
    return place + <Py_ssize_t>total_of(below - above)


cdef inline void _count(const shorts* keys, Py_ssize_t start, Py_ssize_t end, const shorts* own,
                        const Py_ssize_t frames, shorts* below, shorts* above) noexcept nogil:
    """For each of some frames, count on through keys[start:end]."""
    cdef shorts[GROUP] value, less, more
    cdef Py_ssize_t r, s
    for r in range(frames):
        value[r], less[r], more[r] = own[r], below[r], above[r]
    for s in range(start, end):
        for r in range(frames):
            less[r] = count_greater_shorts(less[r], value[r], keys[s])
            more[r] = count_greater_shorts(more[r], keys[s], value[r])
    for r in range(frames):
        below[r], above[r] = less[r], more[r]


def warp(const float[:, ::1] frames, const float[::1] table):
    """Replace each value by table[size + below - above], counted in the window of `size` frames around it.

    The table has 2·size + 1 entries. Near the ends the window stops moving, and keeps its size.
    """
    cdef Py_ssize_t count = frames.shape[0], dim = frames.shape[1], size = table.shape[0] // 2
    if not 0 < size <= count or table.shape[0] != 2 * size + 1:
        raise ValueError("the window is longer than the utterance")
    result = np.empty((count, dim), np.float32)
    cdef float[:, ::1] out = result
    cdef const float[:, ::1] columns = np.ascontiguousarray(np.asarray(frames).T)
    cdef short[::1] workspace = np.zeros((count + GROUP + 1) * SHORT_LANES, np.int16)
    cdef shorts* keys = <shorts*>((<size_t>&workspace[0] + sizeof(shorts) - 1) & ~(sizeof(shorts) - 1))
    cdef shorts[GROUP] below, above
    cdef Py_ssize_t[GROUP] starts
    cdef Py_ssize_t first, lanes, t, r, d, shared, shared_end, less, more, place
    cdef Py_ssize_t untied = size - 1 if size <= LONGEST_WINDOW else 2 * LONGEST_WINDOW + 1
    with nogil:
        for first from 0 <= first < dim by SHORT_LANES:
            lanes = min(<Py_ssize_t>SHORT_LANES, dim - first)
            _keys(&frames[0, first], count, dim, lanes, <short*>keys)
            for t from 0 <= t < count by GROUP:
                for r in range(GROUP):
                    starts[r] = max(0, min(t + r - size // 2, count - size))
                    below[r] = above[r] = short_zeros()
                shared, shared_end = starts[GROUP - 1], max(starts[GROUP - 1], starts[0] + size)
                _count(keys, shared, shared_end, keys + t, GROUP, below, above)
                for r in range(min(<Py_ssize_t>GROUP, count - t)):
                    _count(keys, starts[r], min(shared, starts[r] + size), keys + t + r, 1, below + r, above + r)
                    _count(keys, shared_end, starts[r] + size, keys + t + r, 1, below + r, above + r)
                    for d in range(lanes):
                        less, more = (<short*>(below + r))[d], (<short*>(above + r))[d]
                        place = size + less - more
                        if less + more != untied:
                            place = _exact_place(&columns[first + d, starts[r]], size, frames[t + r, first + d])
                        out[t + r, first + d] = table[place]
    return result
