// Kernels that try the profiler's model beyond the classics. further.json has an H100's counters.
// All take two inputs of whole numbers below 100, an output, and a size.
#include <cuda_fp16.h>

#define KERNEL(name) extern "C" __global__ void name(const float *a, const float *b, float *c, int n)

template <int TILE, int PAD_A, int PAD_B, bool ROWS, typename T>
__device__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ T ta[TILE][TILE + PAD_A], tb[TILE][TILE + PAD_B];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * TILE + ty, col = blockIdx.x * TILE + tx;
    T sum = 0;
    for (int k0 = 0; k0 < n; k0 += TILE) {
        ta[ty][tx] = a[row * n + k0 + tx];
        tb[ty][tx] = b[(k0 + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += ta[ty][k] * (ROWS ? tb[tx][k] : tb[k][tx]);
        __syncthreads();
    }
    c[row * n + col] = sum;
}

KERNEL(tiled_32) { tiled<32, 0, 0, false, float>(a, b, c, n); }
KERNEL(tiled_8) { tiled<8, 0, 0, false, float>(a, b, c, n); }
KERNEL(tiled_10) { tiled<10, 0, 0, false, float>(a, b, c, n); }
KERNEL(tiled_padded_1) { tiled<16, 1, 1, false, float>(a, b, c, n); }
KERNEL(rows_padded_1) { tiled<32, 0, 1, true, float>(a, b, c, n); }
KERNEL(rows_padded_2) { tiled<32, 0, 2, true, float>(a, b, c, n); }
KERNEL(rows_padded_4) { tiled<32, 0, 4, true, float>(a, b, c, n); }
KERNEL(rows_shifted) { tiled<15, 0, 1, true, float>(a, b, c, n); }
KERNEL(tiled_double) { tiled<16, 0, 0, false, double>(a, b, c, n); }
KERNEL(rows_double) { tiled<16, 0, 0, true, double>(a, b, c, n); }
KERNEL(tiled_short) { tiled<16, 0, 0, true, short>(a, b, c, n); }

KERNEL(tiled_dynamic) {
    extern __shared__ float both[];
    int side = blockDim.x, tx = threadIdx.x, ty = threadIdx.y;
    float *ta = both, *tb = both + side * side, sum = 0;
    int row = blockIdx.y * side + ty, col = blockIdx.x * side + tx;
    for (int k0 = 0; k0 < n; k0 += side) {
        ta[ty * side + tx] = a[row * n + k0 + tx];
        tb[ty * side + tx] = b[(k0 + ty) * n + col];
        __syncthreads();
        for (int k = 0; k < side; k++) sum += ta[ty * side + k] * tb[k * side + tx];
        __syncthreads();
    }
    c[row * n + col] = sum;
}

KERNEL(tiled_ragged) {
    __shared__ float ta[16][16], tb[16][16];
    int tx = threadIdx.x, ty = threadIdx.y;
    int row = blockIdx.y * 16 + ty, col = blockIdx.x * 16 + tx;
    float sum = 0;
    for (int k0 = 0; k0 < n; k0 += 16) {
        ta[ty][tx] = row < n && k0 + tx < n ? a[row * n + k0 + tx] : 0;
        tb[ty][tx] = col < n && k0 + ty < n ? b[(k0 + ty) * n + col] : 0;
        __syncthreads();
        for (int k = 0; k < min(16, n - k0); k++) sum += ta[ty][k] * tb[k][tx];
        __syncthreads();
    }
    if (row < n && col < n) c[row * n + col] = sum;
}

template <int SIDE, int DEPTH, int EACH>
__device__ void register_tiled(const float *a, const float *b, float *c, int n) {
    constexpr int ACROSS = SIDE / EACH, THREADS = ACROSS * ACROSS;
    __shared__ float ta[SIDE * DEPTH], tb[DEPTH * SIDE];
    int t = threadIdx.x, r0 = t / ACROSS * EACH, c0 = t % ACROSS * EACH;
    float sum[EACH][EACH] = {}, x[EACH], y[EACH];
    for (int k0 = 0; k0 < n; k0 += DEPTH) {
        for (int e = t; e < SIDE * DEPTH; e += THREADS) {
            ta[e] = a[e / DEPTH * n + k0 + e % DEPTH];
            tb[e] = b[(k0 + e / SIDE) * n + e % SIDE];
        }
        __syncthreads();
        for (int k = 0; k < DEPTH; k++) {
            for (int i = 0; i < EACH; i++) x[i] = ta[(r0 + i) * DEPTH + k];
            for (int j = 0; j < EACH; j++) y[j] = tb[k * SIDE + c0 + j];
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++) sum[i][j] += x[i] * y[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) c[(r0 + i) * n + c0 + j] = sum[i][j];
}

KERNEL(registers_2) { register_tiled<32, 16, 2>(a, b, c, n); }
KERNEL(registers_4) { register_tiled<64, 16, 4>(a, b, c, n); }
KERNEL(registers_4_deep) { register_tiled<64, 32, 4>(a, b, c, n); }
KERNEL(registers_8) { register_tiled<128, 8, 8>(a, b, c, n); }

KERNEL(matrix_vector) {
    __shared__ float x[256];
    int t = threadIdx.x;
    if (t < n) x[t] = b[t];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[k * n + t] * x[k];
    c[t] = sum;
}

KERNEL(convolve_1d) {
    __shared__ float weights[7], line[128 + 6];
    int t = threadIdx.x, i = blockIdx.x * 128 + t;
    if (t < 7) weights[t] = b[t];
    line[t] = a[i];
    if (t < 6) line[128 + t] = a[i + 128];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 7; k++) sum += weights[k] * line[t + k];
    c[i] = sum;
}

KERNEL(convolve_2d) {
    __shared__ float tile[20][20], mask[5][5];
    int tx = threadIdx.x, ty = threadIdx.y;
    for (int y = ty; y < 20; y += 16)
        for (int x = tx; x < 20; x += 16) tile[y][x] = a[y * n + blockIdx.x * 16 + x];
    if (tx < 5 && ty < 5) mask[ty][tx] = b[ty * 5 + tx];
    __syncthreads();
    float sum = 0;
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++) sum += tile[ty + y][tx + x] * mask[y][x];
    c[ty * n + blockIdx.x * 16 + tx] = sum;
}

