// Addresses that are out of bounds, misaligned or read-only. See tests/checking/annotated.py.
#include <smemlab.h>

// launch: 1, 64
// says: writes first[64]
// says: lands in second
__global__ void overrun_into_neighbour(int* out) {
    __shared__ int first[64], second[64];
    int t = threadIdx.x;
    second[t] = t;
    first[t] = 0;
    __syncthreads();
    first[t + 1] = t;  //! out-of-bounds
    __syncthreads();
    out[t] = first[t] + second[t];
}

// launch: 1, (32, 8)
// says: reads  tile[8][0]
// says: float tile[8][32]
__global__ void row_past_the_end(float* out) {
    __shared__ float tile[8][32];
    tile[threadIdx.y][threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.y + 1][threadIdx.x];  //! out-of-bounds
}

// launch: 1, 128
// says: 128 threads for 64 elements
__global__ void block_larger_than_tile(const int* in, int* out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[threadIdx.x];  //! out-of-bounds
    __syncthreads();
    out[threadIdx.x] = tile[127 - threadIdx.x];  //! out-of-bounds
}

// launch: 1, 64
// says: -1 as an unsigned number
__global__ void unsigned_minus_one(const int* in, int* out) {
    __shared__ int tile[64];
    tile[threadIdx.x] = in[threadIdx.x];
    __syncthreads();
    out[threadIdx.x] = tile[threadIdx.x - 1];  //! out-of-bounds
}

__device__ int element(const int* array, int i) {
    return array[i];  //! out-of-bounds in overrun_in_callee
}

// launch: 1, 32
// says: called from
// says: small[16]
__global__ void overrun_in_callee(int* out) {
    __shared__ int small[16], large[64];
    int t = threadIdx.x;
    if (t < 16) small[t] = t;
    large[t] = t;
    __syncthreads();
    out[t] = element(large, t) + element(small, t);
}

// launch: 1, 32
__global__ void swapped_buffers(int* out) {
    __shared__ int ping[32], pong[32];
    int t = threadIdx.x, *from = ping, *to = pong;
    from[t] = t;
    for (int round = 0; round < 3; round++) {
        __syncthreads();
        to[t] = from[31 - t] + 1;
        int* spare = from;
        from = to;
        to = spare;
    }
    out[t] = from[t];
}

// launch: 1, 32
__global__ void shared_or_global_by_lane(const int* in, int* out) {
    __shared__ int cache[16];
    int t = threadIdx.x;
    if (t < 16) cache[t] = in[t];
    __syncthreads();
    const int* source = t < 16 ? cache : in;
    out[t] = source[t];
}

// launch: 1, 32
__global__ void pointer_past_the_end_comes_back(int* out) {
    __shared__ int tile[32];
    int* end = tile + 32;
    end[-1 - (int)threadIdx.x] = 1;
    out[threadIdx.x] = (tile - 1)[32 - threadIdx.x];
}

// launch: 17, 256
// says: reads  a[4096]
// says: 4,352 elements
__global__ void missing_guard(const float* a, const float* b, float* c) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float x = a[i];  //! out-of-bounds
    float y = b[i];  //! out-of-bounds
    c[i] = x + y;    //! out-of-bounds
}

// launch: 17, 256; n = 4096
__global__ void with_guard(const float* a, float* c, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) c[i] = a[i];
}

// The zeros that stand in for the missing indices must not show as a race on out[0].
// launch: 1, 64
__global__ void bad_index_is_not_followed(const int* index, int* out) {
    int slot = index[4096 + threadIdx.x];  //! out-of-bounds
    out[slot] = threadIdx.x;
}

__constant__ float weights[5];
__device__ int counters[8];

// launch: 1, 32
// says: constant float weights[5]
__global__ void constant_overrun(float* out) {
    out[threadIdx.x] = weights[threadIdx.x % 6];  //! out-of-bounds
}

// launch: 1, 9
// says: counters[8]
__global__ void device_variable_overrun() {
    atomicAdd(&counters[threadIdx.x], 1);  //! out-of-bounds
}

// launch: 1, 32; n = 3
// says: local int low[3]
__global__ void local_overrun_into_neighbour(int* out, int n) {
    int low[3] = {1, 2, 3}, high[3] = {4, 5, 6};
    out[threadIdx.x] = low[n] + high[n - 1];  //! out-of-bounds
}

struct Cell {
    int key;
    float weights[3];
};

// launch: 1, 8
// says: cells[8].weights[1]
__global__ void struct_member_overrun() {
    __shared__ Cell cells[8];
    cells[threadIdx.x + 1].weights[1] = 0;  //! out-of-bounds
}

// launch: 1, 64, 0
// says: kernel[grid, block, 512]
__global__ void size_forgotten(double* out) {
    extern __shared__ double values[];
    values[threadIdx.x] = 1;                 //! out-of-bounds
    out[threadIdx.x] = values[threadIdx.x];  //! out-of-bounds
}

// launch: 1, 64, 64
// says: 64 * 8 = 512
__global__ void size_in_elements() {
    extern __shared__ double values[];
    values[threadIdx.x] = 1;  //! out-of-bounds
}

