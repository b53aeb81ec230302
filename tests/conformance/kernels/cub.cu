#include <cub/block/block_adjacent_difference.cuh>
#include <cub/block/block_discontinuity.cuh>
#include <cub/block/block_exchange.cuh>
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/warp/warp_exchange.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cub/warp/warp_scan.cuh>

#include "common.cuh"

struct Less {
    __device__ bool operator()(u32 a, u32 b) const {
        return a < b;
    }
};

KERNEL(block_reduce) {
    using Warps = cub::BlockReduce<u32, THREADS>;
    using Raking = cub::BlockReduce<float, THREADS, cub::BLOCK_REDUCE_RAKING>;
    __shared__ Warps::TempStorage warps;
    __shared__ Raking::TempStorage raking;
    u32 whole = Warps(warps).Sum(in[thread_id()], 100);
    float real = Raking(raking).Sum(number(in[thread_id()]));
    if (threadIdx.x == 0) Results(out) << whole << real;
}

KERNEL(block_scan) {
    using Load = cub::BlockLoad<u32, THREADS, 4, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<u32, THREADS>;
    using Store = cub::BlockStore<u32, THREADS, 4, cub::BLOCK_STORE_TRANSPOSE>;
    __shared__ union {
        Load::TempStorage load;
        Scan::TempStorage scan;
        Store::TempStorage store;
    } shared;
    u32 items[4];
    Load(shared.load).Load(in + 512 * blockIdx.x, items);
    __syncthreads();
    Scan(shared.scan).ExclusiveSum(items, items);
    __syncthreads();
    Store(shared.store).Store(out + 512 * blockIdx.x, items);
}

KERNEL(block_sorts) {
    using Radix = cub::BlockRadixSort<u32, THREADS, 2>;
    using Merge = cub::BlockMergeSort<u32, THREADS, 2>;
    __shared__ Radix::TempStorage radix;
    __shared__ Merge::TempStorage merge;
    u32 a[2] = {in[thread_id()], in[thread_id() + 256]}, b[2] = {~a[0], ~a[1]};
    Radix(radix).Sort(a);
    Merge(merge).Sort(b, Less());
    Results(out) << a[0] << a[1] << b[0] << b[1];
}

KERNEL(block_histogram) {
    using Histogram = cub::BlockHistogram<unsigned char, THREADS, 2, THREADS, cub::BLOCK_HISTO_ATOMIC>;
    using Steps = cub::BlockDiscontinuity<unsigned char, THREADS>;
    __shared__ Histogram::TempStorage histogram;
    __shared__ Steps::TempStorage steps;
    __shared__ u32 bins[THREADS];
    unsigned char items[2] = {(unsigned char)(in[thread_id()] % THREADS), (unsigned char)(threadIdx.x / 3)};
    int heads[2];
    Histogram(histogram).Histogram(items, bins);
    Steps(steps).FlagHeads(heads, items, Less());
    Results(out) << bins[threadIdx.x] << heads[0] << heads[1];
}

KERNEL(warp_primitives) {
    using Reduce = cub::WarpReduce<float>;
    using Scan = cub::WarpScan<u32, 16>;
    __shared__ Reduce::TempStorage reduce[THREADS / 32];
    __shared__ Scan::TempStorage scan[THREADS / 16];
    u32 word = in[thread_id()], prefix;
    float sum = Reduce(reduce[threadIdx.x / 32]).Sum(number(word));
    float run = Reduce(reduce[threadIdx.x / 32]).HeadSegmentedSum(number(word), word % 4 == 0);
    Scan(scan[threadIdx.x / 16]).InclusiveSum(word, prefix);
    Results(out) << prefix << (threadIdx.x % 32 ? 0 : sum) << (word % 4 ? 0 : run);
}

KERNEL(block_neighbours) {
    using Exchange = cub::BlockExchange<u32, THREADS, 3>;
    using Difference = cub::BlockAdjacentDifference<u32, THREADS>;
    using Scan = cub::BlockScan<u32, THREADS, cub::BLOCK_SCAN_RAKING_MEMOIZE>;
    __shared__ Exchange::TempStorage exchange;
    __shared__ Difference::TempStorage difference;
    __shared__ Scan::TempStorage scan;
    u32 items[3] = {in[thread_id()], in[thread_id() + 256], threadIdx.x}, total;
    Exchange(exchange).StripedToBlocked(items, items);
    Difference(difference).SubtractLeft(items, items, cuda::std::minus<>());
    Scan(scan).InclusiveScan(items, items, cuda::maximum<>(), total);
    Results(out) << items[0] << items[1] << items[2] << total;
}

// These go through shared memory, as does any logical warp whose size is no power of two.
KERNEL(warps_in_shared_memory) {
    using Reduce = cub::WarpReduce<u32, 24>;
    using Scan = cub::WarpScan<u32, 24>;
    using Sort = cub::WarpMergeSort<u32, 2, 8>;
    using Exchange = cub::WarpExchange<u32, 2, 32>;
    __shared__ Reduce::TempStorage reduce[THREADS / 32];
    __shared__ Scan::TempStorage scan[THREADS / 32];
    __shared__ Sort::TempStorage sort[THREADS / 8];
    __shared__ Exchange::TempStorage exchange[THREADS / 32];
    u32 warp = threadIdx.x / 32, lane = threadIdx.x % 32, sum = 0, prefix = 0;
    u32 items[2] = {in[thread_id()], in[thread_id() + 256]}, striped[2];
    if (lane < 24) {
        sum = Reduce(reduce[warp]).Sum(items[0]);
        Scan(scan[warp]).ExclusiveSum(items[1], prefix);
    }
    Sort(sort[threadIdx.x / 8]).Sort(items, Less());
    Exchange(exchange[warp]).BlockedToStriped(items, striped);
    Results(out) << (lane ? 0 : sum) << prefix << striped[0] << striped[1];
}
