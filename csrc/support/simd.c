#include "support/simd.h"

#include <string.h>

SimdLevel simd_level = SIMD_BASELINE;

const char *simd_name(SimdLevel level) {
    static const char *const names[] = {"baseline", "avx2", "avx512"};
    return names[level];
}

/* The features tested here are those that setup.py compiles each level with. */
bool simd_available(SimdLevel level) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
                __builtin_cpu_supports("popcnt");
    if (level == SIMD_AVX2) return avx2;
    if (level == SIMD_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512cd");
#endif
    return level == SIMD_BASELINE;
}

bool simd_choose(const char *name) {
    for (int level = SIMD_LEVEL_COUNT - 1; level >= 0; level--) {
        bool wanted = !name || !*name || strcmp(name, simd_name(level)) == 0;
        if (wanted && simd_available(level)) {
            simd_level = level;
            return true;
        }
    }
    return false;
}
