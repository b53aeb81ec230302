/* Adding registers and instructions to a draft. */
#pragma once

#include "lower/draft.h"

Slot new_register(Draft *draft, SlotClass class);
Slot fixed_register(Draft *draft, SlotClass class, Fixed fixed);
Slot number(Draft *draft, SlotClass class, uint64_t value);

/* Appends it, at the draft's site, and returns its index. */
uint32_t emit(Draft *draft, Insn insn);
void emit_move(Draft *draft, Slot dest, Slot source);

const Operation *operation_named(Draft *draft, const char *spelling); /* or NULL */
Insn operation_insn(Draft *draft, const Operation *operation, Slot dest, const Slot *sources);
void emit_operation(Draft *draft, const Operation *operation, Slot dest, const Slot *sources);

/* Emits an operation that is known to exist, into a new register. */
Slot compute(Draft *draft, const char *spelling, const Slot *sources);
#define COMPUTE(draft, spelling, ...)                                                              \
    compute(draft, spelling, (Slot[OPERATION_SOURCES]){__VA_ARGS__})

/* The value as a register of that class: cut down, or extended. */
Slot resized(Draft *draft, Slot value, SlotClass class, bool is_signed);

/* An access of lowering's own to a thread's local memory. */
void emit_frame_store(Draft *draft, Slot frame, uint32_t offset, uint32_t bytes, Slot value);
void emit_frame_load(Draft *draft, Slot frame, uint32_t offset, uint32_t bytes, Slot dest);

/* A pass that adds or drops instructions emits the whole program again. Branches keep their old
 * targets until rewrite_end(). */
typedef struct {
    const Insn *old;
    uint32_t count;
    uint32_t *moved_to;
} Rewrite;

Rewrite rewrite_begin(Draft *draft);
/* What is emitted next stands for old instruction `index`, which is returned. */
const Insn *rewrite_at(Draft *draft, Rewrite *rewrite, uint32_t index);
void rewrite_end(Draft *draft, const Rewrite *rewrite);

void drop_instructions(Draft *draft, const bool *dropped); /* by instruction */
