// NVIDIA's header libraries, in one program because each is slow to compile.
#include <cooperative_groups.h>
#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/transform.h>
#include <thrust/unique.h>

namespace cg = cooperative_groups;

// Which kind of group this is stays unknown to the compiler, so sync() keeps a branch for each.
__device__ __noinline__ void meet(cg::thread_group group) {
    group.sync();
}

__global__ void mirror(int *values) {
    int mine = values[threadIdx.x];
    meet(cg::this_thread_block());
    values[blockDim.x - 1 - threadIdx.x] = mine;
}

int main() {
    thrust::device_vector<int> values(20000, 3), sum(1);
    int *raw = values.data().get();
    thrust::inclusive_scan(values.begin(), values.end(), values.begin());
    mirror<<<1, 64>>>(raw);

    size_t bytes = 0;
    cub::DeviceReduce::Sum(nullptr, bytes, raw, sum.data().get(), 20000);
    thrust::device_vector<char> scratch(bytes);
    cub::DeviceReduce::Sum(scratch.data().get(), bytes, raw, sum.data().get(), 20000);
    printf("%d %d %d\n", (int)values[0], (int)values.back(), (int)sum[0]);

    // Built for Hopper, this would use bulk copies.
    thrust::device_vector<int> divisors(20000, 300);
    thrust::transform(values.begin(), values.end(), divisors.begin(), values.begin(),
                      thrust::divides<int>());
    // This works in place, and its blocks signal to each other without a fence.
    printf("%d\n", (int)(thrust::unique(values.begin(), values.end()) - values.begin()));
}
