/* One machine vector of floats, as wide as the instruction set that this build targets allows.
   Arithmetic on it is ordinary C arithmetic; only what has no operator is defined here. */
#ifndef SV_SIMD_H
#define SV_SIMD_H

#include <stdint.h>
#if defined(__SSE2__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define SV_LANES 16
#elif defined(__AVX2__)
#define SV_LANES 8
#else
#define SV_LANES 4
#endif
/* Vectors across a register tile of six rows: AVX-512 has 32 registers, the others 16. */
#define SV_TILE (SV_LANES == 16 ? 4 : 2)

typedef float sv_vec __attribute__((vector_size(4 * SV_LANES), aligned(4), may_alias));
typedef int32_t sv_ints __attribute__((vector_size(4 * SV_LANES)));

/* 16-bit integers. Their 512-bit instructions are an extension that AVX-512F does not include. */
#define SV_SHORT_LANES (SV_LANES == 4 ? 8 : 16)
typedef int16_t sv_shorts __attribute__((vector_size(2 * SV_SHORT_LANES), aligned(2), may_alias));

static inline sv_shorts sv_short_zeros(void) { return (sv_shorts){0}; }
static inline sv_shorts sv_count_greater_shorts(sv_shorts count, sv_shorts a, sv_shorts b) { return count - (a > b); }

static inline sv_vec sv_splat(float value) { return value - (sv_vec){0}; }
static inline float sv_lane(sv_vec v, int lane) { return v[lane]; }
static inline sv_vec sv_truncate(sv_vec v) { return __builtin_convertvector(__builtin_convertvector(v, sv_ints), sv_vec); }
static inline sv_vec sv_power_of_two(sv_vec n) { return (sv_vec)((__builtin_convertvector(n, sv_ints) + 127) << 23); }
static inline sv_vec sv_exponent(sv_vec v) { return __builtin_convertvector(((sv_ints)v >> 23) - 127, sv_vec); }
static inline sv_vec sv_mantissa(sv_vec v) { return (sv_vec)(((sv_ints)v & 0x007fffff) | 0x3f800000); }

#if SV_LANES == 16
static inline sv_vec sv_larger(sv_vec a, sv_vec b) { return _mm512_max_ps(a, b); }
static inline uint64_t sv_greater_bits(sv_vec a, sv_vec b) { return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ); }
static inline float sv_largest(sv_vec v) { return _mm512_reduce_max_ps(v); }
static inline float sv_total(sv_vec v) { return _mm512_reduce_add_ps(v); }
static inline sv_vec sv_if_greater(sv_vec a, sv_vec b, sv_vec yes, sv_vec no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), no, yes);
}
static inline sv_vec sv_count_greater(sv_vec count, sv_vec a, sv_vec b) {
    return _mm512_mask_add_ps(count, _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ), count, sv_splat(1));
}
#else
static inline sv_vec sv_if_greater(sv_vec a, sv_vec b, sv_vec yes, sv_vec no) {
    sv_ints mask = a > b;
    return (sv_vec)((mask & (sv_ints)yes) | (~mask & (sv_ints)no));
}
static inline sv_vec sv_count_greater(sv_vec count, sv_vec a, sv_vec b) {
    return count + (sv_vec)((a > b) & (sv_ints)sv_splat(1));
}
static inline float sv_largest(sv_vec v) {
    float best = v[0];
    for (int lane = 1; lane < SV_LANES; lane++) best = v[lane] > best ? v[lane] : best;
    return best;
}
static inline float sv_total(sv_vec v) {
    float total = 0;
    for (int lane = 0; lane < SV_LANES; lane += 4) total += (v[lane] + v[lane + 1]) + (v[lane + 2] + v[lane + 3]);
    return total;
}
#if SV_LANES == 8
static inline sv_vec sv_larger(sv_vec a, sv_vec b) { return _mm256_max_ps(a, b); }
static inline uint64_t sv_greater_bits(sv_vec a, sv_vec b) { return _mm256_movemask_ps((sv_vec)(a > b)); }
#elif defined(__SSE2__)
static inline sv_vec sv_larger(sv_vec a, sv_vec b) { return _mm_max_ps(a, b); }
static inline uint64_t sv_greater_bits(sv_vec a, sv_vec b) { return _mm_movemask_ps((sv_vec)(a > b)); }
#else
static inline sv_vec sv_larger(sv_vec a, sv_vec b) { return sv_if_greater(a, b, a, b); }
static inline uint64_t sv_greater_bits(sv_vec a, sv_vec b) {
    sv_ints bits = (a > b) & (sv_ints){1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
}
#endif
#endif

#endif
