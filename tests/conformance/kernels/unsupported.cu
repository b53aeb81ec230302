// What the emulator refuses. Each comment marks the line that the error must name.
#include <cooperative_groups.h>
#include <mma.h>

namespace cg = cooperative_groups;

#define KERNEL(name) __global__ void name(int *data)

KERNEL(supported) {
    data[threadIdx.x] = 7;
}

KERNEL(texture) {
    data[0] = tex1Dfetch<int>((cudaTextureObject_t)data[1], 0); // texture
}

KERNEL(surface) {
    surf2Dwrite(data[0], (cudaSurfaceObject_t)data[1], 0, 0); // surface
}

KERNEL(cluster_sync) {
    cg::this_cluster().sync(); // cluster_sync
}

__global__ void __cluster_dims__(2, 1, 1) cluster_launch(int *data) { // cluster_launch
    data[0] = 1;
}

KERNEL(distributed_shared) {
    __shared__ int own;
    *cg::cluster_group::map_shared_rank(&own, 1) = data[0]; // distributed_shared
}

KERNEL(grid_sync) {
    cg::this_grid().sync(); // grid_sync
}

KERNEL(bulk_copy) {
    __shared__ alignas(16) int tile[64];
    unsigned from = __cvta_generic_to_shared(tile);
    asm("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 256;" :: "l"(data), "r"(from)); // bulk_copy
}

KERNEL(load_matrix) {
    asm("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(data[0]) : "r"(data[1])); // load_matrix
}

KERNEL(mma) {
#define MMA "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%0, %1}, {%0}, {%0, %1};"
    asm(MMA : "+r"(data[0]), "+r"(data[1])); // mma
}

KERNEL(integer_wmma) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, signed char, row_major> left;
    load_matrix_sync(left, (const signed char *)data, 16); // integer_wmma
    data[threadIdx.x] = left.x[0];
}

KERNEL(stack_allocation) {
    volatile int *room = (int *)alloca(data[0] + 4); // stack_allocation
    data[1] = room[0] = 1;
}

KERNEL(wide_atomic) {
    atomicExch((__int128 *)data, (__int128)data[9]); // wide_atomic
}
