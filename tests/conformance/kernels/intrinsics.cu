#include "common.cuh"

KERNEL(packed_integers) {
    u32 a = in[thread_id()], b = in[thread_id() + 256], c = in[thread_id() + 512];
    Results(out) << __vadd4(a, b) << __vsub2(a, b) << __vaddss4(a, b) << __vsubus2(a, b)
                 << __vabsdiffu4(a, b) << __vabsdiffs2(a, b) << __vabsss4(a) << __vavgs4(a, b)
                 << __vavgu2(a, b) << __vhaddu4(a, b) << __vcmpgts4(a, b) << __vsetleu2(a, b)
                 << __vmaxs4(a, b) << __vminu2(a, b) << __vnegss2(a) << __vsadu4(a, b)
                 << __vsads2(a, b) << __vimax3_s16x2(a, b, c) << __viaddmin_s32_relu(a / 2, b / 2, c)
                 << __viaddmax_s16x2_relu(a, b, c) << __dp4a((int)a, (int)b, (int)c)
                 << __dp2a_hi(a, b, c) << __byte_perm(a, b, c) << __funnelshift_lc(a, b, c % 40)
                 << __brev(a) << __ffs(a) << __clzll(b) << __fns(a, b % 32, 2) << __mul24(a, b)
                 << __usad(a, b, c) << __rhadd(a, b) << __umul64hi(~0ull * a, ~0ull * b);
}

KERNEL(wide_integers) {
    const u32 *own = in + 4 * thread_id();
    unsigned __int128 a = own[0], b = own[1];
    a = a << 90 | own[2], b = b << 40 | own[3];
    Results(out) << a + b << a - b << a * b << (a >> own[3] % 128) << (a < b * b);
}

KERNEL(directed_rounding) {
    float a = number(in[thread_id()]), b = number(in[thread_id() + 256]);
    Results(out) << __fadd_rd(a, b) << __fmul_ru(a, b) << __fmaf_rz(a, b, a) << __fdiv_rd(a, b)
                 << __fsqrt_ru(fabsf(a)) << __drcp_rz(a) << __ddiv_ru(a, b) << __dsqrt_rd(fabsf(b))
                 << __float2int_ru(a) << __saturatef(a) << roundf(a) << a / b << sqrtf(fabsf(a));
}

KERNEL(contended_atomics) {
    __shared__ u32 s[6];
    if (threadIdx.x < 6) s[threadIdx.x] = in[threadIdx.x] % 50;
    __syncthreads();
    u32 word = in[thread_id()];
    atomicAdd(&s[0], word), atomicMax((int *)&s[1], word), atomicXor(&s[2], word);
    atomicInc(&s[3], 60), atomicDec(&s[4], 60);
    for (u32 seen = 0, old; (old = atomicCAS(&s[5], seen, seen * 3 + 1)) != seen;) seen = old;
    atomicAdd(&out[4096 + word % 4], word);
    __syncthreads();
    Results(out) << s[threadIdx.x % 6];
}
