/* Moving one element of every lane between memory and a register, by the shape of the addresses. */
#pragma once

#include "engine/access.h"

static inline bool is_contiguous(const Pattern *pattern, uint32_t bytes) {
    return pattern && pattern->strided_chunks == UINT16_MAX && pattern->stride == (int32_t)bytes;
}

/* Runs its body for both chunks of each busy warp. */
#define EACH_CHUNK(chunk, warps)                                                                   \
    EACH_BIT (chunk##_warp, warps)                                                                 \
    _Pragma("GCC unroll 2") for (size_t chunk##_half = 0, (chunk) = (size_t)2 * chunk##_warp;      \
                                 chunk##_half < 2; chunk##_half++, (chunk)++)

/* `may_peek`: the bytes from the pattern's least offset to NEAR_BYTES past its greatest exist. */
ALWAYS_INLINE void load_words(const Access *access, const uint8_t *memory, uint32_t warps,
                              bool may_peek, uint32_t *out) {
    const Pattern *pattern = access->pattern;
    const Mask *lanes = &access->step.lanes;
    const int32_t *offsets = access->offsets;
    if (is_contiguous(pattern, 4)) {
        EACH_CHUNK(chunk, warps)
        chunk_load(out + chunk * CHUNK_LANES, memory + pattern->lowest[chunk],
                   chunk_of(lanes, chunk));
    } else if (may_peek && pattern->same_chunks == UINT16_MAX) {
        EACH_CHUNK(chunk, warps)
        chunk_fill(out + chunk * CHUNK_LANES, word_at(memory + pattern->lowest[chunk]));
    } else if (may_peek && pattern->near_chunks == UINT16_MAX) {
        EACH_CHUNK(chunk, warps)
        chunk_pick(out + chunk * CHUNK_LANES, memory, offsets + chunk * CHUNK_LANES,
                   pattern->lowest[chunk], chunk_of(lanes, chunk));
    } else {
        EACH_CHUNK(chunk, warps)
        chunk_gather(out + chunk * CHUNK_LANES, memory, offsets + chunk * CHUNK_LANES,
                     chunk_of(lanes, chunk));
    }
}

ALWAYS_INLINE void store_words(const Access *access, uint8_t *memory, uint32_t warps,
                               Source values) {
    const Pattern *pattern = access->pattern;
    const Mask *lanes = &access->step.lanes;
    const int32_t *offsets = access->offsets;
#define WORDS(chunk) ((const uint32_t *)warp_of(values, chunk##_warp) + chunk##_half * CHUNK_LANES)
    if (is_contiguous(pattern, 4)) {
        EACH_CHUNK(chunk, warps)
        chunk_store(memory + pattern->lowest[chunk], WORDS(chunk), chunk_of(lanes, chunk));
    } else {
        EACH_CHUNK(chunk, warps)
        chunk_scatter(memory, offsets + chunk * CHUNK_LANES, WORDS(chunk), chunk_of(lanes, chunk));
    }
#undef WORDS
}

ALWAYS_INLINE void put_lane(void *out, size_t lane, uint32_t bytes, uint64_t value) {
    if (bytes == 8)
        ((uint64_t *)out)[lane] = value;
    else
        ((uint32_t *)out)[lane] = (uint32_t)value;
}

/* The other widths. `bytes` and `is_signed` are constants at each call, so the loops vectorise. */
ALWAYS_INLINE void load_elements(const Access *access, const uint8_t *restrict memory,
                                 uint32_t warps, uint32_t bytes, bool is_signed,
                                 void *restrict out) {
    const bool contiguous = is_contiguous(access->pattern, bytes);
    EACH_CHUNK(chunk, warps) {
        const uint32_t mask = chunk_of(&access->step.lanes, chunk);
        const size_t first = chunk * CHUNK_LANES;
        const int32_t *offsets = access->offsets + first;
        if (contiguous && mask == FULL_CHUNK) {
            const uint8_t *from = memory + offsets[0];
            for (size_t i = 0; i < CHUNK_LANES; i++)
                put_lane(out, first + i, bytes, read_element(from + i * bytes, bytes, is_signed));
            continue;
        }
        for (size_t i = 0; i < CHUNK_LANES; i++)
            put_lane(out, first + i, bytes,
                     mask >> i & 1 ? read_element(memory + offsets[i], bytes, is_signed) : 0);
    }
}

ALWAYS_INLINE void store_elements(const Access *access, uint8_t *restrict memory, uint32_t warps,
                                  uint32_t bytes, Source values) {
    const bool contiguous = is_contiguous(access->pattern, bytes);
    const size_t lane_bytes = MAX(bytes, 4);
    EACH_CHUNK(chunk, warps) {
        const uint32_t mask = chunk_of(&access->step.lanes, chunk);
        const int32_t *offsets = access->offsets + chunk * CHUNK_LANES;
        const char *restrict from =
            (const char *)warp_of(values, chunk_warp) + chunk_half * CHUNK_LANES * lane_bytes;
        if (contiguous && mask == FULL_CHUNK) {
            uint8_t *to = memory + offsets[0];
            for (size_t i = 0; i < CHUNK_LANES; i++)
                memcpy(to + i * bytes, from + i * lane_bytes, bytes);
        } else {
            EACH_BIT (i, mask) memcpy(memory + offsets[i], from + i * lane_bytes, bytes);
        }
    }
}
