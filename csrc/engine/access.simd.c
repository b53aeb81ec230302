#include "engine/access.h"

#include "engine/faults.h"
#include "engine/target.h"
#include "engine/transfer.h"

enum { REACH = 1 << 30 }; /* of one Access, either side of its first lane */

/* An Access, with what only the engine needs to know of it. */
typedef struct {
    Access access;
    uint32_t warps;
    bool may_peek; /* see load_words() */
    bool is_whole; /* it has all the running lanes */
} Resolved;

/* A 32-bit address is a shared or local one, and may have gone below zero. */
ALWAYS_INLINE uint64_t effective(const Insn *insn, SlotClass class, uint64_t address) {
    address += (uint64_t)insn->memory.offset;
    return class == CLASS_64 ? address : (uint64_t)(int64_t)(int32_t)address;
}

ALWAYS_INLINE bool may_write(const Target *target) {
    return !target->region || target->region->writable;
}

/* Fills in the Access, if the bytes at anchor + span are all in one memory. */
ALWAYS_INLINE bool locate(Group *group, const Insn *insn, Opcode opcode, uint64_t anchor, Span span,
                          Resolved *resolved) {
    const uint64_t lowest = anchor + (uint64_t)(int64_t)span.min;
    const uint64_t bytes = (uint64_t)((int64_t)span.max - span.min) + access_width(insn);
    const Target target = find_target(group, insn->memory.space, lowest);
    if (UNLIKELY(!target_holds(&target, lowest, bytes) ||
                 (opcode != OP_LOAD && !may_write(&target))))
        return false;
    Access *access = &resolved->access;
    access->space = target.space;
    access->region = target.region;
    access->memory = target.memory;
    access->start = (int64_t)(anchor - target.zero);
    access->low = access->start + span.min;
    access->high = access->low + (int64_t)bytes;
    resolved->may_peek = !target.region || access->high + NEAR_BYTES <= target.high;
    return true;
}

ALWAYS_INLINE bool resolve_shaped(Group *group, const Insn *insn, Opcode opcode,
                                  const Value *address, Resolved *resolved) {
    const Pattern *pattern = address->pattern;
    const uint64_t anchor = effective(insn, address->class, address->base);
    if (UNLIKELY((anchor | pattern->used_bits) & (access_width(insn) - 1))) return false;
    resolved->access.offsets = pattern->offsets;
    resolved->access.pattern = pattern;
    if (LIKELY(locate(group, insn, opcode, anchor, (Span){pattern->min, pattern->max}, resolved)))
        return true;
    bool found = locate(group, insn, opcode, anchor, active_span(group, pattern), resolved);
    resolved->may_peek = false;
    return found;
}

/* What is known of some addresses, in columns so that gathering it vectorises. */
typedef struct {
    alignas(64) int32_t min[CHUNK_LANES], max[CHUNK_LANES];
    uint32_t used_bits[CHUNK_LANES], far[CHUNK_LANES];
} Survey;

ALWAYS_INLINE void survey_lanes(const Group *group, const Value *address, bool wide, uint64_t first,
                                Survey *restrict survey) {
    int32_t *restrict offsets = group->worker->offsets.offsets;
    const void *restrict lanes = address->lanes;
    EACH_CHUNK(chunk, group->warps) {
        const uint32_t mask = chunk_of(&group->active, chunk);
        for (uint32_t i = 0; i < CHUNK_LANES; i++) {
            size_t lane = chunk * CHUNK_LANES + i;
            uint64_t distance = wide ? ((const uint64_t *)lanes)[lane] - first : 0;
            uint32_t low =
                wide ? (uint32_t)distance : ((const uint32_t *)lanes)[lane] - (uint32_t)first;
            int32_t offset = offsets[lane] = (int32_t)(low & lane_on(mask, i));
            survey->min[i] = MIN(survey->min[i], offset);
            survey->max[i] = MAX(survey->max[i], offset);
            survey->used_bits[i] |= (uint32_t)offset;
            if (wide)
                survey->far[i] |= (uint32_t)((distance + (1U << 31)) >> 32) & lane_on(mask, i);
        }
    }
}

static bool resolve_lanes(Group *group, const Insn *insn, const Value *address,
                          Resolved *resolved) {
    const uint64_t first = lane_of(address, mask_next(&group->active, 0));
    Survey survey = {0};
    if (address->class == CLASS_64)
        survey_lanes(group, address, true, first, &survey);
    else
        survey_lanes(group, address, false, first, &survey);
    Span span = {0, 0};
    uint32_t used_bits = 0, far = 0;
    for (int i = 0; i < CHUNK_LANES; i++) {
        span = (Span){MIN(span.min, survey.min[i]), MAX(span.max, survey.max[i])};
        used_bits |= survey.used_bits[i];
        far |= survey.far[i];
    }
    const uint64_t anchor = effective(insn, address->class, first);
    if (far || (anchor | used_bits) & (access_width(insn) - 1)) return false;
    resolved->access.offsets = used_bits ? group->worker->offsets.offsets : uniform_pattern.offsets;
    resolved->access.pattern = used_bits ? NULL : &uniform_pattern;
    bool found = locate(group, insn, insn->opcode, anchor, span, resolved);
    resolved->may_peek = false;
    return found;
}

