/* The few things that a loop over lanes cannot say well: 16 words moved under a mask, and masks
 * taken apart. All other SIMD code is plain loops, which the compiler vectorises.
 *
 * A load sets the lanes outside the mask to zero. Nothing touches memory outside the mask, except
 * chunk_pick(). */
#pragma once

#include <string.h>

#include "engine/pattern.h"

enum { FULL_CHUNK = (1 << CHUNK_LANES) - 1, CHUNK_BYTES = 4 * CHUNK_LANES };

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

#ifdef __AVX2__
#include <immintrin.h>

static inline uint32_t busy_warps(const Mask *mask) {
    __m256i idle =
        _mm256_cmpeq_epi32(_mm256_loadu_si256((const void *)mask), _mm256_setzero_si256());
    return (uint32_t)_mm256_movemask_ps(_mm256_castsi256_ps(idle)) ^ 0xFF;
}
#else
#define busy_warps mask_warps
#endif

#if defined(__AVX512F__)

static inline void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    _mm512_storeu_si512(out, _mm512_maskz_loadu_epi32((__mmask16)mask, memory));
}

static inline void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    _mm512_mask_storeu_epi32(memory, (__mmask16)mask, _mm512_loadu_si512(words));
}

static inline void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    _mm512_storeu_si512(out, _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), (__mmask16)mask,
                                                         _mm512_loadu_si512(offsets), memory, 1));
}

/* A gather whose offsets are all within NEAR_BYTES of `lowest`, every byte of which may be read. */
static inline void chunk_pick(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                              int32_t lowest, uint32_t mask) {
    __m512i places = _mm512_sub_epi32(_mm512_loadu_si512(offsets), _mm512_set1_epi32(lowest));
    __m512i low = _mm512_loadu_si512(memory + lowest),
            high = _mm512_loadu_si512(memory + lowest + CHUNK_BYTES);
    _mm512_storeu_si512(out, _mm512_maskz_permutex2var_epi32((__mmask16)mask, low,
                                                             _mm512_srli_epi32(places, 2), high));
}

static inline void chunk_scatter(uint8_t *memory, const int32_t *offsets, const uint32_t *words,
                                 uint32_t mask) {
    _mm512_mask_i32scatter_epi32(memory, (__mmask16)mask, _mm512_loadu_si512(offsets),
                                 _mm512_loadu_si512(words), 1);
}

#else
#if defined(__AVX2__)

static inline __m256i spread_bits(uint32_t mask) {
    const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    return _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)mask), bits), bits);
}

static inline void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    for (int half = 0; half < CHUNK_LANES; half += 8) {
        const int *from = (const int *)memory + half;
        _mm256_storeu_si256((void *)(out + half),
                            mask == FULL_CHUNK
                                ? _mm256_loadu_si256((const void *)from)
                                : _mm256_maskload_epi32(from, spread_bits(mask >> half)));
    }
}

static inline void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    for (int half = 0; half < CHUNK_LANES; half += 8) {
        __m256i some = _mm256_loadu_si256((const void *)(words + half));
        if (mask == FULL_CHUNK)
            _mm256_storeu_si256((void *)((int *)memory + half), some);
        else if (mask)
            _mm256_maskstore_epi32((int *)memory + half, spread_bits(mask >> half), some);
    }
}

static inline void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    for (int half = 0; half < CHUNK_LANES; half += 8)
        _mm256_storeu_si256(
            (void *)(out + half),
            _mm256_mask_i32gather_epi32(_mm256_setzero_si256(), (const int *)memory,
                                        _mm256_loadu_si256((const void *)(offsets + half)),
                                        spread_bits(mask >> half), 1));
}

#else

static inline void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    if (mask == FULL_CHUNK) {
        memcpy(out, memory, CHUNK_BYTES);
        return;
    }
    memset(out, 0, CHUNK_BYTES);
    EACH_BIT (lane, mask) out[lane] = word_at((const char *)memory + (size_t)4 * lane);
}

static inline void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    if (mask == FULL_CHUNK) {
        memcpy(memory, words, CHUNK_BYTES);
        return;
    }
    EACH_BIT (lane, mask) memcpy((char *)memory + (size_t)4 * lane, &words[lane], 4);
}

static inline void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    for (uint32_t lane = 0; lane < CHUNK_LANES; lane++)
        out[lane] = mask >> lane & 1 ? word_at(memory + offsets[lane]) : 0;
}

#endif

static inline void chunk_pick(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                              int32_t lowest, uint32_t mask) {
    (void)lowest;
    chunk_gather(out, memory, offsets, mask);
}

static inline void chunk_scatter(uint8_t *memory, const int32_t *offsets, const uint32_t *words,
                                 uint32_t mask) {
    EACH_BIT (lane, mask) memcpy(memory + offsets[lane], &words[lane], 4);
}

#endif

static inline void chunk_fill(uint32_t *out, uint32_t word) {
    for (int lane = 0; lane < CHUNK_LANES; lane++) out[lane] = word;
}

/* All ones for a lane whose bit is set. A table vectorises at every level; a shift does not. */
static inline uint32_t lane_on(uint32_t bits, uint32_t lane) {
#define FOUR(n) 1U << (n), 2U << (n), 4U << (n), 8U << (n)
    static const uint32_t bit_of[WARP_LANES] = {FOUR(0),  FOUR(4),  FOUR(8),  FOUR(12),
                                                FOUR(16), FOUR(20), FOUR(24), FOUR(28)};
#undef FOUR
    return bits & bit_of[lane] ? UINT32_MAX : 0;
}
