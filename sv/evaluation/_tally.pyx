"""Counting trials under many draws of the speakers at once."""
from libc.stdint cimport int32_t, uint8_t, uint16_t, uint32_t


def tally(
    const int32_t[::1] slots,
    const int32_t[::1] first,
    const int32_t[::1] second,
    const uint8_t[:, ::1] counts,
    uint32_t[:, ::1] totals,
):
    """For each trial, add the product of its two speakers' rows of `counts` to its slot's row of `totals`."""
    cdef Py_ssize_t trial, draw, draws = counts.shape[1]
    cdef const uint8_t* one
    cdef const uint8_t* other
    cdef uint32_t* row
    if not (slots.shape[0] == first.shape[0] == second.shape[0] and totals.shape[1] == draws):
        raise ValueError("the shapes do not agree")
    for trial in range(slots.shape[0]):
        if not (0 <= slots[trial] < totals.shape[0] and 0 <= first[trial] < counts.shape[0]
                and 0 <= second[trial] < counts.shape[0]):
            raise IndexError("a slot or a speaker is out of range")
        one, other, row = &counts[first[trial], 0], &counts[second[trial], 0], &totals[slots[trial], 0]
        for draw in range(draws):
            row[draw] += <uint16_t>(one[draw] * other[draw])
