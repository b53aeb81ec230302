/* Part of chunk.h. */
#pragma once

static inline void chunk_gather(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                                uint32_t mask) {
    for (uint32_t lane = 0; lane < CHUNK_LANES; lane++)
        out[lane] = mask >> lane & 1 ? word_at(memory + offsets[lane]) : 0;
}

static inline void chunk_load(uint32_t *out, const void *memory, uint32_t mask) {
    if (mask == FULL_CHUNK) {
        chunk_copy(out, memory);
        return;
    }
    chunk_fill(out, 0);
    EACH_BIT (lane, mask) out[lane] = word_at((const char *)memory + (size_t)4 * lane);
}

static inline void chunk_store(void *memory, const uint32_t *words, uint32_t mask) {
    if (mask == FULL_CHUNK)
        chunk_copy(memory, words);
    else
        EACH_BIT (lane, mask) memcpy((char *)memory + (size_t)4 * lane, &words[lane], 4);
}

static inline void chunk_blend(void *memory, const uint32_t *words, uint32_t mask) {
    chunk_store(memory, words, mask);
}

static inline void chunk_pick(uint32_t *out, const uint8_t *memory, const int32_t *offsets,
                              int32_t lowest) {
    (void)lowest;
    chunk_gather(out, memory, offsets, FULL_CHUNK);
}

static inline void chunk_place(uint8_t *memory, const Pattern *pattern, size_t chunk,
                               const uint32_t *words, uint32_t mask) {
    chunk_scatter(memory, pattern->offsets + chunk * CHUNK_LANES, words, mask);
}
