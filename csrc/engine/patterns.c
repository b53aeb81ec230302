#include "engine/patterns.h"

#include <stdlib.h>
#include <string.h>

enum {
    PATTERN_SLOTS = 1 << 11,
    MOST_PATTERNS = PATTERN_SLOTS / 2,
    MOST_MEMOS = MEMO_SLOTS / 2,
    MOST_MISSES = 256, /* an instruction whose operands keep changing must not fill the tables */
};

const Pattern uniform_pattern = {.rising = true,
                                 .linear = true,
                                 .same_chunks = UINT16_MAX,
                                 .strided_chunks = UINT16_MAX,
                                 .near_chunks = UINT16_MAX};

Patterns *patterns_new(uint32_t instructions) {
    Patterns *patterns = calloc(1, sizeof(Patterns) + instructions * sizeof(uint16_t));
    if (!patterns) return NULL;
    patterns->memos = malloc(MOST_MEMOS * sizeof(Memo));
    patterns->table = calloc(PATTERN_SLOTS, sizeof(void *));
    if (patterns->memos && patterns->table) return patterns;
    patterns_free(patterns);
    return NULL;
}

void patterns_free(Patterns *patterns) {
    if (!patterns) return;
    for (int i = 0; patterns->table && i < PATTERN_SLOTS; i++) free(patterns->table[i]);
    free(patterns->table);
    free(patterns->memos);
    free(patterns);
}

static void describe_chunk(Pattern *pattern, uint32_t chunk) {
    const int32_t *offsets = pattern->offsets + (size_t)chunk * CHUNK_LANES;
    int32_t lowest = offsets[0], highest = offsets[0];
    bool strided = true;
    for (uint32_t i = 1; i < CHUNK_LANES && chunk * CHUNK_LANES + i < pattern->lane_count; i++) {
        lowest = MIN(lowest, offsets[i]);
        highest = MAX(highest, offsets[i]);
        strided &= (int64_t)offsets[i] - offsets[i - 1] == pattern->stride;
    }
    pattern->lowest[chunk] = lowest;
    pattern->min = MIN(pattern->min, lowest);
    pattern->max = MAX(pattern->max, highest);
    pattern->same_chunks |= (uint16_t)((lowest == highest) << chunk);
    pattern->strided_chunks |= (uint16_t)(strided << chunk);
    pattern->near_chunks |= (uint16_t)(((int64_t)highest - lowest < NEAR_BYTES) << chunk);
}

static bool invert_chunks(Pattern *pattern) {
    if (pattern->near_chunks != UINT16_MAX || pattern->used_bits % 4) return false;
    memset(pattern->lane_at, NO_LANE, sizeof pattern->lane_at);
    for (uint32_t lane = 0; lane < pattern->lane_count; lane++) {
        const uint32_t chunk = lane / CHUNK_LANES;
        uint8_t *at =
            &pattern->lane_at[chunk][(pattern->offsets[lane] - pattern->lowest[chunk]) / 4];
        if (*at != NO_LANE) return false;
        *at = lane % CHUNK_LANES;
    }
    return true;
}

static void describe_warps(Pattern *pattern) {
    const int32_t *offsets = pattern->offsets;
    pattern->row_step = (int32_t)((uint32_t)offsets[WARP_LANES] - (uint32_t)offsets[0]);
    pattern->in_rows = pattern->lane_count % WARP_LANES == 0;
    pattern->periodic = pattern->lane_count > WARP_LANES;
    for (int64_t lane = 0; lane < pattern->lane_count; lane++) {
        pattern->in_rows &= offsets[lane] == offsets[0] + lane / WARP_LANES * pattern->row_step +
                                                 lane % WARP_LANES * pattern->stride;
        pattern->periodic &= offsets[lane] == offsets[lane % WARP_LANES];
    }
}

static void describe(Pattern *pattern) {
    const int32_t *offsets = pattern->offsets;
    pattern->min = pattern->max = offsets[0];
    pattern->used_bits = (uint32_t)offsets[0];
    pattern->stride = (int32_t)((uint32_t)offsets[1] - (uint32_t)offsets[0]);
    pattern->rising = pattern->linear = true;
    for (uint32_t lane = 1; lane < pattern->lane_count; lane++) {
        pattern->used_bits |= (uint32_t)offsets[lane];
        pattern->rising &= offsets[lane] >= offsets[lane - 1];
        pattern->linear &= (int64_t)offsets[lane] - offsets[lane - 1] == pattern->stride;
    }
    for (uint32_t chunk = 0; chunk < GROUP_CHUNKS; chunk++) describe_chunk(pattern, chunk);
    describe_warps(pattern);
    pattern->invertible = invert_chunks(pattern);
}

static Pattern *new_pattern(const int32_t *offsets, uint32_t lane_count) {
    Pattern *pattern = aligned_alloc(alignof(Pattern), sizeof(Pattern));
    if (!pattern) return NULL;
    *pattern = (Pattern){.lane_count = (uint16_t)lane_count};
    for (uint32_t lane = 0; lane < GROUP_LANES; lane++)
        pattern->offsets[lane] = offsets[MIN(lane, lane_count - 1)];
    describe(pattern);
    return pattern;
}

const Pattern *pattern_of(Patterns *patterns, const int32_t *offsets, uint32_t lane_count) {
    size_t bytes = lane_count * sizeof *offsets;
    if (memcmp(offsets, uniform_pattern.offsets, bytes) == 0) return &uniform_pattern;
    uint64_t hash = 0;
    for (uint32_t lane = 0; lane < lane_count; lane++) hash = hash * 33 + (uint32_t)offsets[lane];
    uint64_t at = hash_mix(hash, lane_count) % PATTERN_SLOTS;
    for (; patterns->table[at]; at = (at + 1) % PATTERN_SLOTS) {
        const Pattern *known = patterns->table[at];
        if (known->lane_count == lane_count && memcmp(known->offsets, offsets, bytes) == 0)
            return known;
    }
    if (patterns->pattern_count == MOST_PATTERNS) {
        patterns->crowded = true;
        return NULL;
    }
    patterns->pattern_count++;
    return patterns->table[at] = new_pattern(offsets, lane_count);
}

Memo *memo_add(Worker *worker, const Insn *insn, const MemoKey *key) {
    Patterns *patterns = worker->patterns;
    uint16_t *misses = &patterns->misses[insn - worker->code];
    if (*misses == MOST_MISSES || patterns->memo_count == MOST_MEMOS) {
        patterns->crowded = true;
        return NULL;
    }
    ++*misses;
    uint32_t at = memo_hash(key);
    while (patterns->memo_at[at]) at = (at + 1) % MEMO_SLOTS;
    Memo *memo = &patterns->memos[patterns->memo_count++];
    patterns->memo_at[at] = (uint16_t)patterns->memo_count;
    *memo = (Memo){.key = *key};
    return memo;
}

bool guess_may_change(const Patterns *patterns, Guess *guess) {
    guess->misses++;
    return !(guess->misses & (guess->misses - 1)) && patterns->pattern_count < MOST_PATTERNS / 2;
}
