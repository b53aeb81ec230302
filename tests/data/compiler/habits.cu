// What CUDA programmers write and nvcc accepts, but which clang would treat otherwise by itself.
#include <cstring>
#include <cuda_fp16.h>

#define KERNEL(name) __global__ void name(float *out, int i)
#define TILE(Element)                                                                              \
    __shared__ __align__(16) Element tile[16];                                                     \
    for (int j = 0; j < 16; j++) tile[j] = j + out[1];                                             \
    __syncthreads()

KERNEL(vector) {
    TILE(float);
    *(float4 *)out = reinterpret_cast<float4 *>(&tile[i])[0];
}
KERNEL(number) {
    TILE(char);
    *out = *(int *)&tile[i];
}
KERNEL(pair_of_halves) {
    TILE(half);
    *(half2 *)out = *(half2 *)&tile[i];
}
KERNEL(both_declared) {
    TILE(float);
    float mine[4];
    *(float4 *)&mine[0] = *(float4 *)&tile[i];
    *out = mine[0] + mine[1] + mine[2] + mine[3];
}

struct Four {
    float a, b, c, d;
};
KERNEL(four_floats) {
    TILE(float);
    Four four = *(Four *)&tile[i];
    *out = four.d;
}
KERNEL(copied_bytes) {
    TILE(float);
    float4 four;
    memcpy(&four, &tile[i], sizeof four);
    *out = four.w;
}

struct View {
    float *data;
    int start;
};
KERNEL(double_buffer) {
    TILE(float);
    __shared__ float other[16];
    float *buffers[2] = {other, tile + 2};
    View view = {tile, 4};
    buffers[1 - i][0] = buffers[i][i] + view.data[view.start];
    __syncthreads();
    *out = other[0];
}

__device__ int set(float *out, int i) {
    *out = i;
}
KERNEL(no_return) {
    set(out, i);
}