// launch: 1, 64, 512
// says: pass at least 528 bytes
__global__ void size_without_halo() {
    extern __shared__ double values[];
    values[threadIdx.x + 2] = 1;  //! out-of-bounds
}

// launch: 1, 32, 272
__global__ void pieces(double* out) {
    smem_arena arena = smem_dynamic();
    char* flags = SMEM_ALLOC(&arena, char, 13);
    double* sums = SMEM_ALLOC(&arena, double, 32);
    int t = threadIdx.x;
    if (t < 13) flags[t] = 1;
    sums[t] = t;
    __syncthreads();
    out[t] = sums[31 - t] + flags[t % 13];
}

// launch: 1, 32, 256
// says: shared int keys[31]
// says: keys[31]
__global__ void piece_overrun() {
    smem_arena arena = smem_dynamic();
    int* keys = SMEM_ALLOC(&arena, int, 31);
    int* values = SMEM_ALLOC(&arena, int, 32);
    keys[threadIdx.x] = 1;  //! out-of-bounds
    values[threadIdx.x] = 2;
}

// launch: 1, 32, 200
// says: need 256
__global__ void arena_too_small() {
    smem_arena arena = smem_dynamic();
    int* keys = SMEM_ALLOC(&arena, int, 32);
    int* values = SMEM_ALLOC(&arena, int, 32);  //! out-of-bounds
    keys[threadIdx.x] = 1;
    values[threadIdx.x] = 2;
}

// launch: 1, 32, 512
__global__ void pieces_carved_in_a_loop(int* out) {
    smem_arena arena = smem_dynamic();
    int *older = nullptr, *newer = nullptr;
    for (int i = 0; i < 4; i++) {
        older = newer;
        newer = SMEM_ALLOC(&arena, int, 32);
        newer[threadIdx.x] = older ? older[threadIdx.x] + 1 : 0;
    }
    out[threadIdx.x] = newer[threadIdx.x];
}

// launch: 1, 32, 256
// says: race on shared int values[32]
__global__ void race_on_a_piece(int* out) {
    smem_arena arena = smem_dynamic();
    int* keys = SMEM_ALLOC(&arena, int, 32);
    int* values = SMEM_ALLOC(&arena, int, 32);
    keys[threadIdx.x] = 1;
    values[threadIdx.x] = threadIdx.x;            //! race
    out[threadIdx.x] = values[31 - threadIdx.x];  //! race
}

// launch: 1, 8
// says: multiple of 4
__global__ void misaligned_vector(const float* in, float* out) {
    float4 v = *(const float4*)(in + 4 * threadIdx.x + 1);  //! misaligned
    out[threadIdx.x] = v.x + v.w;
}

// launch: 1, 8
// says: read-only constant
__global__ void write_to_constant() {
    float* alias = (float*)weights;
    if (threadIdx.x == 0) alias[1] = 2;  //! read-only
}

// launch: 1, (32, 32)
// says: 32-way
// says: pad each row of tile to 33
__global__ void column_conflict(float* out) {
    __shared__ float tile[32][32];
    SMEM_BANK_CHECK(tile[threadIdx.y], threadIdx.x) = 1;
    __syncthreads();
    float v = SMEM_BANK_CHECK(tile[threadIdx.x], threadIdx.y);  //? bank-conflict
    out[threadIdx.y * 32 + threadIdx.x] = v;
}

// launch: 1, (32, 32)
__global__ void padded_column(float* out) {
    __shared__ float tile[32][33];
    tile[threadIdx.y][threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.y * 32 + threadIdx.x] = SMEM_BANK_CHECK(tile[threadIdx.x], threadIdx.y);
}

// launch: 1, 64
// says: one past the end
__global__ void overrun_through_swapped_buffers(int* out) {
    __shared__ int first[64], second[64];
    int *from = first, *to = second, t = threadIdx.x;
    from[t] = out[t];
    for (int round = 0; round < 3; round++) {
        __syncthreads();
        to[t] = from[t + 1];  //! out-of-bounds
        int* swapped = from;
        from = to, to = swapped;
    }
    out[t] = from[t];
}

// launch: 1, 32
__global__ void vector_into_registers(float* out) {
    float weights[3] = {1, 2, 3}, row[4];
    *(float4*)row = ((float4*)out)[threadIdx.x];
    for (int i = 0; i < 4; i++) out[128 + 4 * threadIdx.x + i] = row[i] * weights[i % 3];
}

struct Buffers {
    int *keys, *values;
};

// launch: 1, 32, 256; n = 32
__global__ void overrun_of_a_piece_in_a_struct(int* out, int n) {
    smem_arena arena = smem_dynamic();
    Buffers own;
    own.keys = SMEM_ALLOC(&arena, int, n);
    own.values = SMEM_ALLOC(&arena, int, n);
    own.keys[threadIdx.x] = own.values[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = own.keys[threadIdx.x + 1];  //! out-of-bounds
}

// launch: 1, (16, 16)
__global__ void block_larger_than_its_tile(int* out) {
    __shared__ int tile[8][8];
    tile[threadIdx.y][threadIdx.x] = out[threadIdx.y * 16 + threadIdx.x];  //! out-of-bounds
}
