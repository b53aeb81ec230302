#include "ptx/types.h"

#include <string.h>

#include "support/bits.h"

static const struct {
    const char *name;
    uint32_t bytes;
    PtxKind kind;
} types[] = {
#define X(spelling, name, bytes, kind) [TYPE_##name] = {spelling, bytes, KIND_##kind},
    [TYPE_NONE] = {"", 0, KIND_BITS}, PTX_TYPES(X)
#undef X
};

PtxType ptx_type_named(const char *name, size_t length) {
    for (size_t type = 1; type < COUNT_OF(types); type++)
        if (strlen(types[type].name) == length && memcmp(types[type].name, name, length) == 0)
            return (PtxType)type;
    return TYPE_NONE;
}

const char *ptx_type_name(PtxType type) {
    return types[type].name;
}

uint32_t ptx_type_bytes(PtxType type) {
    return types[type].bytes;
}

PtxKind ptx_type_kind(PtxType type) {
    return types[type].kind;
}

const char *ptx_space_name(Space space) {
    static const char *const names[] = {"generic", "global", "const", "shared", "local", "param"};
    return names[space];
}
