#include "observe/flow.h"

bool flow_loop_around(const Program *program, Span inner, Span *loop) {
    bool found = false;
    for (uint32_t pc = MAX(inner.start, inner.end); pc < program->code.count; pc++) {
        const Insn *insn = &program->code.items[pc];
        if (!is_branch(insn) || insn->branch.target > inner.start) continue;
        /* A `continue` closes the same loop as the branch at its end. */
        if (found && insn->branch.target < loop->start) continue;
        *loop = (Span){insn->branch.target, pc + 1};
        found = true;
    }
    return found;
}
