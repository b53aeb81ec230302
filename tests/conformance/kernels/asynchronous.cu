#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/barrier>
#include <cuda/latch>
#include <cuda/pipeline>
#include <cuda/semaphore>
#include <cuda_awbarrier_primitives.h>
#include <cuda_pipeline.h>

#include "common.cuh"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;

KERNEL(copy_widths) {
    __shared__ uint4 wide[THREADS], filled[THREADS];
    __shared__ uint2 middle[THREADS];
    __shared__ u32 narrow[THREADS];
    u32 t = threadIdx.x, other = THREADS - 1 - t;
    __pipeline_memcpy_async(&narrow[t], in + thread_id(), 4);
    __pipeline_memcpy_async(&middle[t], in + 2 * thread_id(), 8);
    __pipeline_memcpy_async(&wide[t], in + 4 * thread_id(), 16);
    __pipeline_memcpy_async(&filled[t], in + 4 * thread_id(), 16, t % 17);
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    Results(out) << narrow[other] << middle[other] << wide[other] << filled[other];
}

KERNEL(double_buffer) {
    __shared__ u32 tiles[2][THREADS];
    u32 t = threadIdx.x, sum = 0;
    __pipeline_memcpy_async(&tiles[0][t], in + thread_id(), 4);
    __pipeline_commit();
    for (int round = 0; round < 8; round++) {
        if (round < 7)
            __pipeline_memcpy_async(&tiles[~round & 1][t], in + 256 * (round + 1) + thread_id(), 4);
        __pipeline_commit();
        __pipeline_wait_prior(1);
        __syncthreads();
        sum = sum * 31 + tiles[round & 1][(t + 37) % THREADS];
        __syncthreads();
    }
    Results(out) << sum;
}

KERNEL(group_copy) {
    __shared__ u32 tile[300];
    cg::thread_block block = cg::this_thread_block();
    cg::memcpy_async(block, tile, in + 300 * blockIdx.x, sizeof tile);
    cg::wait(block);
    Results(out) << tile[299 - threadIdx.x];
}

KERNEL(barrier_phases) {
    __shared__ Barrier barrier;
    __shared__ u32 ring[THREADS];
    if (threadIdx.x == 0) init(&barrier, THREADS);
    __syncthreads();
    u32 value = in[thread_id()];
    for (int round = 0; round < 5; round++) {
        ring[threadIdx.x] = value;
        Barrier::arrival_token token = barrier.arrive();
        value *= 7;
        barrier.wait(std::move(token));
        value += ring[(threadIdx.x + 45) % THREADS];
        barrier.arrive_and_wait();
    }
    Results(out) << value;
}

KERNEL(barrier_drop) {
    __shared__ Barrier barrier;
    __shared__ u32 ring[THREADS];
    if (threadIdx.x == 0) init(&barrier, THREADS);
    __syncthreads();
    ring[threadIdx.x] = in[thread_id()];
    if (threadIdx.x >= 40) return barrier.arrive_and_drop();
    barrier.arrive_and_wait();
    ring[threadIdx.x] += ring[threadIdx.x + 80];
    barrier.arrive_and_wait();
    Results(out) << ring[39 - threadIdx.x];
}

KERNEL(barrier_primitives) {
    __shared__ __mbarrier_t barrier;
    __shared__ u32 tile[THREADS];
    if (threadIdx.x == 0) __mbarrier_init(&barrier, THREADS);
    __syncthreads();
    __pipeline_memcpy_async(&tile[threadIdx.x], in + thread_id(), 4);
    __pipeline_arrive_on(&barrier);
    __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) {}
    Results(out) << tile[THREADS - 1 - threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) __mbarrier_inval(&barrier);
}

KERNEL(barrier_copy) {
    __shared__ Barrier barrier;
    __shared__ alignas(16) u32 tile[512];
    cg::thread_block block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, THREADS);
    block.sync();
    Results results(out);
    for (int round = 0; round < 3; round++) {
        cuda::memcpy_async(block, tile, in + 512 * round + 4 * blockIdx.x, sizeof tile, barrier);
        barrier.arrive_and_wait();
        results << tile[511 - 3 * threadIdx.x];
        block.sync();
    }
}

KERNEL(block_pipeline) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ u32 tiles[2][THREADS];
    cg::thread_block block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    Results results(out);
    for (int fetched = 0, round = 0; round < 5; round++) {
        for (; fetched < 5 && fetched < round + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, tiles[fetched % 2], in + 256 * fetched + THREADS * blockIdx.x,
                               sizeof tiles[0], pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        results << tiles[round % 2][THREADS - 1 - threadIdx.x];
        pipeline.consumer_release();
    }
}