KERNEL(stencil_coarse) {
    __shared__ float line[512 + 4];
    int t = threadIdx.x;
    for (int k = 0; k < 4; k++) line[4 * t + k] = a[4 * t + k];
    if (t < 4) line[512 + t] = a[512 + t];
    __syncthreads();
    for (int k = 0; k < 4; k++)
        c[4 * t + k] = line[4 * t + k] + line[4 * t + k + 1] + line[4 * t + k + 2];
}

template <bool EXACT>
__device__ void attract(const float *a, float *c, int n) {
    __shared__ float x[64], y[64], mass[64];
    int t = threadIdx.x;
    float my_x = a[t], my_y = a[n + t], pull = 0;
    for (int first = 0; first < n; first += 64) {
        x[t] = a[first + t], y[t] = a[n + first + t], mass[t] = a[2 * n + first + t];
        __syncthreads();
        for (int j = 0; j < 64; j++) {
            float dx = x[j] - my_x, dy = y[j] - my_y, square = dx * dx + dy * dy + 1;
            pull += mass[j] * (EXACT ? 1 / sqrtf(square) : rsqrtf(square));
        }
        __syncthreads();
    }
    c[t] = pull;
}

KERNEL(bodies_fast) { attract<false>(a, c, n); }
KERNEL(bodies_exact) { attract<true>(a, c, n); }

KERNEL(bodies_struct) {
    __shared__ float3 tile[64];
    int t = threadIdx.x;
    float3 me = tile[t] = ((const float3 *)a)[t];
    __syncthreads();
    float nearest = 1e9f;
    for (int j = 0; j < n; j++) {
        float dx = tile[j].x - me.x, dy = tile[j].y - me.y, dz = tile[j].z - me.z;
        if (j != t) nearest = fminf(nearest, dx * dx + dy * dy + dz * dz);
    }
    c[t] = nearest;
}

KERNEL(partly_used_vectors) {
    __shared__ float4 tile[64];
    int t = threadIdx.x;
    tile[t] = ((const float4 *)a)[t];
    __syncthreads();
    float4 p = tile[63 - t], q = tile[(t + 5) % 64], r = ((const float4 *)b)[t];
    c[t] = p.x + p.w + q.x * q.y + r.y + r.z;
}

KERNEL(struct_fields) {
    struct Particle { float x, y, vx, vy; };
    __shared__ Particle tile[64];
    int t = threadIdx.x;
    tile[t] = {a[t], a[64 + t], b[t], b[64 + t]};
    __syncthreads();
    tile[t].x += tile[t].vx;
    __syncthreads();
    c[t] = tile[63 - t].x * tile[63 - t].y;
}

