// Every kernel here runs as two blocks of 128 threads, reads random words and fills in some results.
#pragma once

typedef unsigned u32;

#define KERNEL(name) extern "C" __global__ void name(const u32 *in, u32 *out)

constexpr int THREADS = 128, ALL_THREADS = 256;

__device__ inline u32 thread_id() {
    return blockIdx.x * THREADS + threadIdx.x;
}

// In [-4, 4), exactly.
__device__ inline float number(u32 word) {
    return __fmul_rn((float)((int)word >> 8), 0x1p-21f);
}

// Appends to this thread's column of the results.
struct Results {
    u32 *next;

    __device__ Results(u32 *out) : next(out + thread_id()) {}

    template <class T> __device__ Results &operator<<(T value) {
        u32 words[(sizeof value + 3) / 4] = {};
        memcpy(words, &value, sizeof value);
        for (u32 word : words) {
            *next = word;
            next += ALL_THREADS;
        }
        return *this;
    }
};