KERNEL(thread_pipeline) {
    __shared__ u32 own[2][THREADS];
    auto pipeline = cuda::make_pipeline();
    for (int stage = 0; stage < 2; stage++) {
        pipeline.producer_acquire();
        cuda::memcpy_async(&own[stage][threadIdx.x], in + 256 * stage + thread_id(), 4, pipeline);
        pipeline.producer_commit();
    }
    Results results(out);
    for (int stage = 0; stage < 2; stage++) {
        pipeline.consumer_wait();
        results << own[stage][threadIdx.x];
        pipeline.consumer_release();
    }
}

// For sm_90 the library turns this one into a bulk copy.
KERNEL(aligned_barrier_copy) {
    __shared__ Barrier barrier;
    __shared__ uint4 tile[THREADS];
    cg::thread_block block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, THREADS);
    block.sync();
    Results results(out);
    for (int round = 0; round < 3; round++) {
        const uint4 *from = (const uint4 *)in + THREADS * round + blockIdx.x;
        cuda::memcpy_async(block, tile, from, cuda::aligned_size_t<16>(sizeof tile), barrier);
        barrier.arrive_and_wait();
        results << tile[THREADS - 1 - threadIdx.x];
        block.sync();
    }
}

// As hand-written kernels do it: sizes known only at run time, and copies as the only arrivals.
KERNEL(inline_ptx) {
    __shared__ uint4 sized[THREADS], skipped[THREADS];
    __shared__ __mbarrier_t barrier;
    u32 t = threadIdx.x, object = __cvta_generic_to_shared(&barrier), over = 0;
    if (t == 0) __mbarrier_init(&barrier, THREADS);
    __syncthreads();
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                     (u32)__cvta_generic_to_shared(sized + t)), "l"(in + 4 * t), "r"(in[thread_id()] % 17) : "memory");
    asm volatile("{.reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], 16, p;}" ::"r"(
                     (u32)__cvta_generic_to_shared(skipped + t)), "l"(in + 4 * t), "r"(t % 3) : "memory");
    asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(object) : "memory");
    while (!over)
        asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
                     : "=r"(over) : "r"(object) : "memory");
    Results(out) << sized[THREADS - 1 - t] << skipped[THREADS - 1 - t];
}

// Half of the warps copy and the others consume.
KERNEL(specialised_pipeline) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ u32 tiles[2][64];
    auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state, 64);
    Results results(out);
    for (int round = 0; round < 5; round++) {
        if (threadIdx.x < 64) {
            pipeline.producer_acquire();
            cuda::memcpy_async(&tiles[round % 2][threadIdx.x], in + 256 * round + thread_id(), 4, pipeline);
            pipeline.producer_commit();
        } else {
            pipeline.consumer_wait();
            results << tiles[round % 2][127 - threadIdx.x];
            pipeline.consumer_release();
        }
    }
}

KERNEL(latch_and_semaphore) {
    using Latch = cuda::latch<cuda::thread_scope_block>;
    using Semaphore = cuda::binary_semaphore<cuda::thread_scope_block>;
    __shared__ size_t room[2];
    __shared__ u32 total;
    Latch &done = *(Latch *)&room[0];
    Semaphore &turn = *(Semaphore *)&room[1];
    if (threadIdx.x == 0) {
        new (&done) Latch(THREADS);
        new (&turn) Semaphore(1);
        total = 0;
    }
    __syncthreads();
    if (threadIdx.x % 16 == 0) {
        turn.acquire();
        total += in[thread_id()];
        turn.release();
    }
    done.arrive_and_wait();
    Results(out) << total;
}

KERNEL(tiles_and_partitions) {
    cg::thread_block block = cg::this_thread_block();
    auto eight = cg::tiled_partition<8>(block);
    auto warp = cg::tiled_partition<32>(block);
    auto pair_of_warps = cg::tiled_partition<64>(block);
    u32 word = in[thread_id()];
    auto alike = cg::labeled_partition(warp, word % 3);
    Results(out) << cg::reduce(eight, number(word), cg::plus<float>()) << cg::inclusive_scan(warp, word)
                 << cg::reduce(pair_of_warps, word, cg::greater<u32>()) << alike.thread_rank()
                 << cg::exclusive_scan(alike, word) << alike.shfl(word, 0);
}
