"""Many models adapted from one UBM, evaluated side by side on the UBM's shortlist.

A model's log-likelihood for a component is the UBM's plus a dot product with the expanded frame, and each lane
of a vector serves one model. The shortlist is sorted by component, so that a component's coefficients and sums
are fetched once for all the frames that chose it.
"""
import numpy as np

from libc.stdint cimport int32_t

from sv._simd cimport LANES, exp_of, if_greater, lane_of, larger, log_of, splat, vec

from sv.arrays import aligned

cdef enum:
    ENTRIES = 12000  # shortlist entries in one pass: their posteriors stay in cache
    GROUP = 8        # entries in a register tile

MODELS = LANES


def interleave(models):
    """Lay up to MODELS arrays (components, depth) side by side, as (components, depth, MODELS)."""
    cdef const float* pointers[LANES]
    cdef const float[:, ::1] model
    cdef Py_ssize_t start, k, lane
    if not 0 < len(models) <= LANES or len({each.shape for each in models}) != 1:
        raise ValueError("too many models, or models of different shapes")
    for lane in range(LANES):
        model = models[min(lane, len(models) - 1)]
        pointers[lane] = &model[0, 0]
    cdef Py_ssize_t size = model.shape[0] * model.shape[1]
    cdef float[LANES][LANES] square
    spare = np.empty(size * LANES + 16, np.float32)
    result = spare[-spare.ctypes.data % 64 // 4 :][: size * LANES]
    cdef float[::1] view = result
    cdef float* out = &view[0]
    with nogil:
        # By way of a local square, which the compiler can transpose in registers.
        for start from 0 <= start <= size - LANES by LANES:
            for lane in range(LANES):
                (<vec*>square[lane])[0] = (<vec*>(pointers[lane] + start))[0]
            for k in range(LANES):
                for lane in range(LANES):
                    out[(start + k) * LANES + lane] = square[lane][k]
        for k in range(size - size % LANES, size):
            for lane in range(LANES):
                out[k * LANES + lane] = pointers[lane][k]
    return result.reshape(model.shape[0], model.shape[1], LANES)


cdef struct Sorted:
    # Component m's entries of the shortlist, and their frames, lie from starts[m] to starts[m + 1].
    Py_ssize_t components
    int32_t* starts
    int32_t* entries
    int32_t* frames


cdef bint _sort(const int32_t* shortlist, Py_ssize_t count, Py_ssize_t top, Sorted order) noexcept nogil:
    cdef Py_ssize_t t, k, m
    cdef int32_t place
    for m in range(order.components + 2):
        order.starts[m] = 0
    for k in range(count * top):
        if not 0 <= shortlist[k] < order.components:
            return False
        order.starts[shortlist[k] + 2] += 1
    for m in range(order.components):
        order.starts[m + 2] += order.starts[m + 1]
    for t in range(count):
        for k in range(t * top, (t + 1) * top):
            place = order.starts[shortlist[k] + 1]
            order.starts[shortlist[k] + 1] = place + 1
            order.entries[place] = k
            order.frames[place] = t
    return True


cdef void _likelihoods(const float* x, Py_ssize_t width, const float* base, const vec* coefficients,
                       Py_ssize_t depth, Sorted order, vec* out) noexcept nogil:
    cdef vec[GROUP] total
    cdef const float* rows[GROUP]
    cdef Py_ssize_t[GROUP] entry
    cdef Py_ssize_t m, first, r, k
    for m in range(order.components):
        for first from order.starts[m] <= first < order.starts[m + 1] by GROUP:
            for r in range(GROUP):
                k = min(first + r, <Py_ssize_t>order.starts[m + 1] - 1)
                entry[r] = order.entries[k]
                rows[r] = x + order.frames[k] * width
                total[r] = splat(base[entry[r]])
            for k in range(depth):
                for r in range(GROUP):
                    total[r] += splat(rows[r][k]) * coefficients[m * depth + k]
            for r in range(GROUP):
                out[entry[r]] = total[r]


cdef inline vec _normalise(vec* row, Py_ssize_t top) noexcept nogil:
    """Turn one frame's joint log-likelihoods into posteriors, and return its log-likelihood."""
    cdef vec best = row[0], total = splat(0)
    cdef Py_ssize_t k
    for k in range(1, top):
        best = larger(best, row[k])
    for k in range(top):
        row[k] = exp_of(row[k] - best)
        total += row[k]
    cdef vec share = splat(1) / total
    for k in range(top):
        row[k] *= share
    return best + log_of(total)


cdef inline vec _harden(vec* row, const int32_t* shortlist, Py_ssize_t top) noexcept nogil:
    """Give one frame wholly to each model's best component, and return those."""
    cdef vec best = splat(-1), winner = splat(0), gap
    cdef Py_ssize_t k
    for k in range(top):
        winner = if_greater(row[k], best, splat(shortlist[k]), winner)
        best = larger(best, row[k])
    for k in range(top):
        gap = winner - splat(shortlist[k])
        row[k] = if_greater(gap * gap, splat(0), splat(0), splat(1))
    return winner


cdef void _accumulate(const float* x, Py_ssize_t width, const float* posteriors, Sorted order, const int32_t* lanes,
                      Py_ssize_t models, float* sums, Py_ssize_t kept) noexcept nogil:
    cdef vec[4][2] total
    cdef const vec* row
    cdef const float* weights
    cdef Py_ssize_t m, first, start, k, r, c
    for m in range(order.components):
        if order.starts[m] == order.starts[m + 1]:
            continue
        for first in range(0, models, 4):
            for start from 0 <= start < kept by 2 * LANES:
                for r in range(4):
                    for c in range(2):
                        total[r][c] = splat(0)
                for k in range(order.starts[m], order.starts[m + 1]):
                    row = <vec*>(x + order.frames[k] * width + start)
                    weights = posteriors + order.entries[k] * LANES
                    for r in range(4):
                        for c in range(2):
                            total[r][c] += splat(weights[lanes[first + r]]) * row[c]
                for r in range(4):
                    if first + r < models:
                        for c in range(2):
                            (<vec*>(sums + (m * models + first + r) * kept + start))[c] += total[r][c]


def evaluate(const float[:, ::1] x, const int32_t[:, ::1] shortlist, const float[:, ::1] base,
             const float[:, :, ::1] coefficients, Py_ssize_t models, Py_ssize_t kept, bint viterbi, lanes=None):
    """Return each model's log-likelihood, Σ γ·x[:kept] as (components, lanes, kept), and alignments if `viterbi`.

    `x` holds expanded frames, and `base` the UBM's joint log-likelihoods on the shortlist. Sums are taken for the
    models in `lanes`, or else for all.
    """
    cdef Py_ssize_t top = shortlist.shape[1], components = coefficients.shape[0], depth = coefficients.shape[1]
    if not (x.shape[0] == shortlist.shape[0] == base.shape[0] and base.shape[1] == top > 0 and 0 < models <= LANES
            and coefficients.shape[2] == LANES and max(depth, kept) <= x.shape[1] and kept >= 0 and kept % 32 == 0):
        raise ValueError("the frames, the shortlist and the models differ in shape")
    lanes = range(models) if lanes is None else lanes
    if not all(0 <= each < models for each in lanes):
        raise ValueError("sums are asked for a model that is not there")
    cdef const int32_t[::1] summed = np.array([*lanes, 0, 0, 0], np.int32)  # in whole groups of four
    cdef Py_ssize_t wanted = len(lanes)
    cdef Py_ssize_t start = 0, count, t, lane, chunk = max(1, min(max(ENTRIES // top, 64), x.shape[0]))
    totals, flat = np.zeros(LANES), aligned(components * wanted * kept + 1)
    winners = np.zeros((x.shape[0] if viterbi else 0, LANES), np.float32)
    cdef double[::1] likelihoods = totals
    cdef float[::1] sums = flat, workspace = np.empty((chunk * top + 2) * LANES + 16, np.float32)
    cdef vec* values = <vec*>((<size_t>&workspace[0] + 63) & ~<size_t>63)
    cdef vec likelihood
    cdef float[:, ::1] alignment = winners
    cdef int32_t[::1] indices = np.empty(components + 2 + 2 * chunk * top, np.int32)
    cdef Sorted order = Sorted(components, &indices[2 * chunk * top], &indices[0], &indices[chunk * top])
    with nogil:
        while start < x.shape[0]:
            count = min(chunk, x.shape[0] - start)
            if not _sort(&shortlist[start, 0], count, top, order):
                raise ValueError("the shortlist names a component that the models lack")
            _likelihoods(&x[start, 0], x.shape[1], &base[start, 0], <vec*>&coefficients[0, 0, 0], depth, order, values)
            for t in range(count):
                likelihood = _normalise(values + t * top, top)
                for lane in range(LANES):
                    likelihoods[lane] += lane_of(likelihood, lane)
                if viterbi:
                    (<vec*>&alignment[start + t, 0])[0] = _harden(values + t * top, &shortlist[start + t, 0], top)
            if kept:
                _accumulate(&x[start, 0], x.shape[1], <float*>values, order, &summed[0], wanted, &sums[0], kept)
            start += count
    result = flat[: components * wanted * kept].reshape(components, wanted, kept)
    return totals[:models], result, winners[:, :models].T.astype(np.int32)


def mean_derivatives(const float[:, :] sums, const float[:, ::1] means, const float[:, ::1] scales,
                     const float[::1] divisors, float[::1] out):
    """Write (Σγx - Σγ·mean)·scale / divisor for each component, from rows of [Σγx, Σγ]."""
    cdef Py_ssize_t components = means.shape[0], dim = means.shape[1], m, d, start
    if not (sums.shape[0] == scales.shape[0] == divisors.shape[0] == components and scales.shape[1] == dim
            and sums.shape[1] > dim and sums.strides[1] == 4 and out.shape[0] == components * dim):
        raise ValueError("the sums and the model differ in shape")
    cdef float share
    with nogil:
        for m in range(components):
            share = 1 / divisors[m]
            if dim < LANES:
                for d in range(dim):
                    out[m * dim + d] = (sums[m, d] - sums[m, dim] * means[m, d]) * scales[m, d] * share
                continue
            for start from 0 <= start < dim by LANES:
                d = min(start, dim - LANES)
                (<vec*>&out[m * dim + d])[0] = (
                    ((<vec*>&sums[m, d])[0] - splat(sums[m, dim]) * (<vec*>&means[m, d])[0])
                    * (<vec*>&scales[m, d])[0] * splat(share))
