/* The emulator's own limits. Going past one is a named error, never a crash. */
#pragma once

enum {
    LIMIT_PTX_BYTES = 256 << 20,
    LIMIT_NESTING = 256,           /* of braces in PTX, of loops, and of inlined calls */
    LIMIT_REGISTERS = 4 << 20,     /* of a kernel with all its calls inlined */
    LIMIT_INSTRUCTIONS = 4 << 20,  /* likewise */
    LIMIT_LIVE_VALUES = 16 << 10,  /* registers and constants that a thread holds at once */
    LIMIT_LOCAL_BYTES = 512 << 10, /* per thread, as on a GPU */
    LIMIT_STACK_BYTES = 64 << 10,  /* per thread, for recursive calls */
    LIMIT_SHARED_BYTES = 16 << 20, /* far past any GPU's, whose limits are checked at launch */
    LIMIT_PRINTF_BYTES = 64 << 20, /* per launch */
};
