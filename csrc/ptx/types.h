/* PTX's fundamental types and state spaces. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* spelling, enumerator, bytes, kind */
/* clang-format off */
#define PTX_TYPES(X) \
    X("pred", PRED, 1, PREDICATE) \
    X("b8", B8, 1, BITS) \
    X("b16", B16, 2, BITS) \
    X("b32", B32, 4, BITS) \
    X("b64", B64, 8, BITS) \
    X("b128", B128, 16, BITS) \
    X("u8", U8, 1, UNSIGNED) \
    X("u16", U16, 2, UNSIGNED) \
    X("u32", U32, 4, UNSIGNED) \
    X("u64", U64, 8, UNSIGNED) \
    X("s8", S8, 1, SIGNED) \
    X("s16", S16, 2, SIGNED) \
    X("s32", S32, 4, SIGNED) \
    X("s64", S64, 8, SIGNED) \
    X("f16", F16, 2, FLOAT) \
    X("bf16", BF16, 2, FLOAT) \
    X("f16x2", F16X2, 4, FLOAT) \
    X("bf16x2", BF16X2, 4, FLOAT) \
    X("f32", F32, 4, FLOAT) \
    X("f64", F64, 8, FLOAT)
/* clang-format on */

typedef enum {
    TYPE_NONE,
#define X(spelling, name, bytes, kind) TYPE_##name,
    PTX_TYPES(X)
#undef X
} PtxType;

typedef enum { KIND_PREDICATE, KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT } PtxKind;

PtxType ptx_type_named(const char *name, size_t length); /* no dot; TYPE_NONE if there is none */
const char *ptx_type_name(PtxType type);
uint32_t ptx_type_bytes(PtxType type);
PtxKind ptx_type_kind(PtxType type);

typedef enum {
    SPACE_GENERIC,
    SPACE_GLOBAL,
    SPACE_CONST,
    SPACE_SHARED,
    SPACE_LOCAL,
    SPACE_PARAM,
} Space;

const char *ptx_space_name(Space space);