static void load_other_widths(const Resolved *resolved, const uint8_t *memory, void *out) {
    const Access *access = &resolved->access;
    const MemoryOp *op = &access->step.insn->memory;
    if (op->bytes == 8)
        load_elements(access, memory, resolved->warps, 8, false, out);
    else if (op->bytes == 2 && op->is_signed)
        load_elements(access, memory, resolved->warps, 2, true, out);
    else if (op->bytes == 2)
        load_elements(access, memory, resolved->warps, 2, false, out);
    else if (op->is_signed)
        load_elements(access, memory, resolved->warps, 1, true, out);
    else
        load_elements(access, memory, resolved->warps, 1, false, out);
}

static void store_other_widths(const Resolved *resolved, uint8_t *memory, Source values) {
    const Access *access = &resolved->access;
    switch (access->step.insn->memory.bytes) {
    case 8: store_elements(access, memory, resolved->warps, 8, values); break;
    case 2: store_elements(access, memory, resolved->warps, 2, values); break;
    default: store_elements(access, memory, resolved->warps, 1, values); break;
    }
}

/* A debug build passes pointers and counters through local memory. They stay uniform this way. */
static void notice_uniform(const Group *group, Value *value) {
    const uint64_t first = lane_of(value, mask_next(&group->active, 0));
    uint32_t differences = 0;
    EACH_BIT (warp, group->warps) {
        const void *lanes = warp_of((Source){value->lanes, warp_bytes(value->class)}, warp);
        const uint32_t bits = group->active.warp[warp];
        if (value->class == CLASS_64)
            for (uint32_t i = 0; i < WARP_LANES; i++)
                differences |= (((const uint64_t *)lanes)[i] != first) & lane_on(bits, i);
        else
            for (uint32_t i = 0; i < WARP_LANES; i++)
                differences |= (((const uint32_t *)lanes)[i] ^ (uint32_t)first) & lane_on(bits, i);
        if (differences) return;
    }
    value->base = first;
    value->pattern = &uniform_pattern;
}

ALWAYS_INLINE void *begin_result(Group *group, const Resolved *resolved, Slot dest) {
    return resolved->is_whole ? begin_write(group, dest, &group->worker->result)
                              : &group->worker->result;
}

ALWAYS_INLINE void end_result(Group *group, const Resolved *resolved, Slot dest, const void *out) {
    if (resolved->is_whole)
        end_write(group, dest, out);
    else
        blend_lanes(group, dest, (Source){out, warp_bytes(group->values[dest].class)},
                    &resolved->access.step.lanes);
}

ALWAYS_INLINE void perform_load(Group *group, const Insn *insn, const Resolved *resolved) {
    const Access *access = &resolved->access;
    const uint32_t bytes = insn->memory.bytes;
    for (uint32_t i = 0; i < insn->dest_count; i++) {
        const Slot dest = insn->dest[i];
        if (UNLIKELY(access->space == SPACE_LOCAL)) {
            void *out = begin_result(group, resolved, dest);
            load_local(group, access, i * bytes, out);
            end_result(group, resolved, dest, out);
            if (out == group->values[dest].lanes) notice_uniform(group, &group->values[dest]);
            continue;
        }
        const uint8_t *memory = access->memory + access->start + (size_t)i * bytes;
        if (access->pattern == &uniform_pattern) {
            write_uniform(group, dest, read_element(memory, bytes, insn->memory.is_signed));
            continue;
        }
        void *out = begin_result(group, resolved, dest);
        if (LIKELY(bytes == 4))
            load_words(access, memory, resolved->warps, resolved->may_peek, out);
        else
            load_other_widths(resolved, memory, out);
        end_result(group, resolved, dest, out);
    }
    if (UNLIKELY(insn->memory.order >= ORDER_ACQUIRE)) atomic_thread_fence(memory_order_acquire);
}

ALWAYS_INLINE void perform_store(Group *group, const Insn *insn, const Resolved *resolved) {
    const Access *access = &resolved->access;
    const uint32_t bytes = insn->memory.bytes;
    if (UNLIKELY(insn->memory.order >= ORDER_RELEASE)) atomic_thread_fence(memory_order_release);
    for (uint32_t i = 0; i < insn->memory.count; i++) {
        Source values = source_of(&group->values[insn->source[1 + i]], &group->worker->sources[0],
                                  resolved->warps);
        if (UNLIKELY(access->space == SPACE_LOCAL)) {
            store_local(group, access, i * bytes, values);
            continue;
        }
        uint8_t *memory = access->memory + access->start + (size_t)i * bytes;
        if (LIKELY(bytes == 4))
            store_words(access, memory, resolved->warps, values);
        else
            store_other_widths(resolved, memory, values);
        group->worker->changes++;
    }
}

