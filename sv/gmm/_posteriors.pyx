"""Frame posteriors of one diagonal GMM.

A frame x, taken from the model's centre, is expanded to [x, 1, x²], so that each component's log-likelihood is
a dot product. That product is only 2D + 1 deep, and BLAS spends a third of such a call packing and clearing, so
it is done here, in register tiles, on blocks that stay in cache for the pass that follows.
"""
import numpy as np

from libc.math cimport logf
from libc.stdint cimport int32_t, uint64_t

from sv._simd cimport (LANES, TILE, count_bits, count_greater, exp_of, greater_bits, if_greater, larger, largest,
                       lowest_bit, splat, total_of, vec)

from sv.arrays import aligned

cdef enum:
    PANEL = TILE * LANES  # components whose coefficients lie together
    IN_32 = 32 / LANES    # vectors in 32 floats
    IN_64 = 2 * IN_32
    ROWS = 6              # frames in a register tile
    BLOCK = 48            # frames evaluated at once
    FLUSH = 4800          # frames summed in float32 before they join the float64 totals

cdef float ABSENT = -1e30


cpdef Py_ssize_t padded(Py_ssize_t values) noexcept nogil:
    """Return the row length that holds this many values in whole pairs of vectors."""
    return (values + 31) // 32 * 32


cdef void _expand(const float* frames, const float* centre, float* out, Py_ssize_t count, Py_ssize_t dim,
                  Py_ssize_t width, bint squares) noexcept nogil:
    cdef Py_ssize_t t, d, start
    cdef float* row
    cdef vec x
    for t in range(count):
        row = out + t * width
        row[dim] = 1
        if dim < LANES:
            for d in range(dim):
                row[d] = frames[t * dim + d] - centre[d]
                if squares:
                    row[dim + 1 + d] = row[d] * row[d]
            continue
        for start from 0 <= start < dim by LANES:
            d = min(start, dim - LANES)
            x = (<vec*>(frames + t * dim + d))[0] - (<vec*>(centre + d))[0]
            (<vec*>(row + d))[0] = x
            if squares:
                (<vec*>(row + dim + 1 + d))[0] = x * x


def expand(const float[:, ::1] frames, const float[::1] centre, bint squares):
    """Return [x, 1] or [x, 1, x²] for x = frame - centre, in rows of padded length."""
    cdef Py_ssize_t dim = centre.shape[0]
    if frames.shape[1] != dim:
        raise ValueError("the frames and the model differ in dimension")
    result = aligned(frames.shape[0], padded((2 if squares else 1) * dim + 1))
    cdef float[:, ::1] out = result
    if frames.shape[0]:
        with nogil:
            _expand(&frames[0, 0], &centre[0], &out[0, 0], frames.shape[0], dim, out.shape[1], squares)
    return result


cdef inline void _tile(const float* x, Py_ssize_t width, const vec* panel, Py_ssize_t depth, float* out,
                       Py_ssize_t stride) noexcept nogil:
    cdef vec[ROWS][TILE] total
    cdef Py_ssize_t k, r, c
    for r in range(ROWS):
        for c in range(TILE):
            total[r][c] = splat(0)
    for k in range(depth):
        for r in range(ROWS):
            for c in range(TILE):
                total[r][c] += splat(x[r * width + k]) * panel[k * TILE + c]
    for r in range(ROWS):
        for c in range(TILE):
            (<vec*>(out + r * stride))[c] = total[r][c]


cdef inline void _column_maxima(const float* row, Py_ssize_t size, vec* maxima) noexcept nogil:
    """Reduce a row to 64 maxima, each over the entries 64 apart."""
    cdef Py_ssize_t start, c
    for c in range(IN_64):
        maxima[c] = splat(ABSENT)
    for start in range(0, size, 64):
        for c in range(IN_64):
            maxima[c] = larger(maxima[c], (<vec*>(row + start))[c])


cdef inline Py_ssize_t _select(const float* row, Py_ssize_t size, Py_ssize_t components, float threshold,
                               int32_t* index, float* values) noexcept nogil:
    """List the entries that reach the threshold. They are few, so they are found as bits, with few branches."""
    cdef uint64_t word
    cdef Py_ssize_t start, c, k, end, count = 0
    for start in range(0, size, 64):
        word = 0
        for c in range(IN_64):
            word |= greater_bits(splat(threshold), (<vec*>(row + start))[c]) << (c * LANES)
        word = ~word
        if start + 64 > components:
            word &= (<uint64_t>1 << (components - start)) - 1
        end = count + count_bits(word)
        while True:
            for k in range(6):
                index[count + k] = start + lowest_bit(word | <uint64_t>1 << 63)
                word &= word - 1
            count += 6
            if not word:
                break
        count = end
    for k in range(count):
        values[k] = row[index[k]]
    (<vec*>(values + count))[0] = splat(ABSENT)
    return count


