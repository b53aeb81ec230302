/* What a GPU's driver and trap handler do for a kernel. */
#pragma once

#include "engine/state.h"

/* False if the block has ended. */
bool execute_service(Group *group, const Insn *insn);

/* One lane's view of memory, through generic addresses. */
typedef struct {
    Group *group;
    const Insn *insn;
    uint32_t lane;
    bool failed; /* a wild address has been reported; reads give zeros from then on */
} Reader;

uint64_t read_number(Reader *reader, uint64_t address, uint32_t bytes);
void read_string(Reader *reader, uint64_t address, size_t most, Text *out);

/* Appends what printf writes, and returns the number of arguments that it used. */
int format_printf(Reader *reader, uint64_t format, uint64_t arguments, Text *out);
