// Values that nothing has defined. See tests/checking/annotated.py.
#include <cstdio>
#include <cuda_fp16.h>

// launch: 1, 32
// says: branches on the value
__global__ void decides_a_branch(int* out) {
    __shared__ int flag;
    int seen = flag;                  //! uninitialized
    if (seen) out[threadIdx.x] = 1;  //! uninitialized
}

// The wild address is a consequence.
// launch: 1, 32
// says: in an address
__global__ void decides_an_address(const int* in, int* out) {
    __shared__ int index[32];
    int i = index[threadIdx.x];  //! uninitialized
    out[threadIdx.x] = in[i];    //! uninitialized
}

// launch: 1, 32
__global__ void bounds_a_loop(const int* in, int* out) {
    __shared__ unsigned char count;
    int sum = 0;
    for (int i = 0; i < count; i++)  //! uninitialized
        sum += in[100 * i];
    out[threadIdx.x] = sum;
}

// launch: 1, 32
// says: prints the value
__global__ void is_printed() {
    __shared__ float value;
    if (threadIdx.x == 0) printf("%d %f\n", 1, value);  //! uninitialized
}

// launch: 1, 32
__global__ void printf_has_padding() {
    if (threadIdx.x == 0) printf("%d %f\n", 1, 2.0);
}

__device__ __noinline__ float twice(float x) {
    return 2 * x;
}

// launch: 1, 32
// says: first[31]
__global__ void through_calls_and_memory(float* out) {
    __shared__ float first[32], second[32];
    int t = threadIdx.x;
    if (t < 31) first[t] = t;
    float local[2] = {0, first[t]};  //! uninitialized
    second[t] = twice(local[t / 16]);
    __syncthreads();
    float moved = __shfl_xor_sync(~0u, second[31 - t], 1);
    out[t] = moved;  //! uninitialized
}

// launch: 1, 32; n = 4
// says: local float sums[4]
__global__ void local_array_not_zeroed(const float* in, float* out, int n) {
    float sums[4];
    for (int i = 0; i < n; i++) sums[i] += in[i];  //! uninitialized
    out[threadIdx.x] = sums[threadIdx.x % 4];      //! uninitialized
}

// launch: 1, 32; n = 4
// says: uninitialized variable
__global__ void scalar_not_zeroed(const float* in, float* out, int n) {
    float sum;
    for (int i = 0; i < n; i++) sum += in[i];
    out[threadIdx.x] = sum;  //! uninitialized
}

// launch: 1, 64
__global__ void scalar_set_and_used_by_the_same_threads(const float* in, float* out) {
    float value;
    if (threadIdx.x < 20) value = in[threadIdx.x];
    __syncthreads();
    if (threadIdx.x < 20) out[threadIdx.x] = value;
}

// launch: 1, 32
__global__ void broadcast_from_the_one_lane_that_set_it(const int* in, int* out) {
    int value;
    if (threadIdx.x == 0) value = in[0];
    out[threadIdx.x] = __shfl_sync(~0u, value, 0);
}

// launch: 1, 32
__global__ void broadcast_from_a_lane_that_did_not(const int* in, int* out) {
    int value;
    if (threadIdx.x == 0) value = in[0];
    out[threadIdx.x] = __shfl_sync(~0u, value, 1);  //! uninitialized
}

// launch: 1, 32
__global__ void worked_on_and_discarded(float* out) {
    __shared__ float tile[32];
    int t = threadIdx.x;
    if (t < 20) tile[t] = t;
    float v = tile[t];
    v = v > 0 ? v : 0;
    v = sinf(v) + expf(v) / fmaxf(v, 1) + powf(v, 1.5f) + (float)tanh((double)v);
    if (v < 0) v = -v;
    if (t < 20) out[t] = v;
}

// launch: 1, 32
__global__ void chooses_a_value_that_is_kept(int* out) {
    __shared__ int flag[32];
    int result = 0;
    if (flag[threadIdx.x] == 5) result = 1;  //! uninitialized
    out[threadIdx.x] = result;               //! uninitialized
}

