# What the vectorised loops share. Cython takes `vec` for a float; to the C compiler it is LANES of them.
from libc.stdint cimport uint64_t

cdef extern from "_simd.h" nogil:
    ctypedef float vec "sv_vec"
    ctypedef short shorts "sv_shorts"
    enum:
        SHORT_LANES "SV_SHORT_LANES"
        LANES "SV_LANES"
        TILE "SV_TILE"
    vec splat "sv_splat"(float value)
    float lane_of "sv_lane"(vec v, int lane)
    vec larger "sv_larger"(vec a, vec b)
    vec if_greater "sv_if_greater"(vec a, vec b, vec yes, vec no)
    vec count_greater "sv_count_greater"(vec count, vec a, vec b)
    shorts short_zeros "sv_short_zeros"()
    shorts count_greater_shorts "sv_count_greater_shorts"(shorts count, shorts a, shorts b)
    uint64_t greater_bits "sv_greater_bits"(vec a, vec b)
    float largest "sv_largest"(vec v)
    float total_of "sv_total"(vec v)
    vec truncate "sv_truncate"(vec v)
    vec power_of_two "sv_power_of_two"(vec n)
    vec exponent "sv_exponent"(vec v)
    vec mantissa "sv_mantissa"(vec v)
    int lowest_bit "__builtin_ctzll"(uint64_t word)
    int count_bits "__builtin_popcountll"(uint64_t word)


cdef inline vec exp_of(vec x) noexcept nogil:
    """exp(x) for x < 80, to a relative 3e-6. It stops at exp(-60), clear of denormals."""
    cdef vec power = larger(x, splat(-60)) * splat(1.4426950409)
    cdef vec whole = truncate(power + splat(128.5)) - splat(128)
    cdef vec r = (power - whole) * splat(0.6931471806)
    cdef vec series = splat(1.0 / 6) + r * (splat(1.0 / 24) + r * splat(1.0 / 120))
    return (splat(1) + r * (splat(1) + r * (splat(0.5) + r * series))) * power_of_two(whole)


cdef inline vec log_of(vec x) noexcept nogil:
    """log(x) for normal x > 0, to float32 precision."""
    cdef vec root = splat(1.4142135624)
    cdef vec s = (mantissa(x) - root) / (mantissa(x) + root)
    cdef vec square = s * s
    cdef vec series = splat(2) + square * (splat(2.0 / 3) + square * (splat(2.0 / 5) + square * splat(2.0 / 7)))
    return (exponent(x) + splat(0.5)) * splat(0.6931471806) + s * series
