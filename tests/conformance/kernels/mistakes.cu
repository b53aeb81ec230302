// For the checkers and the profile; these never run on a GPU. Those named in a comment are correct
// unless `wrong` is set, and the comment marks a line that the finding must name.
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#pragma nv_diag_suppress static_var_with_dynamic_init

using namespace nvcuda::wmma;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

#define KERNEL(name) __global__ void name(const int *in, int *out, int wrong)
#define T threadIdx.x

KERNEL(read_before_wait) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[T], &in[T], 4);
    __pipeline_commit();
    if (!wrong) __pipeline_wait_prior(0);
    out[T] = tile[T]; // read_before_wait
}

KERNEL(wait_for_too_few) {
    __shared__ int tiles[2][64];
    for (int stage = 0; stage < 2; stage++) {
        __pipeline_memcpy_async(&tiles[stage][T], &in[T], 4);
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    __syncthreads();
    out[T] = tiles[wrong][63 - T]; // wait_for_too_few
    __pipeline_wait_prior(0);
}

KERNEL(barrier_before_wait) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[T], &in[T], 4);
    __pipeline_commit();
    if (wrong) __syncthreads();
    __pipeline_wait_prior(0);
    if (!wrong) __syncthreads();
    out[T] = tile[63 - T]; // barrier_before_wait
}

KERNEL(copy_past_tile) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(&tile[T + wrong], &in[T], 4); // copy_past_tile
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

__global__ void strided_copy(const int *in, int *out, int stride) {
    __shared__ int tile[128];
    __pipeline_memcpy_async(&tile[T * stride], &in[T], 4);
    __pipeline_commit();
    __pipeline_wait_prior(0);
}

__device__ Barrier &block_barrier() {
    __shared__ Barrier barrier;
    if (T == 0) init(&barrier, blockDim.x);
    __syncthreads();
    return barrier;
}

KERNEL(bulk_copy_unawaited) {
    __shared__ alignas(16) int tile[64];
    Barrier &barrier = block_barrier();
    if (T == 0) cuda::memcpy_async(tile, in, cuda::aligned_size_t<16>(sizeof tile), barrier);
    if (!wrong) barrier.arrive_and_wait();
    out[T] = tile[T]; // bulk_copy_unawaited
}

KERNEL(own_copy_unawaited) {
    __shared__ int tile[64];
    Barrier &barrier = block_barrier();
    cuda::memcpy_async(&tile[T], &in[T], sizeof(int), barrier);
    if (!wrong) barrier.arrive_and_wait();
    out[T] = tile[T]; // own_copy_unawaited
}

KERNEL(other_barrier_for_copy) {
    __shared__ int tile[64];
    Barrier &barrier = block_barrier();
    cuda::memcpy_async(&tile[T], &in[T], sizeof(int), barrier);
    wrong ? __syncthreads() : barrier.arrive_and_wait();
    out[T] = tile[63 - T]; // other_barrier_for_copy
}

KERNEL(stage_still_in_flight) {
    __shared__ int tiles[2][64];
    __shared__ Barrier stages[2];
    if (T < 2) init(&stages[T], blockDim.x);
    __syncthreads();
    for (int stage = 0; stage < 2; stage++)
        cuda::memcpy_async(&tiles[stage][T], &in[T], sizeof(int), stages[stage]);
    stages[0].arrive_and_wait();
    out[T] = tiles[wrong][63 - T]; // stage_still_in_flight
    stages[1].arrive_and_wait();
}

KERNEL(bulk_copy_past_tile) {
    __shared__ alignas(16) int tile[64];
    Barrier &barrier = block_barrier();
    cuda::aligned_size_t<16> bytes(sizeof tile + 16 * wrong);
    if (T == 0) cuda::memcpy_async(tile, in, bytes, barrier); // bulk_copy_past_tile
    barrier.arrive_and_wait();
}

KERNEL(read_between_arrive_and_wait) {
    __shared__ int ring[64];
    Barrier &barrier = block_barrier();
    ring[T] = in[T];
    Barrier::arrival_token token = barrier.arrive();
    if (!wrong) barrier.wait(std::move(token));
    out[T] = ring[63 - T]; // read_between_arrive_and_wait
}