ALWAYS_INLINE void perform(Group *group, const Insn *insn, Opcode opcode,
                           const Resolved *resolved) {
    NOTIFY(group->observer, access, &resolved->access);
    if (opcode == OP_LOAD) {
        perform_load(group, insn, resolved);
    } else if (opcode == OP_STORE) {
        perform_store(group, insn, resolved);
    } else {
        void *out = insn->dest_count ? begin_result(group, resolved, insn->dest[0]) : NULL;
        perform_atomic(group, &resolved->access, out);
        if (out) end_result(group, resolved, insn->dest[0], out);
    }
}

/* Reports the lanes whose addresses are bad, and takes them out. False if the block has ended. */
static bool drop_faulting(Group *group, const Insn *insn, const uint64_t *addresses, Mask *lanes) {
    Mask bad[FAULT_READ_ONLY + 1] = {0};
    EACH_LANE (lane, &group->active) {
        Target target = find_target(group, insn->memory.space, addresses[lane]);
        if (!target_holds(&target, addresses[lane], access_width(insn)))
            mask_add(&bad[FAULT_WILD], lane);
        else if (addresses[lane] % access_width(insn))
            mask_add(&bad[FAULT_MISALIGNED], lane);
        else if (insn->opcode != OP_LOAD && !may_write(&target))
            mask_add(&bad[FAULT_READ_ONLY], lane);
    }
    for (FaultKind kind = 0; kind < COUNT_OF(bad); kind++) {
        if (!mask_any(bad[kind])) continue;
        uint64_t address = addresses[mask_next(&bad[kind], 0)];
        if (!raise_bad_access(group, insn, kind, &bad[kind], insn->memory.space, address))
            return false;
        *lanes = mask_without(*lanes, bad[kind]);
    }
    const Mask dropped = mask_without(group->active, *lanes);
    for (uint32_t i = 0; mask_any(dropped) && i < insn->dest_count; i++)
        blend_shaped(group, insn->dest[i], 0, &uniform_pattern, &dropped);
    return true;
}

/* Takes the first of the lanes, and those whose addresses are near its own in the same memory. */
static void resolve_part(Group *group, const Insn *insn, const uint64_t *addresses,
                         const Mask *lanes, Resolved *part) {
    const uint64_t anchor = addresses[mask_next(lanes, 0)];
    const Target target = find_target(group, insn->memory.space, anchor);
    int32_t *offsets = group->worker->offsets.offsets;
    *part = (Resolved){.access = {.step = {insn, group, group->first_thread}, .offsets = offsets}};
    Span span = {0, 0};
    EACH_LANE (lane, lanes) {
        uint64_t distance = addresses[lane] - anchor;
        if (distance + REACH >= 2 * (uint64_t)REACH || !target_holds(&target, addresses[lane], 1))
            continue;
        mask_add(&part->access.step.lanes, lane);
        offsets[lane] = (int32_t)distance;
        span = (Span){MIN(span.min, offsets[lane]), MAX(span.max, offsets[lane])};
    }
    locate(group, insn, insn->opcode, anchor, span, part);
    part->warps = busy_warps(&part->access.step.lanes);
    part->may_peek = false;
}

/* The slow way, for lanes that fault or that reach different memories. */
static bool access_in_parts(Group *group, const Insn *insn) {
    const Value *address = &group->values[insn->source[0]];
    uint64_t addresses[GROUP_LANES] = {0};
    EACH_LANE (lane, &group->active)
        addresses[lane] = effective(insn, address->class, lane_of(address, lane));
    Mask left = group->active;
    if (!drop_faulting(group, insn, addresses, &left)) return false;
    while (mask_any(left)) {
        Resolved part;
        resolve_part(group, insn, addresses, &left, &part);
        perform(group, insn, insn->opcode, &part);
        left = mask_without(left, part.access.step.lanes);
    }
    return true;
}

ALWAYS_INLINE bool execute_access(Group *group, const Insn *insn, Opcode opcode) {
    const Value *address = &group->values[insn->source[0]];
    Resolved resolved;
    if (UNLIKELY(!(address->pattern ? resolve_shaped(group, insn, opcode, address, &resolved)
                                    : resolve_lanes(group, insn, address, &resolved))))
        return access_in_parts(group, insn);
    resolved.access.step = step_of(group, insn);
    resolved.warps = group->warps;
    resolved.is_whole = true;
    perform(group, insn, opcode, &resolved);
    return true;
}

bool execute_load(Group *group, const Insn *insn) {
    return execute_access(group, insn, OP_LOAD);
}

bool execute_store(Group *group, const Insn *insn) {
    return execute_access(group, insn, OP_STORE);
}

bool execute_atomic(Group *group, const Insn *insn) {
    return execute_access(group, insn, OP_ATOMIC);
}