// launch: 1, 32
__global__ void masked_off(int* out) {
    __shared__ int tile[32];
    int t = threadIdx.x;
    if (t < 16) tile[t] = t;
    out[t] = (tile[t] & -(t < 16)) + tile[t] * (t < 16) + ((tile[t] | -(t >= 16)) ^ 1);
}

// A NaN times zero is a NaN.
// launch: 1, 32
__global__ void float_times_zero(float* out) {
    __shared__ float tile[32];
    int t = threadIdx.x;
    if (t < 16) tile[t] = t;
    out[t] = tile[t] * (t < 16);  //! uninitialized
}

// launch: 1, 32
__global__ void defined_half_of_a_word(unsigned* out) {
    __shared__ unsigned words[32];
    int t = threadIdx.x;
    ((unsigned short*)words)[2 * t + 1] = t;
    unsigned word = words[t];
    out[t] = (word >> 16) + (word & 0xFFFF0000) + __byte_perm(word, 0, 0x4432);
}

// launch: 1, 32
__global__ void undefined_half_of_a_word(unsigned* out) {
    __shared__ unsigned words[32];
    int t = threadIdx.x;
    ((unsigned short*)words)[2 * t + 1] = t;
    out[t] = words[t] >> 15;  //! uninitialized
}

struct Flags {
    unsigned kind : 3, spare : 5;
    int level : 7;
};

// launch: 1, 32
__global__ void bit_fields(const int* in, int* out) {
    __shared__ Flags flags[32];
    Flags own;
    own.kind = 1;
    own.level = in[0];
    flags[threadIdx.x] = own;
    flags[threadIdx.x].kind++;
    if (flags[threadIdx.x].kind == 2) out[threadIdx.x] = flags[threadIdx.x].level;
}

// launch: 1, 32
__global__ void bit_field_never_set(int* out) {
    __shared__ Flags flags[32];
    flags[threadIdx.x].kind = 1;
    out[threadIdx.x] = flags[threadIdx.x].spare;  //! uninitialized
}

struct Item {
    char tag;
    double score;
    short rank;
};

// launch: 1, 32
__global__ void padding_reaches_global_memory(Item* out, Flags* packed, char* raw) {
    __shared__ Item items[32];
    int t = threadIdx.x;
    items[t].tag = 1;
    items[t].score = 2;
    items[t].rank = 3;
    out[t] = items[t];
    ((Item*)raw)[t] = items[t];
    Flags flags;
    flags.kind = flags.spare = flags.level = 1;
    packed[t] = flags;
}

// launch: 1, 32
// says: rank
__global__ void member_reaches_global_memory(Item* out) {
    __shared__ Item items[32];
    int t = threadIdx.x;
    items[t].tag = 1;
    items[t].score = 2;
    out[t] = items[t];  //! uninitialized
}

__device__ __noinline__ Item promoted(Item item) {
    item.rank = item.tag + 1;
    return item;
}

// launch: 1, 32
__global__ void struct_by_value(int* out) {
    Item item;
    item.tag = 4;
    out[threadIdx.x] = promoted(item).rank;
}

// launch: 1, 32
__global__ void vector_with_an_unused_lane(float* out) {
    __shared__ float4 points[32];
    int t = threadIdx.x;
    points[t].x = points[t].y = points[t].z = 1;
    float4 p = points[t];
    out[t] = p.x + p.y + p.z;
}

// launch: 2, 64
// says: set bins to zero first
__global__ void histogram_not_cleared(const int* in, int* out) {
    __shared__ int bins[16];
    atomicAdd(&bins[in[threadIdx.x] % 16], 1);  //! uninitialized
    __syncthreads();
    if (threadIdx.x < 16) atomicAdd(&out[threadIdx.x], bins[threadIdx.x]);  //! uninitialized
}

// launch: 1, 32
__global__ void defined_by_atomics(unsigned* out) {
    __shared__ unsigned exchanged, bits;
    if (threadIdx.x == 0) atomicExch(&exchanged, 1);
    atomicOr(&bits, 1u << threadIdx.x);
    __syncthreads();
    out[threadIdx.x] = exchanged + bits;
}