KERNEL(one_phase_a_round) {
    __shared__ int ring[64];
    Barrier &barrier = block_barrier();
    for (int round = 0; round < 2; round++) {
        ring[T] = in[T] + round; // one_phase_a_round
        barrier.arrive_and_wait();
        out[T] += ring[63 - T];
        if (!wrong) barrier.arrive_and_wait();
    }
}

template <class Factor> __device__ void product(const Factor *a, const Factor *b, float *c, int stride, bool fill) {
    fragment<matrix_a, 16, 16, 16, Factor, row_major> left;
    fragment<matrix_b, 16, 16, 16, Factor, row_major> right;
    fragment<accumulator, 16, 16, 16, float> sum;
    if (fill) fill_fragment(sum, 0);
    load_matrix_sync(left, a, stride);
    load_matrix_sync(right, b, 16);
    mma_sync(sum, left, right, sum);
    store_matrix_sync(c, sum, 16, mem_row_major); // fragment_not_filled
}

__global__ void product_of_half(const half *a, const half *b, float *c) {
    product(a, b, c, 16, true);
}

__global__ void product_of_bfloat16(const nv_bfloat16 *a, const nv_bfloat16 *b, float *c) {
    product(a, b, c, 16, true);
}

KERNEL(fragment_not_filled) {
    if (T < 32) product((const half *)in, (const half *)in, (float *)out, 16, !wrong);
}

template <int SIZE> __device__ half *filled_tile() {
    __shared__ alignas(32) half tile[SIZE];
    for (int i = T; i < SIZE; i += blockDim.x) tile[i] = i % 7;
    return tile;
}

using Left = fragment<matrix_a, 16, 16, 16, half, row_major>;

KERNEL(fragment_of_unfinished_tile) {
    half *tile = filled_tile<256>();
    if (!wrong) __syncthreads();
    Left left;
    load_matrix_sync(left, tile, 16); // fragment_of_unfinished_tile
}

KERNEL(fragment_past_tile) {
    half *tile = filled_tile<256>();
    __syncthreads();
    Left left;
    load_matrix_sync(left, tile + 16 * wrong, 16); // fragment_past_tile
}

KERNEL(fragment_of_odd_rows) {
    half *tile = filled_tile<512>();
    __syncthreads();
    Left left;
    load_matrix_sync(left, tile, wrong ? 18 : 24); // fragment_of_odd_rows
}

__global__ void strided_fragment(const int *in, int *out, int stride) {
    half *tile = filled_tile<16 * 72>();
    __syncthreads();
    Left left;
    load_matrix_sync(left, tile, stride);
    for (int i = 0; i < 8; i++) out[T] += (int)left.x[i];
}

KERNEL(heap_overrun) {
    int *own = (int *)malloc(3 * sizeof(int));
    own[2 + wrong] = in[T]; // heap_overrun
    free(own);
}

KERNEL(heap_use_after_free) {
    int *own = new int(in[T]);
    if (wrong) delete own;
    out[T] = *own; // heap_use_after_free
    if (!wrong) delete own;
}

KERNEL(heap_double_free) {
    void *own = malloc(8);
    free(own);
    free(wrong ? own : nullptr); // heap_double_free
}

KERNEL(heap_shared_without_barrier) {
    __shared__ int *buffer;
    if (T == 0) buffer = (int *)malloc(64 * sizeof(int));
    __syncthreads();
    buffer[T] = in[T];
    if (!wrong) __syncthreads();
    out[T] = buffer[63 - T]; // heap_shared_without_barrier
    __syncthreads();
    if (T == 0) free(buffer);
}

// Large enough allocations that freed ones soon come round again.
__global__ void heap_reuse(const int *in, int *out, int rounds) {
    for (int round = 0; round < rounds; round++) {
        int *own = (int *)malloc(100000);
        *own = in[1];
        out[blockIdx.x * blockDim.x + T] += *own;
        free(own);
    }
}

__global__ void take_megabyte(size_t *pointers) {
    pointers[T] = (size_t)malloc(1 << 20);
}

__global__ void give_back(size_t *pointers) {
    free((void *)pointers[T]);
}
