/* Loads, stores and atomics: first the addresses are resolved to an Access, then it is performed.
 */
#pragma once

#include "engine/values.h"

#define execute_load SIMD_NAME(execute_load)
#define execute_store SIMD_NAME(execute_store)
#define execute_atomic SIMD_NAME(execute_atomic)
#define load_local SIMD_NAME(load_local)
#define store_local SIMD_NAME(store_local)
#define perform_atomic SIMD_NAME(perform_atomic)

/* False if a fault has ended the block. */
bool execute_load(Group *group, const Insn *insn);
bool execute_store(Group *group, const Insn *insn);
bool execute_atomic(Group *group, const Insn *insn);

/* One element of a vector, `at` bytes in. A load fills whole warps of `out`. */
void load_local(const Group *group, const Access *access, uint32_t at, void *out);
void store_local(Group *group, const Access *access, uint32_t at, Source values);

/* Puts the old values into `out`, unless that is NULL. */
void perform_atomic(Group *group, const Access *access, void *out);

/* An element, extended as a load extends it. */
ALWAYS_INLINE uint64_t read_element(const uint8_t *memory, uint32_t bytes, bool is_signed) {
    uint16_t half = 0;
    uint64_t whole = 0;
    switch (bytes) {
    case 1: return is_signed ? (uint64_t)(int8_t)*memory : *memory;
    case 2: memcpy(&half, memory, 2); return is_signed ? (uint64_t)(int16_t)half : half;
    case 4: return word_at(memory);
    default: memcpy(&whole, memory, 8); return whole;
    }
}
