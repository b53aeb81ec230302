// Kernels for the options of a check, and for launches that have to be stopped.
#include <cassert>
#include <cstdio>

__global__ void racy(int* out) {
    __shared__ int tile[128];
    tile[threadIdx.x] = threadIdx.x + 1;
    out[blockIdx.x * 128 + threadIdx.x] = tile[127 - threadIdx.x];
}

__global__ void commented(int* out) {
    __shared__ int last;
    last = threadIdx.x;  // smemlab: ignore race
    __syncthreads();
    out[threadIdx.x] = last;  // smemlab: ignore race
}

__global__ void commented_for_another_kind(int* out) {
    __shared__ int last;
    last = threadIdx.x;  // smemlab: ignore out-of-bounds, aliasing
}

__global__ void commented_for_all(int* out) {
    *out = threadIdx.x; /* smemlab: ignore */
}

__global__ void one_of_two_commented(int* out) {
    __shared__ int tile[32];
    tile[threadIdx.x] = 0;
    __syncthreads();
    int peek = tile[threadIdx.x ^ 1];  // smemlab: ignore race
    int read = tile[threadIdx.x ^ 2];
    tile[threadIdx.x] = peek + read;
}

__global__ void flag(int* out) {
    *out = 1;
}

__global__ void racy_in_one_block(int* out, int x, int y) {
    __shared__ int slot;
    if (blockIdx.x == x && blockIdx.y == y) slot = threadIdx.x;
    if (threadIdx.x == 0) out[blockIdx.y * gridDim.x + blockIdx.x] = 1;
}

__global__ void copy(const float* in, float* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    out[i] = in[i];
}

struct Span {
    int count;
    float* data;
};

__global__ void fill(Span span) {
    span.data[span.count + threadIdx.x] = 1;
}

__global__ void wide_load(const char* bytes, double* out) {
    *out = *(const double*)(bytes + 4);
}

__global__ void positive(const int* in) {
    assert(in[threadIdx.x] > 0);
}

__global__ void follows(int** pointers) {
    **pointers = 1;
}

__global__ void stuck() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;");
    else
        asm volatile("bar.sync 2, 64;");
}

__global__ void spins(volatile int* go) {
    if (threadIdx.x < 32)
        while (!*go) {}
    __syncthreads();
}

__global__ void waits_for_the_last_block(int* done) {
    if (blockIdx.x == gridDim.x - 1) atomicExch(done, 1);
    while (!atomicAdd(done, 0)) {}
}

__global__ void overruns_and_spins(volatile int* go) {
    go[1] = 0;
    while (!*go) {}
}

__device__ void endless(volatile int* stop) {
    if (!*stop) endless(stop);
    *stop = 1;
}

__global__ void recurses(int* out) {
    endless(out);
}

__global__ void floods(int* out) {
    while (!*out) printf("%60000d", 1);
}

__global__ void races_on_and_on(int* out, int rounds) {
    __shared__ int bins[8];
    for (int i = 0; i < rounds; i++) bins[i % 8] = threadIdx.x;
}
