#include "engine/values.h"

static void blend_wide(uint64_t *restrict into, const uint64_t *restrict from, uint32_t bits) {
    for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
        uint64_t on = (uint64_t)(int64_t)(int32_t)lane_on(bits, lane);
        into[lane] = (from[lane] & on) | (into[lane] & ~on);
    }
}

void blend_lanes(Group *group, Slot slot, Source source, const Mask *lanes) {
    Value *value = &group->values[slot];
    if (value->pattern) expand(value, value->lanes, all_warps(group));
    value->pattern = NULL;
    const SlotClass class = value->class;
    char *const storage = value->lanes;
    EACH_BIT (warp, busy_warps(lanes)) {
        uint32_t bits = lanes->warp[warp];
        uint32_t *into = (uint32_t *)(storage + warp * warp_bytes(class));
        const uint32_t *from = warp_of(source, warp);
        if (class == CLASS_32) {
            chunk_store(into, from, bits & FULL_CHUNK);
            chunk_store(into + CHUNK_LANES, from + CHUNK_LANES, bits >> CHUNK_LANES);
        } else if (class == CLASS_64) {
            blend_wide((uint64_t *)into, (const uint64_t *)from, bits);
        } else {
            *into = (*from & bits) | (*into & ~bits);
        }
    }
}

void blend_shaped(Group *group, Slot slot, uint64_t base, const Pattern *pattern,
                  const Mask *lanes) {
    const Value *old = &group->values[slot];
    if (old->pattern == pattern && old->base == base) return;
    Value value = {base, pattern, NULL, old->class};
    blend_lanes(group, slot, source_of(&value, &group->worker->second_result, busy_warps(lanes)),
                lanes);
}

Span active_span(const Group *group, const Pattern *pattern) {
    const int32_t *offsets = pattern->offsets;
    if (pattern->rising) {
        uint32_t first = (uint32_t)__builtin_ctz(group->warps),
                 last = 31 - (uint32_t)__builtin_clz(group->warps);
        return (Span){offsets[first * WARP_LANES + __builtin_ctz(group->active.warp[first])],
                      offsets[last * WARP_LANES + 31 - __builtin_clz(group->active.warp[last])]};
    }
    Span span = {INT32_MAX, INT32_MIN};
    EACH_BIT (warp, group->warps) {
        const int32_t *some = offsets + (size_t)warp * WARP_LANES;
        const uint32_t bits = group->active.warp[warp];
        for (uint32_t lane = 0; lane < WARP_LANES; lane++) {
            int32_t on = (int32_t)lane_on(bits, lane);
            span.min = MIN(span.min, (some[lane] & on) | (INT32_MAX & ~on));
            span.max = MAX(span.max, (some[lane] & on) | (INT32_MIN & ~on));
        }
    }
    return span;
}
