#pragma once

#ifdef __cplusplus
#include "smemlab/small_floats.h"

template <class Number>
SMEMLAB_ANYWHERE unsigned short smemlab_half_bits(Number value) {
    return __builtin_bit_cast(unsigned short, (_Float16)smemlab_float_to_odd(value));
}

static SMEMLAB_ANYWHERE float smemlab_half_value(unsigned short bits) {
    return __builtin_bit_cast(_Float16, bits);
}

SMEMLAB_SMALL_FLOAT(__half, __half2, half, smemlab_half_bits, smemlab_half_value)
#ifdef __CUDACC__
SMEMLAB_SMALL_ON_DEVICE(__half, __half2, half, f16)
#endif

typedef __half half;
typedef __half2 half2;
#endif
