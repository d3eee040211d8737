"""From samples to cepstra. Each lane of a vector holds one frame, so every step is plain arithmetic.

Arrays are (values, frames), with the frames padded to whole vectors.
"""
import numpy as np

from libc.stdint cimport int32_t

from sv._simd cimport LANES, exp_of, larger, log_of, lowest_bit, splat, vec

from sv.arrays import aligned


cdef struct Complex:
    vec real, imag


cdef inline void _butterfly(Complex* a, Complex* b, float cosine, float sine) noexcept nogil:
    cdef vec x = splat(cosine) * b.real + splat(sine) * b.imag, y = splat(cosine) * b.imag - splat(sine) * b.real
    a[0], b[0] = Complex(a.real + x, a.imag + y), Complex(a.real - x, a.imag - y)


cdef inline void _transform(Complex* z, Py_ssize_t size, const float* cosines, const float* sines) noexcept nogil:
    """Complex FFT of bit-reversed input, in place. The tables step by π/size.

    Stores are what limits it, so each pass does two rounds of butterflies in registers.
    """
    cdef Py_ssize_t half = 1, step = size, k, first, turn
    cdef Complex a, b, c, d
    if lowest_bit(size) % 2:
        for first in range(0, size, 2):
            _butterfly(z + first, z + first + 1, 1, 0)
        half, step = 2, size // 2
    while half < size:
        for k in range(half):
            first, turn = k, k * step
            while first < size:
                a, b, c, d = z[first], z[first + half], z[first + 2 * half], z[first + 3 * half]
                _butterfly(&a, &b, cosines[turn], sines[turn])
                _butterfly(&c, &d, cosines[turn], sines[turn])
                _butterfly(&a, &c, cosines[turn >> 1], sines[turn >> 1])
                _butterfly(&b, &d, cosines[(turn + size) >> 1], sines[(turn + size) >> 1])
                z[first], z[first + half], z[first + 2 * half], z[first + 3 * half] = a, b, c, d
                first += 4 * half
        half, step = 4 * half, step // 4


