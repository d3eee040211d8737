"""Which instruction sets this CPU and its operating system support."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define SV_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi"))
    #define SV_AVX512 (SV_AVX2 && __builtin_cpu_supports("avx512f"))
    #else
    #define SV_AVX2 0
    #define SV_AVX512 0
    #endif
    """
    bint SV_AVX2, SV_AVX512

SUPPORTED = ["baseline", "avx2", "avx512"][: 3 if SV_AVX512 else 2 if SV_AVX2 else 1]
