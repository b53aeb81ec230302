/* What the checkers ask about a program's control flow. They can read it off the instructions'
 * order, since loops are contiguous and only the branches that close them go backward. */
#pragma once

#include "lower/program.h"

/* The instructions from `start` up to, not including, `end`. */
typedef struct {
    uint32_t start, end;
} Span;

static inline uint32_t pc_of(const Program *program, const Insn *insn) {
    return (uint32_t)(insn - program->code.items);
}

static inline bool is_branch(const Insn *insn) {
    return insn->opcode == OP_JUMP || insn->opcode == OP_BRANCH;
}

/* The innermost loop that holds `inner` and more. An empty span stands for its first instruction.
 * False if there is none. */
bool flow_loop_around(const Program *program, Span inner, Span *loop);
