/* A program on its way through the passes. Until assign_slots(), program->slots are virtual
 * registers, one for each PTX register of each inlined call. */
#pragma once

#include "lower/program.h"

#define NO_INSN UINT32_MAX

typedef struct {
    Program *program;
    const LowerOptions *options;
    Arena *scratch; /* gone when lowering ends */
    struct Translation *translation;
} Draft;

/* For each register, the one instruction that assigns it; NO_INSN if none or several do. After
 * define_undefined(), such an instruction runs before every use, as in SSA form. */
uint32_t *sole_definitions(const Draft *draft);

/* For each instruction, whether a branch leads to it. */
bool *branch_targets(const Draft *draft);

/* The passes, in their order: lower.c. */
void translate_kernel(Draft *draft);
void save_across_recursion(Draft *draft);
void order_blocks(Draft *draft);
void define_undefined(Draft *draft);
void trace_origins(Draft *draft);
void propagate_copies(Draft *draft);
void merge_shared_accesses(Draft *draft);
void remove_dead_code(Draft *draft);
void find_polling(Draft *draft);
void find_repeatable(Draft *draft);
void assign_slots(Draft *draft);
