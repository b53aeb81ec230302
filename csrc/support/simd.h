/* One source, several instruction sets.
 *
 * A file named *.simd.c is compiled once for each level, with SIMD_LEVEL set to the level's name.
 * It wraps what it exports in SIMD_NAME(), so that the copies link side by side. Other files
 * declare the copies with SIMD_DECLARE() and take the chosen one with SIMD_CHOOSE(). */
#pragma once

#include <stdbool.h>

typedef enum { SIMD_BASELINE, SIMD_AVX2, SIMD_AVX512, SIMD_LEVEL_COUNT } SimdLevel;

extern SimdLevel simd_level; /* set by simd_choose(), before anything is lowered */

/* Takes the level with this name, or the best one for NULL or "". False if this CPU lacks it. */
bool simd_choose(const char *name);
bool simd_available(SimdLevel level);
const char *simd_name(SimdLevel level);

#ifndef SIMD_LEVEL
#define SIMD_LEVEL baseline
#endif
#define SIMD_PASTE(name, level) name##_##level
#define SIMD_AT(name, level) SIMD_PASTE(name, level)
#define SIMD_NAME(name) SIMD_AT(name, SIMD_LEVEL)

#ifdef __x86_64__
#define SIMD_DECLARE(Type, name) extern Type name##_baseline, name##_avx2, name##_avx512
#define SIMD_CHOOSE(name)                                                                          \
    (simd_level == SIMD_AVX512 ? &name##_avx512                                                    \
     : simd_level == SIMD_AVX2 ? &name##_avx2                                                      \
                               : &name##_baseline)
#else
#define SIMD_DECLARE(Type, name) extern Type name##_baseline
#define SIMD_CHOOSE(name) (&name##_baseline)
#endif
