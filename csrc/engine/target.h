/* Which memory an address is in. */
#pragma once

#include "engine/state.h"

typedef struct {
    Space space;
    const Region *region;
    uint8_t *memory;
    uint64_t zero;     /* the address of its first byte, as the instruction would write it */
    int64_t low, high; /* the offsets that may be touched */
} Target;

static inline bool is_in_window(uint64_t address, uint64_t window) {
    return address / WINDOW_BYTES == window / WINDOW_BYTES;
}

ALWAYS_INLINE Target shared_target(const Worker *worker, uint64_t zero, uint64_t address) {
    Target target = {SPACE_SHARED, NULL, worker->view.shared, zero, 0, worker->view.shared_end};
    const SharedLayout *layout = &worker->program->shared;
    if (UNLIKELY(address - zero - layout->appended_start < layout->appended_bytes)) {
        target.low = layout->appended_start;
        target.high = target.low + layout->appended_bytes;
    }
    return target;
}

ALWAYS_INLINE Target region_target(Worker *worker, uint64_t address) {
    const Region *region = worker->last_region;
    if (address - region->address >= region->size) {
        region = is_in_window(address, PARAMETER_WINDOW)
                     ? &worker->parameters
                     : region_at(worker->run->launch->regions, address);
        if (!region) return (Target){.space = SPACE_GLOBAL};
        worker->last_region = region;
    }
    return (Target){region->space, region, region->host, region->address, 0, (int64_t)region->size};
}

/* The memory that the address is in or, failing that, was meant for. */
ALWAYS_INLINE Target find_target(const Group *group, Space space, uint64_t address) {
    if (space == SPACE_SHARED) return shared_target(group->worker, 0, address);
    if (space == SPACE_GENERIC && is_in_window(address, SHARED_WINDOW))
        return shared_target(group->worker, SHARED_WINDOW, address);
    if (space == SPACE_GENERIC && is_in_window(address, LOCAL_WINDOW))
        return (Target){SPACE_LOCAL, .zero = LOCAL_WINDOW, .high = group->local_bytes};
    if (space == SPACE_LOCAL || (space == SPACE_PARAM && !is_in_window(address, PARAMETER_WINDOW)))
        return (Target){SPACE_LOCAL, .high = group->local_bytes};
    return region_target(group->worker, address);
}

ALWAYS_INLINE bool target_holds(const Target *target, uint64_t address, uint64_t bytes) {
    uint64_t offset = address - target->zero - (uint64_t)target->low,
             size = (uint64_t)(target->high - target->low);
    return offset < size && bytes <= size - offset;
}

/* Where a byte of a thread's local memory is. The bytes of an aligned word are together. */
static inline uint8_t *local_byte(const Group *group, uint32_t lane, uint64_t offset) {
    return (uint8_t *)&group->local[offset / 4 * WARP_LANES * group->warp_count + lane] +
           offset % 4;
}