KERNEL(rank_sort) {
    __shared__ int keys[128];
    int t = threadIdx.x, mine = keys[t] = a[t], rank = 0;
    __syncthreads();
    for (int j = 0; j < 128; j++) rank += keys[j] < mine || (keys[j] == mine && j < t);
    c[rank] = mine;
}

KERNEL(odd_even_sort) {
    __shared__ int keys[128];
    int t = threadIdx.x;
    keys[2 * t] = a[2 * t], keys[2 * t + 1] = a[2 * t + 1];
    __syncthreads();
    for (int round = 0; round < n; round++) {
        int i = 2 * t + round % 2;
        if (i + 1 < 128 && keys[i] > keys[i + 1]) {
            int higher = keys[i];
            keys[i] = keys[i + 1], keys[i + 1] = higher;
        }
        __syncthreads();
    }
    c[2 * t] = keys[2 * t], c[2 * t + 1] = keys[2 * t + 1];
}

KERNEL(serial_sum) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = a[t] * b[t];
    __syncthreads();
    if (t == 0) {
        float sum = 0;
        for (int i = 0; i < blockDim.x; i++) sum += part[i];
        c[0] = sum;
    }
}

KERNEL(row_sums) {
    __shared__ float tile[32][32];
    int t = threadIdx.x;
    for (int row = 0; row < 32; row++) tile[row][t] = a[row * n + t];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 32; k++) sum += tile[t][k];
    c[t] = sum;
}

KERNEL(running_sums) {
    __shared__ float chunk[64 * 8];
    int t = threadIdx.x;
    for (int k = 0; k < 8; k++) chunk[k * 64 + t] = a[k * 64 + t];
    __syncthreads();
    for (int k = 1; k < 8; k++) chunk[t * 8 + k] += chunk[t * 8 + k - 1];
    __syncthreads();
    for (int k = 0; k < 8; k++) c[k * 64 + t] = chunk[k * 64 + t];
}

KERNEL(reduce_strided_unrolled) {
    __shared__ float part[256];
    int t = threadIdx.x;
    part[t] = a[blockIdx.x * 256 + t];
    __syncthreads();
    for (int step = 1; step < 256; step *= 2) {
        if (2 * step * t < 256) part[2 * step * t] += part[2 * step * t + step];
        __syncthreads();
    }
    if (t == 0) c[blockIdx.x] = part[0];
}

KERNEL(reduce_last_warp) {
    __shared__ float part[128];
    int t = threadIdx.x;
    part[t] = a[t];
    __syncthreads();
    if (t < 64) part[t] += part[t + 64];
    __syncthreads();
    if (t < 32) {
        volatile float *v = part;
        v[t] += v[t + 32], v[t] += v[t + 16], v[t] += v[t + 8];
        v[t] += v[t + 4], v[t] += v[t + 2], v[t] += v[t + 1];
    }
    if (t == 0) c[0] = part[0];
}

KERNEL(reduce_shuffled) {
    __shared__ float sums[8];
    int t = threadIdx.x;
    float sum = a[t];
    for (int gap = 16; gap; gap /= 2) sum += __shfl_down_sync(~0u, sum, gap);
    if (t % 32 == 0) sums[t / 32] = sum;
    __syncthreads();
    float total = 0;
    for (int warp = 0; warp < 8; warp++) total += sums[warp];
    c[t] = a[t] / total;
}

KERNEL(scan_double_buffered) {
    __shared__ int buffer[2][256];
    int t = threadIdx.x, from = 0;
    buffer[0][t] = a[t];
    __syncthreads();
    for (int gap = 1; gap < 256; gap *= 2, from ^= 1) {
        if (t >= gap)
            buffer[from ^ 1][t] = buffer[from][t] + buffer[from][t - gap];
        else
            buffer[from ^ 1][t] = buffer[from][t];
        __syncthreads();
    }
    c[t] = buffer[from][t];
}

KERNEL(scalars) {
    __shared__ float low, high, mean;
    __shared__ int count;
    if (threadIdx.x == 0) low = b[0], high = b[1], mean = b[2], count = b[3];
    __syncthreads();
    c[threadIdx.x] = fminf(fmaxf(a[threadIdx.x], low), high) - mean * count;
}

KERNEL(life) {
    __shared__ unsigned char cells[18][18];
    int tx = threadIdx.x, ty = threadIdx.y, near = 0;
    for (int e = ty * 16 + tx; e < 18 * 18; e += 256) cells[e / 18][e % 18] = a[e] > 50;
    __syncthreads();
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++) near += cells[ty + y][tx + x];
    c[ty * 16 + tx] = near == 3 || (near == 4 && cells[ty + 1][tx + 1]);
}

