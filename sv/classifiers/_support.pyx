"""A rough float32 solution of an SVM, which tells libsvm which impostors are worth its time.

It is sequential minimal optimisation on the most violating pair (Keerthi et al., 2001). A step reads two rows of the
kernel, in whole vectors. Examples are the positives and then the impostors.
"""
import numpy as np

from sv._simd cimport LANES, greater_bits, larger, largest, lowest_bit, splat, vec

cdef float BARRED = -1e30
cdef enum:
    STEPS = 8  # at most, for each example


cdef struct Kernel:
    const float* own
    const float* cross
    const float* gram
    float weight


cdef inline void _row(const Kernel* kernels, Py_ssize_t count, Py_ssize_t p, Py_ssize_t n, Py_ssize_t i,
                      float* out) noexcept nogil:
    cdef Py_ssize_t k, j
    cdef const float* source
    cdef float weight
    for k in range(count):
        weight = kernels[k].weight
        source = kernels[k].cross + i * n if i < p else kernels[k].gram + (i - p) * n
        for j in range(p):
            out[j] = (out[j] if k else 0) + weight * (kernels[k].own[i * p + j] if i < p
                                                      else kernels[k].cross[j * n + i - p])
        for j in range(n):
            out[p + j] = (out[p + j] if k else 0) + weight * source[j]


cdef inline Py_ssize_t _first(const vec* slopes, float sign, const vec* bars, Py_ssize_t vectors,
                              float value) noexcept nogil:
    """Return the first example whose sign·slope + bar reaches the value."""
    cdef Py_ssize_t k, lane
    for k in range(vectors):
        lane = lowest_bit(~greater_bits(splat(value), splat(sign) * slopes[k] + bars[k]))
        if lane < LANES:
            return k * LANES + lane
    return 0


def near_margin(problems, weights, double cost, double positive_cost, float tolerance, float slack):
    """Mark the impostors that lie within `slack` of the margin, or inside it, once the gap is under `tolerance`."""
    cdef Py_ssize_t p = len(problems[0].own), n = len(problems[0].gram), count = len(problems), k, i, j, step
    cdef Py_ssize_t vectors = (p + n + LANES - 1) // LANES
    cdef const float[:, ::1] own, cross, gram
    cdef char[::1] storage = np.empty(count * sizeof(Kernel), np.int8)
    cdef Kernel* kernels = <Kernel*>&storage[0]
    held = [[np.ascontiguousarray(part, np.float32) for part in problem[:3]] for problem in problems]
    for k in range(count):
        if not (p and n and [part.shape for part in held[k]] == [(p, p), (p, n), (n, n)]):
            raise ValueError("the parts of the kernel differ in shape")
        own, cross, gram = held[k]
        kernels[k] = Kernel(&own[0, 0], &cross[0, 0], &gram[0, 0], weights[k])
    # For each example: α·y; the slope y - K·α·y; whether α·y is barred from rising, and from falling; two kernel rows.
    state = np.zeros((6, vectors * LANES), np.float32)
    state[1, :p], state[1, p:], state[2, p:], state[3] = 1, -1, BARRED, BARRED
    state[3, p : p + n][problems[0].usable] = 0
    cdef float[:, ::1] rows = state
    cdef float* found = &rows[0, 0]
    cdef float* first = &rows[4, 0]
    cdef float* second = &rows[5, 0]
    cdef vec* slopes = <vec*>&rows[1, 0]
    cdef vec* no_rise = <vec*>&rows[2, 0]
    cdef vec* no_fall = <vec*>&rows[3, 0]
    cdef vec up, down
    cdef float move = 0, high = 0, low = 0, room_up, room_down
    with nogil:
        for step in range(STEPS * (p + n)):
            up = down = splat(BARRED)
            for k in range(vectors):
                slopes[k] -= splat(move) * ((<vec*>first)[k] - (<vec*>second)[k])
                up, down = larger(up, slopes[k] + no_rise[k]), larger(down, no_fall[k] - slopes[k])
            high, low = largest(up), -largest(down)
            i, j = _first(slopes, 1, no_rise, vectors, high), _first(slopes, -1, no_fall, vectors, -low)
            if not high - low > tolerance or max(i, j) >= p + n:
                break
            _row(kernels, count, p, n, i, first)
            _row(kernels, count, p, n, j, second)
            room_up = (positive_cost if i < p else 0) - found[i]
            room_down = found[j] + (0 if j < p else cost)
            move = min((high - low) / max(first[i] + second[j] - 2 * first[j], <float>1e-30), room_up, room_down)
            found[i] += move
            found[j] -= move
            rows[2, i], rows[3, i] = BARRED if move == room_up else 0, 0
            rows[3, j], rows[2, j] = BARRED if move == room_down else 0, 0
    return (state[0, p : p + n] < 0) | (state[1, p : p + n] < max(high, low) + slack)
