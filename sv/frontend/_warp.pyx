"""Feature warping by counting, with no sorting: each lane of a vector ranks one dimension."""
import numpy as np

from sv._simd cimport LANES, count_greater, splat, vec

from sv.arrays import aligned

cdef enum:
    GROUP = 4  # frames ranked together against the part of the window that they share


def warp(const float[:, ::1] frames, const float[::1] table):
    """Replace each value by table[size + below - above], counted in the window of `size` frames around it.

    The table has 2·size + 1 entries. Near the ends the window stops moving, and keeps its size.
    """
    cdef Py_ssize_t count = frames.shape[0], dim = frames.shape[1], size = table.shape[0] // 2
    if not 0 < size <= count or table.shape[0] != 2 * size + 1:
        raise ValueError("the window is longer than the utterance")
    result = np.empty((count, dim), np.float32)
    cdef float[:, ::1] out = result
    cdef float[::1] workspace = aligned((count + GROUP) * LANES)
    cdef vec* column = <vec*>&workspace[0]
    cdef vec[GROUP] value, below, above, places
    cdef Py_ssize_t[GROUP] starts
    cdef Py_ssize_t first, lanes, t, r, s, d, shared, shared_end
    with nogil:
        for first from 0 <= first < dim by LANES:
            lanes = min(<Py_ssize_t>LANES, dim - first)
            for t in range(count):
                for d in range(lanes):
                    workspace[t * LANES + d] = frames[t, first + d]
            for t from 0 <= t < count by GROUP:
                for r in range(GROUP):
                    starts[r] = max(0, min(t + r - size // 2, count - size))
                    value[r], below[r], above[r] = column[t + r], splat(size), splat(0)
                shared, shared_end = starts[GROUP - 1], max(starts[GROUP - 1], starts[0] + size)
                for s in range(shared, shared_end):
                    for r in range(GROUP):
                        below[r] = count_greater(below[r], value[r], column[s])
                        above[r] = count_greater(above[r], column[s], value[r])
                for r in range(GROUP):
                    places[r] = below[r] - above[r]
                for r in range(min(<Py_ssize_t>GROUP, count - t)):
                    s = starts[r]
                    while s < starts[r] + size:
                        if shared <= s < shared_end:
                            s = shared_end
                            continue
                        places[r] = count_greater(places[r], column[t + r], column[s])
                        places[r] -= count_greater(splat(0), column[s], column[t + r])
                        s += 1
                    for d in range(lanes):
                        out[t + r, first + d] = table[<int>(<float*>places)[r * LANES + d]]
    return result
