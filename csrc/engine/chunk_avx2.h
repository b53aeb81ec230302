/* Part of chunk.h. */
#pragma once

#define EACH_HALF(first) for (size_t(first) = 0; (first) < CHUNK_LANES; (first) += 8)

ALWAYS_INLINE __m256i half_at(const void *words, size_t first) {
    return _mm256_loadu_si256((const void *)((const uint32_t *)words + first));
}

ALWAYS_INLINE void put_half(void *words, size_t first, __m256i half) {
    _mm256_storeu_si256((void *)((uint32_t *)words + first), half);
}

ALWAYS_INLINE __m256i half_mask(uint32_t mask, size_t first) {
    const __m256i bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    return _mm256_cmpeq_epi32(_mm256_and_si256(_mm256_set1_epi32((int)(mask >> first)), bits),
                              bits);
}

ALWAYS_INLINE void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    if (mask == FULL_CHUNK)
        chunk_copy(out, memory);
    else
        EACH_HALF (first)
            put_half(out, first,
                     _mm256_maskload_epi32((const int *)memory + first, half_mask(mask, first)));
}

ALWAYS_INLINE void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    if (mask == FULL_CHUNK)
        chunk_copy(memory, words);
    else
        EACH_BIT (lane, mask) memcpy((char *)memory + (size_t)4 * lane, &words[lane], 4);
}

ALWAYS_INLINE void chunk_blend(void *memory, const uint32_t *words, uint32_t mask) {
    EACH_HALF (first)
        put_half(memory, first,
                 _mm256_blendv_epi8(half_at(memory, first), half_at(words, first),
                                    half_mask(mask, first)));
}

ALWAYS_INLINE void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    if (mask == FULL_CHUNK) { /* on most CPUs that lack AVX-512, quicker than the instruction */
        for (int lane = 0; lane < CHUNK_LANES; lane++) out[lane] = word_at(memory + offsets[lane]);
        return;
    }
    EACH_HALF (first)
        put_half(out, first,
                 _mm256_mask_i32gather_epi32(_mm256_setzero_si256(), (const int *)memory,
                                             half_at(offsets, first), half_mask(mask, first), 1));
}

/* From 16 words, by bits 0 to 3 of each place. */
ALWAYS_INLINE __m256 pick_of_16(const void *words, __m256i places) {
    return _mm256_blendv_ps(
        _mm256_permutevar8x32_ps(_mm256_castsi256_ps(half_at(words, 0)), places),
        _mm256_permutevar8x32_ps(_mm256_castsi256_ps(half_at(words, 8)), places),
        _mm256_castsi256_ps(_mm256_slli_epi32(places, 28)));
}

ALWAYS_INLINE void chunk_pick(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                              int32_t lowest) {
    EACH_HALF (first) {
        __m256i places = _mm256_srli_epi32(
            _mm256_sub_epi32(half_at(offsets, first), _mm256_set1_epi32(lowest)), 2);
        __m256 picked = _mm256_blendv_ps(pick_of_16(memory + lowest, places),
                                         pick_of_16(memory + lowest + CHUNK_BYTES, places),
                                         _mm256_castsi256_ps(_mm256_slli_epi32(places, 27)));
        put_half(out, first, _mm256_castps_si256(picked));
    }
}

ALWAYS_INLINE void chunk_place(uint8_t *memory, const Pattern *pattern, size_t chunk,
                               const uint32_t *words, uint32_t mask) {
    chunk_scatter(memory, pattern->offsets + chunk * CHUNK_LANES, words, mask);
}
