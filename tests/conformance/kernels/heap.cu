#include "common.cuh"

KERNEL(list_per_thread) {
    struct Node {
        u32 value;
        Node *next;
    } *list = nullptr;
    for (u32 i = 0; i <= threadIdx.x % 5; i++) list = new Node{in[thread_id() + i], list};
    u32 sum = 0;
    while (Node *node = list) {
        sum = sum * 31 + node->value;
        list = node->next;
        delete node;
    }
    Results(out) << sum;
}

KERNEL(buffer_per_block) {
    __shared__ u32 *buffer;
    if (threadIdx.x == 0) buffer = (u32 *)malloc(THREADS * sizeof(u32));
    __syncthreads();
    buffer[threadIdx.x] = in[thread_id()];
    __syncthreads();
    Results(out) << buffer[THREADS - 1 - threadIdx.x] << (size_t)buffer % 16;
    __syncthreads();
    if (threadIdx.x == 0) free(buffer);
}

KERNEL(heap_runs_out) {
    void *too_much = malloc((size_t)1 << 30);
    Results(out) << (too_much == nullptr);
    free(too_much);
}
