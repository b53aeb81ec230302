#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include "common.cuh"

template <class T, class Pair> __device__ void arithmetic(const u32 *in, u32 *out) {
    const u32 *own = in + 3 * thread_id();
    T a = number(own[0]), b = number(own[1]), c = number(own[2]);
    Pair p{a, b}, q{c, a};
    Results results(out);
    results << a + b << a - b << a * b << __hfma(a, b, c) << -a << __habs(a) << __hmax(a, b)
            << __hmin_nan(a, c) << __hadd_sat(a, b) << __hfma_relu(a, b, c) << (a < b) << (a == c)
            << __hisnan(a) << hfloor(a) << hrint(b) << (float)a << (int)b << T((int)own[0] >> 20)
            << T((double)number(own[1])) << p + q << p * q << __hfma2(p, q, p) << __hlt2(p, q)
            << __hbge2(p, q) << __hgt2_mask(p, q) << __hmax2(p, q) << __lowhigh2highlow(p)
            << __hneg2(q) << __shfl_xor_sync(~0u, a, 1) << __shfl_down_sync(~0u, p, 3);
}

KERNEL(half_arithmetic) {
    arithmetic<half, half2>(in, out);
}

KERNEL(bfloat16_arithmetic) {
    arithmetic<nv_bfloat16, nv_bfloat162>(in, out);
}

// Small whole numbers, so that the order of the additions does not matter.
KERNEL(half_atomics) {
    __shared__ half sums[8];
    __shared__ nv_bfloat162 pairs[8];
    if (threadIdx.x < 8) sums[threadIdx.x] = 0, pairs[threadIdx.x] = {0, 0};
    __syncthreads();
    u32 word = in[thread_id()];
    atomicAdd(&sums[word % 8], half(word >> 29));
    atomicAdd(&pairs[word % 8], nv_bfloat162(word >> 30, 1));
    __syncthreads();
    Results(out) << sums[threadIdx.x % 8] << pairs[threadIdx.x % 8];
}

KERNEL(eight_bit_floats) {
    float x = number(in[thread_id()]) * 128;
    __nv_fp8_e4m3 a(x);
    __nv_fp8_e5m2 b(x);
    Results(out) << a << b << (float)a << (float)b;
}