cdef inline void _power(Complex* z, Py_ssize_t size, const float* cosines, const float* sines) noexcept nogil:
    """Untangle the transform of even and odd samples into a real signal's power, in the real parts of z[:size + 1]."""
    cdef Py_ssize_t k, mirror
    cdef Complex even, odd
    for k in range(size // 2 + 1):
        mirror = (size - k) & (size - 1)
        even = Complex(z[k].real + z[mirror].real, z[k].imag - z[mirror].imag)
        odd = Complex(z[k].imag + z[mirror].imag, z[mirror].real - z[k].real)
        _butterfly(&even, &odd, cosines[k], sines[k])
        z[k].real = splat(0.25) * (even.real * even.real + even.imag * even.imag)
        z[size - k].real = splat(0.25) * (odd.real * odd.real + odd.imag * odd.imag)


cdef class Analyser:
    """Frames, windows and transforms a signal, and applies `bank` (outputs, size/2 + 1) to each power spectrum."""

    cdef const float[::1] window, cosines, sines
    cdef const float[:, ::1] bank
    cdef const int32_t[::1] reversal, firsts, ends
    cdef Py_ssize_t shift, half
    cdef float preemphasis
    cdef bint remove_dc

    def __init__(self, window, Py_ssize_t shift, float preemphasis, bint remove_dc, bank):
        self.window, self.bank = np.ascontiguousarray(window, np.float32), np.ascontiguousarray(bank, np.float32)
        self.shift, self.preemphasis, self.remove_dc, self.half = shift, preemphasis, remove_dc, bank.shape[1] - 1
        if self.half < 1 or self.half & (self.half - 1) or not 0 < len(window) <= 2 * self.half or shift < 1:
            raise ValueError("the window does not fit the transform")
        angles = np.pi * np.arange(self.half) / self.half
        self.cosines, self.sines = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
        order = np.zeros(1, np.int32)
        while len(order) < self.half:
            order = np.concatenate([2 * order, 2 * order + 1])
        # Even samples become real parts, and odd samples imaginary ones.
        self.reversal = np.stack([2 * order, 2 * order + 1], axis=1).ravel()
        self.firsts = (bank != 0).argmax(axis=1).astype(np.int32)
        self.ends = (bank.shape[1] - (bank[:, ::-1] != 0).argmax(axis=1)).astype(np.int32)

    def analyse(self, const float[::1] samples):
        """Return the bank's outputs, and each frame's energy as it is and about its mean."""
        cdef Py_ssize_t length = self.window.shape[0], outputs = self.bank.shape[0], half = self.half
        if samples.shape[0] < length:
            raise ValueError("the signal is shorter than a window")
        cdef Py_ssize_t count = (samples.shape[0] - length) // self.shift + 1, block, n, k
        result = aligned(outputs + 2, (count + LANES - 1) // LANES * LANES)
        cdef float[:, ::1] out = result
        # Row n holds sample n of successive frames. Frames overlap, so sample n + shift is that row, one place on.
        cdef Py_ssize_t shift = self.shift, rows = min(shift, length), columns = LANES + (length - 1) // shift, start
        cdef float[::1] workspace = aligned((2 * half + 2) * LANES + rows * columns)
        cdef Complex* z = <Complex*>&workspace[0]
        cdef float* phases = <float*>(z + half + 1)
        cdef const Py_ssize_t[::1] places = np.arange(length) % shift * columns + np.arange(length) // shift
        cdef const float* window = &self.window[0]
        cdef vec mean, total, centred, before, offset, sample, emphasis = splat(self.preemphasis)
        with nogil:
            for block from 0 <= block < count by LANES:
                for k in range(columns):
                    start = (block + k) * shift
                    for n in range(min(rows, samples.shape[0] - start)):
                        phases[n * columns + k] = samples[start + n]
                mean = total = centred = splat(0)
                for n in range(length):
                    mean += (<vec*>(phases + places[n]))[0]
                mean /= splat(length)
                offset = mean if self.remove_dc else splat(0)
                before = (<vec*>phases)[0] - offset
                for n in range(length):
                    sample = (<vec*>(phases + places[n]))[0]
                    centred += (sample - mean) * (sample - mean)
                    sample -= offset
                    total += sample * sample
                    (<vec*>z)[self.reversal[n]] = (sample - emphasis * before) * splat(window[n])
                    before = sample
                for n in range(length, 2 * half):
                    (<vec*>z)[self.reversal[n]] = splat(0)
                (<vec*>&out[outputs, block])[0], (<vec*>&out[outputs + 1, block])[0] = total, centred
                _transform(z, half, &self.cosines[0], &self.sines[0])
                _power(z, half, &self.cosines[0], &self.sines[0])
                for k in range(outputs):
                    total = splat(0)
                    for n in range(self.firsts[k], self.ends[k]):
                        total += splat(self.bank[k, n]) * z[n].real
                    (<vec*>&out[k, block])[0] = total
        return result[:outputs], result[outputs, :count], result[outputs + 1, :count]


def predict(const float[:, ::1] correlations, Py_ssize_t cepstra):
    """Return the cepstra of the all-pole model of each autocorrelation (lags, frames), then its log error."""
    cdef Py_ssize_t order = correlations.shape[0] - 1, block, i, j
    if order < 1 or cepstra < 1 or correlations.shape[1] % LANES or not correlations.shape[1]:
        raise ValueError("the autocorrelations are not padded to whole vectors")
    result = aligned(cepstra + 1, correlations.shape[1])
    cdef float[:, ::1] out = result
    cdef float[::1] workspace = aligned((3 * order + cepstra + 4) * LANES)
    cdef vec* lags = <vec*>&workspace[0]
    cdef vec* taps = lags + order + 1
    cdef vec* earlier = taps + order + 1
    cdef vec* found = earlier + order + 1
    cdef vec error, total, bound = splat(0.9999)
    with nogil:
        for block from 0 <= block < correlations.shape[1] by LANES:
            for i in range(order + 1):
                lags[i] = (<vec*>&correlations[i, block])[0]
            error = lags[0]
            for i in range(1, order + 1):
                total = lags[i]
                for j in range(1, i):
                    total -= taps[j] * lags[i - j]
                    earlier[j] = taps[j]
                # Rounding can push the reflection of a pure tone past 1, which would make the model unstable.
                taps[i] = -larger(-larger(total / error, -bound), -bound)
                for j in range(1, i):
                    taps[j] -= taps[i] * earlier[i - j]
                error = larger(error * (splat(1) - taps[i] * taps[i]), lags[0] * splat(1e-9))
            for i in range(1, cepstra + 1):
                total = splat(0)
                for j in range(1, min(i - 1, order) + 1):
                    total += splat(i - j) * found[i - j] * taps[j]
                found[i] = total / splat(i)
                if i <= order:
                    found[i] += taps[i]
                (<vec*>&out[i - 1, block])[0] = found[i]
            (<vec*>&out[cepstra, block])[0] = log_of(error)
    return result


def compress(float[:, ::1] values, float power):
    """Floor at 1, then raise to a power or, for a power of 0, take the logarithm. In place."""
    if values.shape[1] % LANES:
        raise ValueError("the values are not padded to whole vectors")
    cdef Py_ssize_t k
    cdef vec* flat = <vec*>&values[0, 0]
    with nogil:
        for k in range(values.shape[0] * values.shape[1] // LANES):
            flat[k] = log_of(larger(flat[k], splat(1)))
            if power:
                flat[k] = exp_of(flat[k] * splat(power))


def leak(float[:, ::1] values, float pole):
    """Apply y[t] = x[t] + pole·y[t - 1] along each row, in place."""
    cdef Py_ssize_t k, t
    with nogil:
        for t in range(1, values.shape[1]):
            for k in range(values.shape[0]):
                values[k, t] += pole * values[k, t - 1]


def deltas(const float[:, :] frames, float[:, :] out, Py_ssize_t reach):
    """Write the regression over `reach` frames on each side, edges repeated. Both are (frames, values)."""
    cdef Py_ssize_t count = frames.shape[0], dim = frames.shape[1], t, k, d
    if out.shape[0] != count or out.shape[1] != dim or frames.strides[1] != 4 or out.strides[1] != 4 or reach < 1:
        raise ValueError("the frames and their deltas differ in shape")
    cdef float scale = 3.0 / (reach * (reach + 1) * (2 * reach + 1))
    cdef const float* later
    cdef const float* before
    cdef float* row
    with nogil:
        for t in range(count):
            row = &out[t, 0]
            for k in range(1, reach + 1):
                later, before = &frames[min(t + k, count - 1), 0], &frames[max(t - k, 0), 0]
                for d in range(dim):
                    row[d] = (row[d] if k > 1 else 0) + k * scale * (later[d] - before[d])
