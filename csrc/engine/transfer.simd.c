#include "engine/transfer.h"

ALWAYS_INLINE void put_lane(void *out, size_t lane, uint32_t bytes, uint64_t value) {
    if (bytes == 8)
        ((uint64_t *)out)[lane] = value;
    else
        ((uint32_t *)out)[lane] = (uint32_t)value;
}

/* `bytes` and `is_signed` are constants at each call, so the loops vectorise. */
ALWAYS_INLINE void load_sized(const Places *places, const uint8_t *restrict memory, uint32_t bytes,
                              bool is_signed, void *restrict out) {
    const bool contiguous = is_contiguous(places->pattern, bytes);
    EACH_CHUNK (chunk, places->warps) {
        const uint32_t mask = places->may_peek ? FULL_CHUNK : chunk_of(places->lanes, chunk);
        const size_t first = chunk * CHUNK_LANES;
        const int32_t *offsets = places->offsets + first;
        const uint8_t *from = memory + offsets[0];
        if (contiguous && mask == FULL_CHUNK)
            for (size_t i = 0; i < CHUNK_LANES; i++)
                put_lane(out, first + i, bytes, read_element(from + i * bytes, bytes, is_signed));
        else if (mask == FULL_CHUNK)
            for (size_t i = 0; i < CHUNK_LANES; i++)
                put_lane(out, first + i, bytes,
                         read_element(memory + offsets[i], bytes, is_signed));
        else
            for (size_t i = 0; i < CHUNK_LANES; i++)
                put_lane(out, first + i, bytes,
                         mask >> i & 1 ? read_element(memory + offsets[i], bytes, is_signed) : 0);
    }
}

ALWAYS_INLINE void store_sized(const Places *places, uint8_t *restrict memory, uint32_t bytes,
                               Source values) {
    const bool contiguous = is_contiguous(places->pattern, bytes);
    const size_t lane_bytes = MAX(bytes, 4);
    EACH_CHUNK (chunk, places->warps) {
        const uint32_t mask = chunk_of(places->lanes, chunk);
        const int32_t *offsets = places->offsets + chunk * CHUNK_LANES;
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

static void load_element(const Places *places, const uint8_t *memory, const MemoryOp *op,
                         void *out) {
    if (op->bytes == 4)
        load_words(places, memory, places->warps, out);
    else if (op->bytes == 8)
        load_sized(places, memory, 8, false, out);
    else if (op->bytes == 2 && op->is_signed)
        load_sized(places, memory, 2, true, out);
    else if (op->bytes == 2)
        load_sized(places, memory, 2, false, out);
    else if (op->is_signed)
        load_sized(places, memory, 1, true, out);
    else
        load_sized(places, memory, 1, false, out);
}

void load_elements(Group *group, const Insn *insn, const Places *places) {
    const MemoryOp *op = &insn->memory;
    for (uint32_t i = 0; i < insn->dest_count; i++) {
        const uint8_t *memory = places->memory + (size_t)i * op->bytes;
        if (places->pattern == &uniform_pattern) {
            write_uniform(group, insn->dest[i], read_element(memory, op->bytes, op->is_signed));
            continue;
        }
        void *out = begin_result(group, places->lanes, insn->dest[i]);
        load_element(places, memory, op, out);
        end_result(group, places->lanes, insn->dest[i], out);
    }
}

void store_elements(Group *group, const Insn *insn, const Places *places) {
    const uint32_t bytes = insn->memory.bytes;
    for (uint32_t i = 0; i < insn->memory.count; i++) {
        uint8_t *memory = places->memory + (size_t)i * bytes;
        const Source values =
            source_of(&group->values[insn->source[1 + i]], group->worker->sources, places->warps);
        switch (bytes) {
        case 8: store_sized(places, memory, 8, values); break;
        case 4: store_words(places, memory, values); break;
        case 2: store_sized(places, memory, 2, values); break;
        default: store_sized(places, memory, 1, values); break;
        }
    }
}
