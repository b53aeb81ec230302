/* Part of chunk.h. */
#pragma once

ALWAYS_INLINE void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    _mm512_storeu_si512(out, _mm512_maskz_loadu_epi32((__mmask16)mask, memory));
}

ALWAYS_INLINE void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    _mm512_mask_storeu_epi32(memory, (__mmask16)mask, _mm512_loadu_si512(words));
}

/* Not a masked store, which a later load would have to wait out. */
ALWAYS_INLINE void chunk_blend(void *memory, const uint32_t *words, uint32_t mask) {
    _mm512_storeu_si512(memory, _mm512_mask_mov_epi32(_mm512_loadu_si512(memory), (__mmask16)mask,
                                                      _mm512_loadu_si512(words)));
}

ALWAYS_INLINE void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    _mm512_storeu_si512(out, _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), (__mmask16)mask,
                                                         _mm512_loadu_si512(offsets), memory, 1));
}

ALWAYS_INLINE void chunk_pick(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                              int32_t lowest) {
    __m512i places = _mm512_sub_epi32(_mm512_loadu_si512(offsets), _mm512_set1_epi32(lowest));
    __m512i low = _mm512_loadu_si512(memory + lowest),
            high = _mm512_loadu_si512(memory + lowest + CHUNK_BYTES);
    _mm512_storeu_si512(out, _mm512_permutex2var_epi32(low, _mm512_srli_epi32(places, 2), high));
}

ALWAYS_INLINE void chunk_place(uint8_t *memory, const Pattern *pattern, size_t chunk,
                               const uint32_t *words, uint32_t mask) {
    const __m512i values = _mm512_loadu_si512(words), bits = _mm512_set1_epi32((int)mask);
    for (size_t half = 0; half < 2; half++) {
        __m512i lanes = _mm512_cvtepu8_epi32(
            _mm_loadu_si128((const void *)(pattern->lane_at[chunk] + half * CHUNK_LANES)));
        __mmask16 on = _mm512_test_epi32_mask(_mm512_srlv_epi32(bits, lanes), _mm512_set1_epi32(1));
        _mm512_mask_storeu_epi32(memory + pattern->lowest[chunk] + half * CHUNK_BYTES, on,
                                 _mm512_permutexvar_epi32(lanes, values));
    }
}
