#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <mma.h>

#include "common.cuh"

using namespace nvcuda::wmma;

// Mostly of middling size, with some far smaller, whose last bits a tensor core drops.
__device__ float varied(u32 word) {
    return __fmul_rn(number(word), word & 3 ? 1 : __uint_as_float((127 - word / 4 % 20) << 23));
}

template <class Fragment> __device__ void spill(const Fragment &fragment, Results &results) {
    for (int i = 0; i < fragment.num_elements; i++) results << fragment.x[i];
}

// Each warp multiplies its own matrices. The results hold the fragments too, and so their layout.
template <int M, int N, class T, class Sum, class OrderA, class OrderB, layout_t order>
__device__ void multiply(const u32 *in, u32 *out) {
    constexpr int STRIDE = 40, SIZE = 32 * STRIDE;
    __shared__ alignas(32) T a[SIZE + 64], b[SIZE + 64];
    __shared__ alignas(32) Sum c[SIZE + 64];
    for (int i = threadIdx.x; i < SIZE + 64; i += THREADS) {
        const u32 *words = in + 4096 * blockIdx.x + 3 * i;
        a[i] = varied(words[0]), b[i] = varied(words[1]), c[i] = varied(words[2]);
    }
    __syncthreads();
    int shift = threadIdx.x / 32 * 16;
    fragment<matrix_a, M, N, 16, T, OrderA> left;
    fragment<matrix_b, M, N, 16, T, OrderB> right;
    fragment<accumulator, M, N, 16, Sum> sum;
    load_matrix_sync(left, a + shift, STRIDE);
    load_matrix_sync(right, b + shift, STRIDE);
    load_matrix_sync(sum, c + shift, STRIDE, order);
    Results results(out + 2048);
    spill(left, results), spill(right, results), spill(sum, results);
    mma_sync(sum, left, right, sum);
    spill(sum, results);
    store_matrix_sync((Sum *)out + thread_id() / 32 * 256, sum, order == mem_row_major ? N : M, order);
}

#define SHAPE(M, N)                                                                                \
    KERNEL(half_##M##x##N##_by_rows) {                                                             \
        multiply<M, N, half, float, row_major, row_major, mem_row_major>(in, out);                 \
    }                                                                                              \
    KERNEL(half_##M##x##N##_by_columns) {                                                          \
        multiply<M, N, half, float, col_major, col_major, mem_col_major>(in, out);                 \
    }                                                                                              \
    KERNEL(half_##M##x##N##_into_half) {                                                           \
        multiply<M, N, half, half, row_major, col_major, mem_row_major>(in, out);                  \
    }                                                                                              \
    KERNEL(bfloat16_##M##x##N) {                                                                   \
        multiply<M, N, nv_bfloat16, float, col_major, row_major, mem_row_major>(in, out);          \
    }

SHAPE(16, 16)
SHAPE(32, 8)
SHAPE(8, 32)

// Any bits at all: subnormals, infinities, NaNs, and sums that overflow.
template <class T, class Sum> __device__ void multiply_bits(const u32 *in, u32 *out) {
    u32 warp = thread_id() / 32;
    fragment<matrix_a, 16, 16, 16, T, row_major> left;
    fragment<matrix_b, 16, 16, 16, T, col_major> right;
    fragment<accumulator, 16, 16, 16, Sum> sum;
    __shared__ alignas(32) u32 words[4][512];
    const u32 kept[] = {~0u, 0xBFFFBFFF, 0x87FF87FF, 0x9FFF9FFF, 0x80FF80FF, 0x80008000, 0xFC00FC00, 0xA3FFA3FF};
    u32 *own = words[warp % 4];
    for (int i = threadIdx.x % 32; i < 512; i += 32) own[i] = in[512 * warp + i] & kept[warp];
    __syncwarp();
    load_matrix_sync(left, (T *)own, 16);
    load_matrix_sync(right, (T *)(own + 128), 16);
    load_matrix_sync(sum, (Sum *)(own + 256), 16, mem_row_major);
    mma_sync(sum, left, right, sum);
    store_matrix_sync((Sum *)out + 256 * warp, sum, 16, mem_row_major);
}

KERNEL(half_extremes) {
    multiply_bits<half, float>(in, out);
}

KERNEL(half_extremes_into_half) {
    multiply_bits<half, half>(in, out);
}

KERNEL(bfloat16_extremes) {
    multiply_bits<nv_bfloat16, float>(in, out);
}

// From global memory, with the addend and the sum in different types.
template <class Addend, class Sum> __device__ void multiply_mixed(const u32 *in, u32 *out) {
    u32 warp = thread_id() / 32;
    half *factors = (half *)(out + 4096) + 512 * warp;
    Addend *addends = (Addend *)(out + 8192) + 256 * warp;
    for (int i = threadIdx.x % 32; i < 512; i += 32) factors[i] = varied(in[512 * warp + i]);
    for (int i = threadIdx.x % 32; i < 256; i += 32) addends[i] = varied(in[4096 + 256 * warp + i]);
    __syncwarp();
    fragment<matrix_a, 16, 16, 16, half, col_major> left;
    fragment<matrix_b, 16, 16, 16, half, row_major> right;
    fragment<accumulator, 16, 16, 16, Addend> addend;
    fragment<accumulator, 16, 16, 16, Sum> sum;
    load_matrix_sync(left, factors, 16);
    load_matrix_sync(right, factors + 256, 16);
    load_matrix_sync(addend, addends, 16, mem_col_major);
    mma_sync(sum, left, right, addend);
    store_matrix_sync((Sum *)out + 256 * warp, sum, 16, mem_col_major);
}

KERNEL(half_addend) {
    multiply_mixed<half, float>(in, out);
}

KERNEL(half_sum) {
    multiply_mixed<float, half>(in, out);
}
