/* A block's barriers. As on a GPU they count warps: one has arrived when all its live lanes have.
 */
#pragma once

#include "engine/state.h"

#define arrive_at_barrier SIMD_NAME(arrive_at_barrier)
#define recount_barriers SIMD_NAME(recount_barriers)

/* Parks the running lanes, and wakes whoever that completes. False if a fault ended the block. */
bool arrive_at_barrier(Group *group, const Insn *insn);

/* After threads have exited, with none running. */
void recount_barriers(Worker *worker);