cdef float _accumulate(const float* row, Py_ssize_t size, Py_ssize_t components, const float* x, float beam,
                       int32_t* index, float* values, float* sums, Py_ssize_t kept) noexcept nogil:
    """Add one frame to the sums of the components within the beam, and return its log-likelihood."""
    cdef vec[IN_64] maxima
    cdef vec partial = splat(0), weight
    cdef Py_ssize_t k, c, start
    _column_maxima(row, size, maxima)
    for c in range(1, IN_64):
        maxima[0] = larger(maxima[0], maxima[c])
    cdef float best = largest(maxima[0])
    cdef Py_ssize_t found = _select(row, size, components, best - beam, index, values)
    for k in range((found + LANES - 1) // LANES):
        (<vec*>values)[k] = exp_of((<vec*>values)[k] - splat(best))
        partial += (<vec*>values)[k]
    cdef float total = total_of(partial), share = 1 / total
    cdef vec[IN_32] part
    for start in range(0, kept, 32):
        for c in range(IN_32):
            part[c] = (<vec*>(x + start))[c] * splat(share)
        for k in range(found):
            weight = splat(values[k])
            for c in range(IN_32):
                (<vec*>(sums + index[k] * kept + start))[c] += weight * part[c]
    return best + logf(total)


cdef inline float _nth_largest(const vec* values, const Py_ssize_t count, Py_ssize_t n) noexcept nogil:
    """Return the nth largest of `count` floats, or the smallest if there are fewer."""
    cdef vec[IN_64] above
    cdef vec result = splat(ABSENT)
    cdef Py_ssize_t c, k
    for c in range(count // LANES):
        above[c] = splat(0)
    for k in range(count):
        for c in range(count // LANES):
            above[c] = count_greater(above[c], splat((<float*>values)[k]), values[c])
    for c in range(count // LANES):
        result = larger(result, if_greater(splat(n), above[c], splat(0) - values[c], splat(ABSENT)))
    return -largest(result)


cdef void _best(const float* row, Py_ssize_t size, Py_ssize_t components, Py_ssize_t top, int32_t* index,
                float* values, int32_t* out_index, float* out_values) noexcept nogil:
    """Write one frame's shortlist, and one entry of rubbish after it."""
    cdef vec[IN_64] maxima
    cdef float threshold = ABSENT
    cdef Py_ssize_t k, c, rank
    # The Nth largest of the column maxima is a cheap lower bound on the Nth largest of all.
    _column_maxima(row, size, maxima)
    if top <= 16:
        for c in range(IN_32):
            maxima[c] = larger(maxima[c], maxima[c + IN_32])
        threshold = _nth_largest(maxima, 32, top)
    elif top <= 64:
        threshold = _nth_largest(maxima, 64, top)
    cdef Py_ssize_t found = _select(row, size, components, threshold, index, values)
    cdef int32_t* tied = index + found
    for k in range(found + 1):
        tied[k] = 0
    for k in range(found):
        rank = 0
        for c in range((found + LANES - 1) // LANES):
            rank += count_bits(greater_bits((<vec*>values)[c], splat(values[k])))
        rank = min(rank, found)
        tied[rank] += 1
        rank = min(rank + tied[rank] - 1, top)
        out_index[rank] = index[k]
        out_values[rank] = values[k]


cdef class Evaluator:
    """A GMM laid out for evaluation. `constants` holds log weight - ½ log det(2πΣ) for each component."""

    cdef const float[::1] centre
    cdef float[:, :, ::1] panels
    cdef Py_ssize_t components, dim, size, width

    def __init__(self, const double[::1] constants, const double[:, ::1] means, const double[:, ::1] precisions,
                 const float[::1] centre):
        self.centre = centre
        self.components, self.dim = means.shape[0], means.shape[1]
        if not (constants.shape[0] == precisions.shape[0] == self.components > 0
                and precisions.shape[1] == centre.shape[0] == self.dim > 0):
            raise ValueError("the GMM's arrays differ in shape")
        self.size = (self.components + 63) // 64 * 64
        self.width = padded(2 * self.dim + 1)
        self.panels = aligned(self.size // PANEL, 2 * self.dim + 1, PANEL)
        cdef Py_ssize_t m, d
        cdef double mean, constant
        with nogil:
            for m in range(self.components):
                constant = constants[m]
                for d in range(self.dim):
                    mean = means[m, d] - centre[d]
                    self.panels[m // PANEL, d, m % PANEL] = mean * precisions[m, d]
                    self.panels[m // PANEL, self.dim + 1 + d, m % PANEL] = -0.5 * precisions[m, d]
                    constant -= 0.5 * mean * mean * precisions[m, d]
                self.panels[m // PANEL, self.dim, m % PANEL] = constant
            for m in range(self.components, self.size):
                self.panels[m // PANEL, self.dim, m % PANEL] = ABSENT

    cdef void _evaluate(self, const float* frames, Py_ssize_t count, float* x, float* scores) noexcept nogil:
        cdef Py_ssize_t first, row
        _expand(frames, &self.centre[0], x, count, self.dim, self.width, True)
        for first from 0 <= first < self.size by PANEL:
            for row from 0 <= row < count by ROWS:
                _tile(x + row * self.width, self.width, <vec*>&self.panels[first // PANEL, 0, 0], 2 * self.dim + 1,
                      scores + row * (self.size + 16) + first, self.size + 16)

    cdef _workspace(self, const float[:, ::1] frames):
        # Rows of scores are a cache line longer than they need be, or they would all share one cache set.
        if frames.shape[1] != self.dim:
            raise ValueError("the frames and the model differ in dimension")
        return (aligned(BLOCK * self.width), aligned(BLOCK * (self.size + 16)),
                np.zeros(2 * self.size + 16, np.int32), aligned(self.size + 16))

    def accumulate(self, const float[:, ::1] frames, int order, float beam):
        """Return each frame's log-likelihood, and Σ γ·[x, 1] (order 1) or Σ γ·[x, 1, x²] (order 2) per component.

        Components more than `beam` nats below a frame's best get none of it. Order 0 sums nothing.
        """
        if not 0 <= order <= 2:
            raise ValueError("the order is 0, 1 or 2")
        cdef float[::1] x, scores, values
        cdef int32_t[::1] index
        x, scores, index, values = self._workspace(frames)
        cdef Py_ssize_t start, count, t, k, kept = padded(order * self.dim + 1) if order else 0
        result, per_frame = np.zeros(self.components * kept), np.empty(frames.shape[0], np.float32)
        cdef double[::1] totals = result
        cdef float[::1] likelihoods = per_frame, sums = aligned(self.components * kept + 1)
        with nogil:
            for start from 0 <= start < frames.shape[0] by BLOCK:
                count = min(<Py_ssize_t>BLOCK, frames.shape[0] - start)
                self._evaluate(&frames[start, 0], count, &x[0], &scores[0])
                for t in range(count):
                    likelihoods[start + t] = _accumulate(&scores[t * (self.size + 16)], self.size, self.components,
                                                         &x[t * self.width], beam, &index[0], &values[0], &sums[0],
                                                         kept)
                if (start + count) % FLUSH == 0 or start + count == frames.shape[0]:
                    for k in range(self.components * kept):
                        totals[k] += sums[k]
                        sums[k] = 0
        return per_frame, result.reshape(self.components, kept)

    def best(self, const float[:, ::1] frames, Py_ssize_t top):
        """Return each frame's `top` best components and their joint log-likelihoods, both (frames, top).

        They come best first, unless `top` takes in every component: then in the model's order.
        """
        if not 0 < top <= self.components:
            raise ValueError("the shortlist is longer than the model")
        cdef float[::1] x, scores, values
        cdef int32_t[::1] index
        x, scores, index, values = self._workspace(frames)
        cdef Py_ssize_t start, count, t, m
        chosen = np.zeros((frames.shape[0] + 1, top), np.int32)
        joint = np.zeros((frames.shape[0] + 1, top), np.float32)
        cdef int32_t[:, ::1] out_index = chosen
        cdef float[:, ::1] out_values = joint
        with nogil:
            for start from 0 <= start < frames.shape[0] by BLOCK:
                count = min(<Py_ssize_t>BLOCK, frames.shape[0] - start)
                self._evaluate(&frames[start, 0], count, &x[0], &scores[0])
                for t in range(count):
                    if top < self.components:
                        _best(&scores[t * (self.size + 16)], self.size, self.components, top, &index[0], &values[0],
                              &out_index[start + t, 0], &out_values[start + t, 0])
                    else:
                        for m in range(top):
                            out_index[start + t, m] = m
                            out_values[start + t, m] = scores[t * (self.size + 16) + m]
        return chosen[: frames.shape[0]], joint[: frames.shape[0]]
