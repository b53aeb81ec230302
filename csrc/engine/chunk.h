/* The few things that a loop over lanes cannot say well: 16 words moved under a mask, and masks
 * taken apart. All other SIMD code is plain loops, which the compiler vectorises.
 *
 * A masked load sets the other lanes to zero, and touches no memory for them. */
#pragma once

#include <string.h>

#include "engine/pattern.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { FULL_CHUNK = (1 << CHUNK_LANES) - 1, CHUNK_BYTES = 4 * CHUNK_LANES };

/* The widest vector of words, at any address. */
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64 };
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
typedef uint32_t Words __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

static inline uint32_t chunk_of(const Mask *mask, uint32_t chunk) {
    uint16_t bits = 0;
    memcpy(&bits, (const char *)mask + (size_t)2 * chunk, sizeof bits);
    return bits;
}

static inline uint32_t word_at(const void *memory) {
    uint32_t word = 0;
    memcpy(&word, memory, sizeof word);
    return word;
}

/* All ones for a lane whose bit is set. A table vectorises at every level; a shift does not. */
static inline uint32_t lane_on(uint32_t bits, uint32_t lane) {
#define FOUR(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
    static const uint32_t bit_of[WARP_LANES] = {FOUR(0),  FOUR(4),  FOUR(8),  FOUR(12),
                                                FOUR(16), FOUR(20), FOUR(24), FOUR(28)};
#undef FOUR
    return bits & bit_of[lane] ? UINT32_MAX : 0;
}

ALWAYS_INLINE void chunk_copy(void *to, const void *from) {
    for (int i = 0; i < CHUNK_BYTES / VECTOR_BYTES; i++)
        ((Words *)to)[i] = ((const Words *)from)[i];
}

ALWAYS_INLINE void chunk_fill(uint32_t *out, uint32_t word) {
    for (int i = 0; i < CHUNK_BYTES / VECTOR_BYTES; i++) ((Words *)out)[i] = (Words){0} + word;
}

/* Where lanes share an address, the last one wins. */
ALWAYS_INLINE void chunk_scatter(uint8_t *memory, const int32_t *offsets, const uint32_t *words,
                                 uint32_t mask) {
    if (mask == FULL_CHUNK)
        for (int lane = 0; lane < CHUNK_LANES; lane++)
            memcpy(memory + offsets[lane], &words[lane], 4);
    else
        EACH_BIT (lane, mask) memcpy(memory + offsets[lane], &words[lane], 4);
}

#ifdef __AVX2__
static inline uint32_t busy_warps(const Mask *mask) {
    __m256i idle =
        _mm256_cmpeq_epi32(_mm256_loadu_si256((const void *)mask), _mm256_setzero_si256());
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(idle)) ^ 0xFF;
}
#else
#define busy_warps mask_warps
#endif

/* Each level defines these:
 *
 * chunk_load, chunk_store, chunk_gather: under a mask.
 * chunk_blend: a store to memory that is the worker's own, which may rewrite the other lanes'
 * words. chunk_pick: a gather from the NEAR_BYTES at `lowest`, every one of which may be read.
 * chunk_place: a scatter of one chunk of an invertible pattern. */
#if defined(__AVX512F__)
#include "engine/chunk_avx512.h"
#elif defined(__AVX2__)
#include "engine/chunk_avx2.h"
#else
#include "engine/chunk_baseline.h"
#endif