template <typename T>
__device__ void turn(const float *a, float *c) {
    __shared__ T tile[32][32];
    int tx = threadIdx.x;
    for (int y = threadIdx.y; y < 32; y += 8) tile[y][tx] = (T)a[y * 32 + tx];
    __syncthreads();
    for (int y = threadIdx.y; y < 32; y += 8) c[y * 32 + tx] = (float)tile[tx][y];
}

KERNEL(transpose_bytes) { turn<unsigned char>(a, c); }
KERNEL(transpose_halves) { turn<__half>(a, c); }

KERNEL(transpose_swizzled) {
    __shared__ float tile[32][32];
    int tx = threadIdx.x, ty = threadIdx.y;
    tile[ty][tx ^ ty] = a[ty * n + tx];
    __syncthreads();
    c[ty * n + tx] = tile[tx][ty ^ tx];
}

KERNEL(butterflies) {
    __shared__ float2 points[128];
    int t = threadIdx.x;
    points[t] = ((const float2 *)a)[t], points[t + 64] = ((const float2 *)a)[t + 64];
    for (int gap = 1; gap < 128; gap *= 2) {
        __syncthreads();
        int i = t / gap * 2 * gap + t % gap;
        float2 p = points[i], q = points[i + gap];
        points[i] = {p.x + q.x, p.y + q.y}, points[i + gap] = {p.x - q.x, p.y - q.y};
    }
    __syncthreads();
    ((float2 *)c)[t] = points[t];
}

KERNEL(table_lookup) {
    __shared__ float table[100];
    int t = threadIdx.x;
    if (t < 100) table[t] = b[t];
    __syncthreads();
    c[t] = table[(int)a[t]] + b[(int)a[t] * 37];
}

KERNEL(wide_global_loads) {
    int t = threadIdx.x;
    float4 same = ((const float4 *)a)[n], pairs = ((const float4 *)a)[t % 4];
    float2 few = ((const float2 *)b)[t % 5], any = ((const float2 *)b)[(int)a[t]];
    ((float4 *)c)[t % 8] = {same.x * pairs.x + few.x, same.y * pairs.y + few.y,
                            same.z * pairs.z + any.x, same.w * pairs.w + any.y};
}

template <typename T, typename Update>
__device__ void tally(const float *a, float *c, int n, Update update) {
    __shared__ T bins[128];
    int t = threadIdx.x;
    bins[t] = 0;
    __syncthreads();
    T last = 0;
    for (int i = t; i < n; i += 128) last += update(bins, (int)a[i]);
    __syncthreads();
    c[t] = bins[t] + last;
}

#define TALLY(name, T, ...) \
    KERNEL(name) { tally<T>(a, c, n, [](T *bins, int v) -> T { return __VA_ARGS__; }); }

TALLY(atomic_count, int, atomicAdd(&bins[v], 1), 0)
TALLY(atomic_count_used, int, atomicAdd(&bins[v], 1))
TALLY(atomic_count_one_bin, int, atomicAdd(&bins[0], 1), 0)
TALLY(atomic_count_one_bin_used, int, atomicAdd(&bins[0], 1))
TALLY(atomic_add, int, atomicAdd(&bins[v], v), 0)
TALLY(atomic_add_two, int, atomicAdd(&bins[v % 4], 2), 0)
TALLY(atomic_add_one_bin, int, atomicAdd(&bins[0], v), 0)
TALLY(atomic_add_own_bin, int, atomicAdd(&bins[threadIdx.x], v), 0)
TALLY(atomic_max, int, atomicMax(&bins[v], v), 0)
TALLY(atomic_max_one_bin, int, atomicMax(&bins[0], v), 0)
TALLY(atomic_increment, unsigned, atomicInc(&bins[v], 1000), 0)
TALLY(atomic_exchange, int, atomicExch(&bins[v], v))
TALLY(atomic_swap, int, atomicCAS(&bins[v], 0, v))
TALLY(atomic_swap_own_bin, int, atomicCAS(&bins[threadIdx.x], 0, v))
TALLY(atomic_exchange_wide, unsigned long long, atomicExch(&bins[v], v))
TALLY(atomic_add_wide, unsigned long long, atomicAdd(&bins[threadIdx.x], v), 0)
TALLY(atomic_float_own_bin, float, atomicAdd(&bins[threadIdx.x], v), 0)
TALLY(atomic_float, float, atomicAdd(&bins[v], 1.0f), 0)
