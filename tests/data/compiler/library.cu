// Uses much of what the headers for clang declare. One warp runs each kernel, and every value
// that it puts out is exact, so NVIDIA's headers must give the same bits.
#include <algorithm>
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

#define KERNEL(name) __global__ void name(const int *in, long long *all)
#define START                                                                                      \
    int lane = threadIdx.x, n = in[lane], m = in[31 - lane];                                       \
    long long *out = all + lane
#define PUT(value) (*out = (long long)(value), out += 32)
#define PUT_FLOAT(value) PUT(__float_as_int(value))
#define PUT_DOUBLE(value) PUT(__double_as_longlong(value))

KERNEL(integers) {
    START;
    long long wide = (long long)n * m;
    PUT(__popc(n)), PUT(__popcll(wide)), PUT(__clz(n)), PUT(__clzll(wide));
    PUT(__ffs(n)), PUT(__ffsll(wide)), PUT(__brev(n)), PUT(__brevll(wide));
    PUT(__mul24(n, m)), PUT(__umul24(n, m)), PUT(__mulhi(n, m)), PUT(__umulhi(n, m));
    PUT(__mul64hi(wide, wide)), PUT(__umul64hi(wide, wide)), PUT(__sad(n, m, 3));
    PUT(__byte_perm(n, m, n)), PUT(__funnelshift_l(n, m, lane + 9));
    PUT(__funnelshift_rc(n, m, lane + 9)), PUT(__rhadd(n, m)), PUT(__uhadd(n, m));
    PUT(__dp4a(n, m, 1)), PUT(min(n, m)), PUT(max(n, (unsigned)m)), PUT(abs(n / 2));
    PUT(max(wide, 5LL)), PUT(warpSize), PUT(sizeof(float3) + alignof(short4) + alignof(double2));
}

KERNEL(floats) {
    START;
    float x = n / 1024.0F, y = (m | 1) / 4096.0F, whole;
    int exponent;
    PUT_FLOAT(__fadd_rz(x, y)), PUT_FLOAT(__fmul_ru(x, y)), PUT_FLOAT(__fdiv_rd(x, y));
    PUT_FLOAT(sqrtf(fabsf(x))), PUT_FLOAT(fmaf(x, y, x)), PUT_FLOAT(__saturatef(x / y));
    PUT_FLOAT(roundf(x)), PUT_FLOAT(rintf(x)), PUT_FLOAT(floorf(x)), PUT_FLOAT(fminf(x, y));
    PUT_FLOAT(frexpf(x, &exponent)), PUT(exponent), PUT_FLOAT(ldexpf(x, 9 * lane - 180));
    PUT_FLOAT(modff(x, &whole)), PUT_FLOAT(whole), PUT_FLOAT(copysignf(x, y)), PUT(ilogbf(x));
    PUT(__float2int_ru(x)), PUT(__float2uint_rn(x)), PUT_FLOAT(__int2float_rz(n)), PUT(lroundf(x));
    PUT_DOUBLE(sqrt((double)lane)), PUT_DOUBLE(__ddiv_ru(x, y)), PUT_DOUBLE(min(x, 2.0)), PUT(isnan(x));
    PUT_DOUBLE(__hiloint2double(n, m)), PUT(__double2hiint(x)), PUT(signbit(x) != 0);
}

template <class Small> __device__ void small_floats(long long *out, float x, float y) {
    Small a = x, b = y;
    PUT_FLOAT(a), PUT_FLOAT(__hadd(a, b)), PUT_FLOAT(__hmul(a, b)), PUT_FLOAT(__hsub(a, b));
    PUT_FLOAT(__hfma(a, b, b)), PUT_FLOAT(-a), PUT(a < b), PUT_FLOAT(__hmax(a, b));
    PUT_FLOAT(Small((double)x * y)), PUT_FLOAT(__shfl_xor_sync(~0U, a, 3));
}

KERNEL(halves) {
    START;
    float x = n * 0x1p-26F, y = m * 0x1p-29F;
    half2 pair = __floats2half2_rn(x, y);
    PUT_FLOAT(__high2float(__hmul2(pair, pair))), PUT_FLOAT(__half22float2(pair + pair).x);
    small_floats<half>(out, x, y);
    small_floats<__nv_bfloat16>(out + 32 * 16, x, y);
}

KERNEL(warps) {
    START;
    int same;
    PUT(__shfl_sync(~0U, n, m & 31)), PUT(__shfl_up_sync(~0U, n, 3, 8));
    PUT_DOUBLE(__shfl_down_sync(~0U, n / 3.0, 5, 16)), PUT(__shfl_xor_sync(~0U, 77LL * n, 6));
    PUT(__ballot_sync(~0U, n & 2)), PUT(__any_sync(~0U, n & 2)), PUT(__all_sync(~0U, n & 2));
    PUT(__match_any_sync(~0U, n & 3)), PUT(__match_all_sync(~0U, 1.0, &same)), PUT(same);
    PUT(__reduce_max_sync(~0U, n)), PUT(__syncthreads_count(n & 2));
    PUT(__syncthreads_and(n & 2) != 0), PUT(__syncthreads_or(n & 2) != 0);
}

KERNEL(atomics) {
    START;
    __shared__ int cells[32];
    __shared__ double sums[32];
    int *cell = cells + lane;
    *cell = n;
    sums[lane] = m;
    PUT(atomicAdd(cell, m)), PUT(atomicSub(cell, 7)), PUT(atomicMin(cell, n));
    PUT(atomicMax((unsigned *)cell, (unsigned)m)), PUT(atomicXor(cell, n));
    PUT(atomicOr_block(cell, 5)), PUT(atomicAnd(cell, 31)), PUT(atomicInc((unsigned *)cell, 9));
    PUT(atomicDec((unsigned *)cell, 3)), PUT(atomicCAS(cell, 3, m)), PUT(atomicExch(cell, 0));
    PUT_FLOAT(atomicAdd((float *)cell, 1.5F)), PUT(*cell), PUT(__ldg(in + lane));
    PUT_DOUBLE(atomicAdd(sums + lane, 0.25)), PUT_DOUBLE(sums[lane]);
}

KERNEL(groups) {
    START;
    cg::thread_block block = cg::this_thread_block();
    cg::thread_block_tile<8> tile = cg::tiled_partition<8>(block);
    cg::thread_group quarter = cg::tiled_partition(block, 4);
    PUT(block.size()), PUT(block.thread_rank()), PUT(cg::this_grid().thread_rank());
    PUT(quarter.thread_rank()), PUT(quarter.size()), PUT(tile.meta_group_rank());
    PUT(tile.meta_group_size()), PUT(tile.shfl(n, 5)), PUT(tile.shfl_down(n, 3));
    PUT(tile.shfl_up(n, 2)), PUT(tile.shfl_xor(make_int2(n, m), 1).y), PUT(tile.ballot(n & 2));
    PUT(cg::reduce(tile, n, cg::less<int>())), PUT(cg::inclusive_scan(tile, n & 255));
    PUT(cg::exclusive_scan(tile, n & 255));
    quarter.sync();
    cg::sync(block);
    cg::coalesced_group some = cg::binary_partition(cg::tiled_partition<32>(block), n & 4);
    PUT(some.size()), PUT(some.thread_rank()), PUT(some.shfl(n, 0)), PUT(some.ballot(n & 2));
    PUT(cg::reduce(some, n & 255, cg::plus<int>()));
}
