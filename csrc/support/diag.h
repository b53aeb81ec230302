/* Why a module could not be read or a kernel could not be lowered. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum {
    DIAG_NONE,
    DIAG_INVALID,     /* the PTX is malformed */
    DIAG_UNSUPPORTED, /* valid PTX that the emulator cannot run */
    DIAG_LIMIT,       /* past one of support/limits.h */
    DIAG_NO_MEMORY,
} DiagKind;

enum { DIAG_MESSAGE_BYTES = 320, DIAG_FRAMES = 32 };

typedef struct {
    uint32_t file, line; /* `file` is the number of a .file directive */
} SourceLine;

typedef struct {
    DiagKind kind;
    uint32_t ptx_line; /* 0 when unknown */
    char message[DIAG_MESSAGE_BYTES];
    SourceLine frames[DIAG_FRAMES]; /* the calls that lead there, innermost first */
    uint32_t frame_count;
    bool in_optimised_build; /* lowering a debug build: the positions are those of its twin */
} Diag;