// Two bugs: no barrier could make up for the missing zero.
// launch: 1, 512
__global__ void racing_and_never_set(const int* in, int* out) {
    __shared__ int total;
    total += in[threadIdx.x];  //! race, uninitialized
    __syncthreads();
    if (threadIdx.x == 0) *out = total;  //! uninitialized
}

// The first warps read before the last ones have written: that is the race and nothing more.
// launch: 1, 1024
__global__ void read_too_early(const int* in, int* out) {
    __shared__ int tile[1024];
    tile[threadIdx.x] = in[threadIdx.x];             //! race
    out[threadIdx.x] = in[tile[1023 - threadIdx.x]];  //! race
}

// launch: 1, 32
__global__ void ballot_of_the_defined_lanes(unsigned* out) {
    __shared__ int tile[32];
    int t = threadIdx.x;
    if (t < 8) tile[t] = t;
    out[t] = __ballot_sync(~0u, tile[t] > 3) & 0xFF;
}

// launch: 1, 48
// says: beyond the block's 48 threads
__global__ void shuffle_in_a_partial_warp(const int* in, int* out) {
    int sum = in[threadIdx.x];
    for (int d = 16; d; d /= 2) sum += __shfl_down_sync(~0u, sum, d);  //! warp-mask
    if (threadIdx.x % 32 == 0) out[threadIdx.x / 32] = sum;            //! warp-mask
}

// launch: 1, 32
__global__ void shuffle_from_a_lane_that_returned(const int* in, int* out) {
    if (threadIdx.x >= 20) return;
    int next = __shfl_down_sync(~0u, in[threadIdx.x], 1);  //! warp-mask
    out[threadIdx.x] = next;                               //! warp-mask
}

// Lane 0's sum never takes in what the upper lanes got from outside.
// launch: 1, 32
__global__ void reduction_in_eight_lanes(const int* in, int* out) {
    if (threadIdx.x < 8) {
        int best = in[threadIdx.x];
        for (int d = 4; d; d /= 2) {
            int other = __shfl_down_sync(0xFF, best, d);
            if (other > best) best = other;
        }
        if (threadIdx.x == 0) *out = best;
    }
}

// launch: 1, 32
// says: 0x0000ffff
__global__ void syncwarp_caller_outside_mask() {
    __syncwarp(0xFFFF);  //! warp-mask
}

// launch: 1, 64
__global__ void halves_with_their_own_masks(const int* in, int* out) {
    unsigned mask = threadIdx.x % 32 < 16 ? 0xFFFF : 0xFFFF0000;
    out[threadIdx.x] = __shfl_xor_sync(mask, in[threadIdx.x], 1);
}

__device__ int from_table(bool fill) {
    int table[4];
    for (int i = 0; fill && i < 4; i++) table[i] = i;
    return table[threadIdx.x % 4];  //! uninitialized in left_by_an_earlier_call
}

// launch: 1, 32
__global__ void left_by_an_earlier_call(int* out) {
    int first = from_table(true);
    out[threadIdx.x] = first + from_table(false);  //! uninitialized
}

__device__ void order(float& low, float& high) {
    if (low > high) {  //! uninitialized in uses_an_ordered_pair
        float was = low;
        low = high, high = was;
    }
}

// launch: 1, 32; n = 20
__global__ void discards_an_ordered_pair(float* out, int n) {
    __shared__ float s[32];
    if (threadIdx.x < n) s[threadIdx.x] = out[threadIdx.x];
    float a = s[threadIdx.x], b = 50;
    order(a, b);
    if (threadIdx.x < n) out[threadIdx.x] = b;
}

// launch: 1, 32; n = 20
__global__ void uses_an_ordered_pair(float* out, int n) {
    __shared__ float s[32];
    if (threadIdx.x < n) s[threadIdx.x] = out[threadIdx.x];
    float a = s[threadIdx.x], b = 50;  //! uninitialized
    order(a, b);
    out[threadIdx.x] = b;  //! uninitialized
}

// launch: 1, 1
__global__ void discards_half_of_a_pair(float* out) {
    __shared__ __half2 pair;
    pair.x = 3;
    *out = __low2float(__hmul2(pair, pair));
}
