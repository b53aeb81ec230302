// Calls, jumps and barriers that the generated kernels lack.
#include "common.cuh"

__device__ __noinline__ u32 tree_sum(const u32 *words, u32 count) {
    if (count == 1) return *words;
    return tree_sum(words, count / 2) * 3 + tree_sum(words + count / 2, count - count / 2);
}

__device__ uint3 walk_down(u32 word, u32 depth);

__device__ __noinline__ uint3 walk_across(u32 word, u32 depth) {
    u32 kept = word * 7, sums[3];
    for (u32 i = 0; i < 3; i++) sums[(word + i) % 3] = walk_down(word >> i, depth).y;
    uint3 last = walk_down(~word, depth);
    return {sums[0] + last.z, sums[1] ^ kept, sums[2] - last.x};
}

__device__ __noinline__ uint3 walk_down(u32 word, u32 depth) {
    if (!depth || word % 4 == 0) return {word, word / 3, depth};
    uint3 below = walk_across(word * 0x9E3779B1, depth - 1);
    return {below.y, below.z + below.x, word};
}

KERNEL(recursion) {
    u32 word = in[thread_id()];
    Results(out) << tree_sum(in + thread_id(), word % 11 + 1) << walk_down(word, 3);
}

struct Shape {
    u32 size;
    __device__ Shape(u32 size) : size(size) {}
    __device__ virtual u32 area() const {
        return size;
    }
};

struct Square : Shape {
    using Shape::Shape;
    __device__ u32 area() const override {
        return size * size;
    }
};

__device__ u32 twice(u32 x) {
    return 2 * x;
}

__device__ u32 bits_in(u32 x) {
    return __popc(x);
}

__device__ u32 (*const functions[])(u32) = {twice, bits_in};

KERNEL(indirect_calls) {
    u32 word = in[thread_id()];
    Shape line(word);
    Square square(word);
    const Shape *shapes[] = {&line, &square};
    Results(out) << shapes[word >> 31]->area() << functions[word & 1](word);
}

struct Record {
    char tag;
    short parts[3];
    double weight;
};

__device__ __noinline__ Record reweigh(Record record, u32 which) {
    record.parts[which % 3] += record.tag;
    record.weight *= record.parts[1];
    return record;
}

__constant__ signed char steps[] = {3, -1, 4, -1, 5, -9, 2};

KERNEL(structs_and_switches) {
    u32 word = in[thread_id()];
    Record record = {(char)word, {(short)(word >> 4), -7, 9}, number(word)};
    switch (word % 9) {
    case 0: record.tag = 1; // falls through
    case 1: record = reweigh(record, word >> 8); break;
    case 2: record.parts[2] = steps[word % 7]; break;
    case 3: return;
    case 5: record.weight = -record.weight; // falls through
    case 6: record.parts[word >> 31] = 0; break;
    case 7: record = reweigh(reweigh(record, 1), 2); break;
    }
    Results(out) << record.tag << record.parts[0] << record.parts[1] << record.parts[2]
                 << record.weight;
}

KERNEL(counting_barriers) {
    u32 word = in[thread_id()];
    Results(out) << __syncthreads_count(word & 1) << __syncthreads_and(word % 200)
                 << __syncthreads_or(word % 200 == 0) << __syncthreads_and(word | 1);
}

// Two warps produce and two consume.
KERNEL(named_barriers) {
    __shared__ u32 buffer[64];
    u32 sum = 0;
    for (int round = 0; round < 4; round++) {
        if (threadIdx.x < 64) {
            buffer[threadIdx.x] = in[256 * round + thread_id()];
            asm volatile("bar.arrive 1, 128; bar.sync 2, 128;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 128;" ::: "memory");
            sum = sum * 31 + buffer[127 - threadIdx.x];
            asm volatile("bar.arrive 2, 128;" ::: "memory");
        }
    }
    Results(out) << sum;
}

// The two arms are different instructions, which meet all the same.
KERNEL(shuffle_across_arms) {
    u32 word = in[thread_id()];
    if (threadIdx.x & 1)
        word = 3 * __shfl_xor_sync(~0u, word + 1, 1);
    else
        word ^= __shfl_xor_sync(~0u, ~word, 3);
    Results(out) << word;
}

KERNEL(election) {
    u32 members = __ballot_sync(~0u, in[thread_id()] % 3 == 0), leader = 99, chosen = 0;
    if (members >> threadIdx.x % 32 & 1)
        asm volatile("{.reg .pred p; elect.sync %0|p, %2; selp.u32 %1, 1, 0, p;}"
                     : "=r"(leader), "=r"(chosen) : "r"(members));
    Results(out) << leader << chosen;
}
