/* Shuffles, votes and their like. A lane waits until the live lanes that its mask names have come
 * to an operation of the same kind, though not necessarily to the same instruction. */
#pragma once

#include "engine/state.h"

#define execute_warp SIMD_NAME(execute_warp)
#define complete_exchanges SIMD_NAME(complete_exchanges)

/* Returns the instruction to run next, or NULL if no lane of the group can. */
const Insn *execute_warp(Group *group, const Insn *insn);

/* With no lanes running: wakes the waiting lanes whose partners have all come. `loosely` lets
 * lanes at one instruction be partners whatever their masks. True if any woke. */
bool complete_exchanges(Group *group, bool loosely);
