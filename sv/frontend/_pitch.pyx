"""The YIN estimate of each frame's period (de Cheveigné and Kawahara, 2002), a lag in each lane of a vector."""
import numpy as np

from libc.math cimport M_PI, cos, sin

from sv._simd cimport LANES, splat, vec

cdef enum:
    GROUP = 4  # vectors of lags that are summed together, and hops in a window

HOPS = GROUP


def high_pass(const float[::1] samples, double cutoff):
    """Apply a fourth-order Butterworth filter, at rest on the first sample. The cutoff is in cycles per sample."""
    result = np.empty(samples.shape[0], np.float32)
    cdef float[::1] out = result
    cdef double[2] gain, first, second, near, far
    cdef double angle = 2 * M_PI * cutoff, damping, value, scaled
    cdef Py_ssize_t t, k
    for k in range(2):
        damping = sin(angle) * cos(M_PI * (2 * k + 1) / 8)
        gain[k] = (1 + cos(angle)) / 2 / (1 + damping)
        first[k], second[k], near[k], far[k] = -2 * cos(angle) / (1 + damping), (1 - damping) / (1 + damping), 0, 0
    with nogil:
        for t in range(samples.shape[0]):
            # The inaudible tone keeps digital silence from decaying into denormals, which are slow.
            value = samples[t] - samples[0] + 1e-6 * (t >> 1 & 1)
            for k in range(2):
                scaled = gain[k] * value
                value = scaled + near[k]
                near[k] = far[k] - 2 * scaled - first[k] * value
                far[k] = scaled - second[k] * value
            out[t] = value
    return result


cdef inline void _differences(const float* x, Py_ssize_t count, Py_ssize_t lags, float* out) noexcept nogil:
    cdef vec[GROUP] total
    cdef vec gap
    cdef Py_ssize_t first, t, r
    for first from 0 <= first < lags by GROUP * LANES:
        for r in range(GROUP):
            total[r] = splat(0)
        for t in range(count):
            for r in range(GROUP):
                gap = splat(x[t]) - (<vec*>(x + t + first))[r]
                total[r] += gap * gap
        for r in range(GROUP):
            (<vec*>(out + first))[r] = total[r]


def periods(samples, Py_ssize_t hop, Py_ssize_t shortest, Py_ssize_t longest, float margin):
    """Return, for each window of HOPS hops, the period in samples and the share of the power that is not periodic.

    The period is the first dip of the normalised difference that comes within `margin` of the deepest.
    """
    if not (hop > 0 and 1 < shortest <= longest):
        raise ValueError("the hop or the range of periods is empty")
    cdef Py_ssize_t lags = (longest + 1) // 64 * 64 + 64, count = max(0, len(samples) // hop - GROUP + 1), t, k, r
    cdef const float[::1] x = np.pad(np.asarray(samples, np.float32), (0, lags))
    cdef float[:, ::1] recent = np.zeros((GROUP, lags), np.float32)
    cdef float[::1] raw = np.zeros(lags, np.float32), relative = np.ones(lags, np.float32)
    result = np.empty((2, count), np.float32)
    cdef float[:, ::1] out = result
    cdef float running, deepest, curve
    with nogil:
        for t in range(1 - GROUP, count if count else 1 - GROUP):
            _differences(&x[(t + GROUP - 1) * hop], hop, lags, &recent[(t + GROUP) % GROUP, 0])
            if t < 0:
                continue
            for k in range(lags):
                running = 1e-6
                for r in range(GROUP):
                    running += recent[r, k]
                raw[k] = running
            running = 0
            for k in range(1, longest + 2):
                running += raw[k]
                relative[k] = raw[k] * k / running
            deepest = relative[shortest]
            for k in range(shortest, longest + 1):
                deepest = min(deepest, relative[k])
            k = shortest
            while k < longest and (relative[k] > deepest + margin or relative[k + 1] < relative[k]):
                k += 1
            curve = raw[k - 1] - 2 * raw[k] + raw[k + 1]
            out[0, t] = k + (min(1, max(-1, (raw[k - 1] - raw[k + 1]) / (2 * curve))) if curve > 0 else 0)
            out[1, t] = relative[k]
    return result[0], result[1]
