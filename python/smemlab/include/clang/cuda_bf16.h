#pragma once

#ifdef __cplusplus
#include "smemlab/small_floats.h"

/* A bfloat16 is the upper half of a float. */
template <class Number>
SMEMLAB_ANYWHERE unsigned short smemlab_bfloat16_bits(Number value) {
    unsigned bits = __builtin_bit_cast(unsigned, smemlab_float_to_odd(value));
    return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

static SMEMLAB_ANYWHERE float smemlab_bfloat16_value(unsigned short bits) {
    return __builtin_bit_cast(float, (unsigned)bits << 16);
}

SMEMLAB_SMALL_FLOAT(__nv_bfloat16, __nv_bfloat162, bfloat16, smemlab_bfloat16_bits,
                    smemlab_bfloat16_value)
#ifdef __CUDACC__
SMEMLAB_SMALL_ON_DEVICE(__nv_bfloat16, __nv_bfloat162, bfloat16, bf16)
#endif

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;
#endif
