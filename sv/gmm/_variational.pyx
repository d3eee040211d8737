"""Variational divergences from one mixture to several, a target in each lane of a vector.

Only listed pairs of components (n of the source, m of the targets) are evaluated. A pair's logit,
log c_m - KL(n ‖ m), is its value under a reference mixture plus a dot product of the source component's moments
with the target's coefficients. Logits are made column by column, so that the coefficients are read once, and
stored row by row, as the sums need them.
"""
import numpy as np

from libc.math cimport fabsf
from libc.stdint cimport int32_t, uint16_t

from sv._simd cimport LANES, exp_of, lane_of, larger, log_of, splat, vec

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

cdef enum:
    GROUP = 8  # pairs in flight, which hides the latency of a multiply-add

TARGETS = LANES
# Floors that keep the bound's products clear of denormals, and are far below what its sums can resolve.
cdef float LEAST_LOGIT = -30, LEAST_SHARE = 1e-15, LEAST_WEIGHT = 1e-8


cdef class Pairs:
    """The pairs of components that count between a source and the mixtures near one reference.

    `rows` and `columns` list them row by row, with at least one in each row. `logits` are theirs under the
    reference, and `rest` holds the log of each row's sum over the pairs that are left out.
    """

    cdef const float[:, ::1] moments
    cdef const float[::1] weights, rest
    cdef float[::1] logits_by_column
    cdef const uint16_t[::1] columns
    cdef uint16_t[::1] rows_by_column
    cdef int32_t[::1] row_starts, column_starts, by_column
    cdef readonly Py_ssize_t count

    def __init__(self, const float[:, ::1] moments, const float[::1] weights, Py_ssize_t components,
                 const uint16_t[::1] rows, const uint16_t[::1] columns, const float[::1] logits,
                 const float[::1] rest):
        cdef Py_ssize_t k, m, size = moments.shape[0]
        self.moments, self.weights, self.columns, self.rest = moments, weights, columns, rest
        self.count = rows.shape[0]
        if not (weights.shape[0] == rest.shape[0] == size and columns.shape[0] == logits.shape[0] == self.count):
            raise ValueError("the pairs and the source differ in shape")
        self.row_starts, self.column_starts = np.zeros(size + 1, np.int32), np.zeros(components + 2, np.int32)
        self.by_column, self.rows_by_column = np.empty(self.count, np.int32), np.empty(self.count, np.uint16)
        self.logits_by_column = np.empty(self.count, np.float32)
        with nogil:
            for k in range(self.count):
                if rows[k] >= size or columns[k] >= components:
                    raise ValueError("a pair names a component that is not there")
                self.row_starts[rows[k] + 1] = k + 1
                self.column_starts[columns[k] + 2] += 1
            for k in range(size):
                if self.row_starts[k + 1] <= self.row_starts[k]:
                    raise ValueError("a component of the source is in no pair")
            for m in range(components):
                self.column_starts[m + 2] += self.column_starts[m + 1]
            for k in range(self.count):
                m = columns[k] + 1
                self.by_column[self.column_starts[m]] = k
                self.rows_by_column[self.column_starts[m]] = rows[k]
                self.logits_by_column[self.column_starts[m]] = logits[k]
                self.column_starts[m] += 1

    cdef void _fill(self, const vec* coefficients, Py_ssize_t depth, vec* out) noexcept nogil:
        cdef vec[GROUP] total
        cdef const float* rows[GROUP]
        cdef const float* ahead
        cdef const int32_t* entries = &self.by_column[0]
        cdef Py_ssize_t m, first, last, r, k, line
        for m in range(self.column_starts.shape[0] - 2):
            last = self.column_starts[m + 1] - 1
            for first from self.column_starts[m] <= first <= last by GROUP:
                for r in range(GROUP):
                    k = min(first + r, last)
                    rows[r] = &self.moments[self.rows_by_column[k], 0]
                    total[r] = splat(self.logits_by_column[k])
                    # The next group's moments, and the place of this result, come while this group is summed.
                    ahead = &self.moments[self.rows_by_column[min(k + GROUP, self.count - 1)], 0]
                    for line in range(3):
                        prefetch(ahead + line * (depth - 1) // 2)
                    prefetch(out + entries[k])
                for k in range(depth):
                    for r in range(GROUP):
                        total[r] += splat(rows[r][k]) * coefficients[m * depth + k]
                for r in range(GROUP):
                    out[entries[min(first + r, last)]] = total[r]

    cdef inline vec _peak(self, const vec* logits, Py_ssize_t n) noexcept nogil:
        cdef vec best = logits[self.row_starts[n]]
        cdef Py_ssize_t k
        for k in range(self.row_starts[n] + 1, self.row_starts[n + 1]):
            best = larger(best, logits[k])
        return best

    cdef int _check(self, const float[:, :, ::1] coefficients, float[:, ::1] workspace, Py_ssize_t rows) except -1:
        if not (coefficients.shape[0] == self.column_starts.shape[0] - 2 and workspace.shape[0] >= rows
                and 0 < coefficients.shape[1] <= self.moments.shape[1]
                and coefficients.shape[2] == workspace.shape[1] == LANES):
            raise ValueError("the pairs, the targets and the workspace differ in shape")
        return 0

    def cross(self, const float[:, :, ::1] coefficients, float[:, ::1] workspace):
        """Return -Σ_n c_n log Σ_m exp(logit) for each lane. The workspace needs a row for each pair."""
        self._check(coefficients, workspace, self.count)
        result = np.zeros(LANES)
        cdef double[::1] out = result
        cdef vec* logits = <vec*>&workspace[0, 0]
        cdef vec best, total
        cdef Py_ssize_t n, k
        with nogil:
            self._fill(<vec*>&coefficients[0, 0, 0], coefficients.shape[1], logits)
            for n in range(self.weights.shape[0]):
                best = larger(self._peak(logits, n), splat(self.rest[n]))
                total = exp_of(splat(self.rest[n]) - best)
                for k in range(self.row_starts[n], self.row_starts[n + 1]):
                    total += exp_of(logits[k] - best)
                _subtract(&out[0], splat(self.weights[n]) * (best + log_of(total)))
        return result

    cdef vec _tighten(self, const vec* affinities, const vec* peaks, vec* shares, vec* scales,
                      vec* sums) noexcept nogil:
        """Update q (`shares`) given v = c_m·q·`scales`, return the bound, and leave the scales of the next v."""
        cdef const uint16_t* columns = &self.columns[0]
        cdef Py_ssize_t n, k, start, end
        cdef vec total, ratio, bound = splat(0)
        for n in range(self.weights.shape[0]):
            start, end, total = self.row_starts[n], self.row_starts[n + 1], splat(0)
            for k in range(start, end):
                shares[k] *= scales[columns[k]] * affinities[k]
                total += shares[k]
            ratio = splat(max(self.weights[n], LEAST_WEIGHT)) / total
            bound += splat(self.weights[n]) * (log_of(ratio) - peaks[n])
            for k in range(start, end):
                shares[k] = larger(shares[k] * ratio, splat(LEAST_SHARE))
                sums[columns[k]] += shares[k]
        for k in range(self.column_starts.shape[0] - 2):
            scales[k], sums[k] = splat(1) / larger(sums[k], splat(LEAST_SHARE)), splat(0)
        return bound

    def bound(self, const float[:, :, ::1] coefficients, float[:, ::1] workspace, Py_ssize_t iterations,
              float tolerance):
        """Return the upper bound for each lane, as it was when it fell by less than `tolerance` of itself.

        So no lane depends on the others. The workspace needs two rows for each pair and each component of the
        targets, and one for each component of the source.
        """
        cdef Py_ssize_t n, k, size = self.weights.shape[0], components = coefficients.shape[0], waiting = LANES
        self._check(coefficients, workspace, 2 * (self.count + components) + size)
        result = np.full(LANES, np.inf)
        cdef double[::1] out = result
        cdef vec* affinities = <vec*>&workspace[0, 0]
        cdef vec* shares = affinities + self.count
        cdef vec* scales = shares + self.count
        cdef vec* sums = scales + components
        cdef vec* peaks = sums + components
        cdef vec bound
        cdef bint[LANES] settled
        with nogil:
            self._fill(<vec*>&coefficients[0, 0, 0], coefficients.shape[1], affinities)
            for n in range(size):
                peaks[n] = self._peak(affinities, n)
                for k in range(self.row_starts[n], self.row_starts[n + 1]):
                    affinities[k] = exp_of(larger(affinities[k] - peaks[n], splat(LEAST_LOGIT)))
                    shares[k] = splat(max(self.weights[n], LEAST_WEIGHT))
            for k in range(components):
                scales[k], sums[k] = splat(1), splat(0)
            for k in range(LANES):
                settled[k] = False
            while waiting and iterations > 0:
                iterations -= 1
                bound = self._tighten(affinities, peaks, shares, scales, sums)
                for k in range(LANES):
                    if not settled[k]:
                        settled[k] = out[k] - lane_of(bound, k) < tolerance * (fabsf(lane_of(bound, k)) + 0.01)
                        out[k] = lane_of(bound, k)
                        waiting -= settled[k]
        return result


cdef inline void _subtract(double* totals, vec values) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(LANES):
        totals[lane] -= lane_of(values, lane)
