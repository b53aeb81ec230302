// Products that feed sums. Which of them are fused shows in the last bits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

#define CASE(name, T, expression)                                                                  \
    KERNEL(name) {                                                                                 \
        const u32 *own = in + 4 * thread_id();                                                     \
        T a = number(own[0]), b = number(own[1]), c = number(own[2]), d = number(own[3]);          \
        if (sizeof(T) == 8) a /= 3, b /= 7, c /= 11, d /= 13;                                      \
        Results(out) << expression;                                                                \
    }

CASE(product_plus, float, a * b + c)
CASE(product_minus, float, a * b - c)
CASE(minus_product, float, c - a * b)
CASE(two_products_plus, float, a * b + c * d)
CASE(two_products_minus, float, a * b - c * d)
CASE(negated_product, float, -(a * b) - c)
CASE(shared_product, float, a * b - c << d - a * b)
CASE(product_kept, float, a * b - c << a * b)
CASE(constant_factor, float, a * 0.3f - c)
CASE(rounded_product, float, __fmul_rn(a, b) - c)
CASE(chosen_product, float, (d > 0 ? a * b : a) - c)
CASE(double_product_minus, double, a * b - c)
CASE(double_two_products, double, a * b - c * d)
CASE(three_products, float, a * b - c * d - a * d)
CASE(product_twice, float, a * b + a * b - c)
CASE(product_and_maximum, float, fmaxf(a * b, d) << a * b - c)
CASE(absolute_product, float, fabsf(a * b) - c)
CASE(product_under_fma, float, fmaf(c, d, a * b) - a * d)
CASE(half_product_minus, float, half(a) * half(b) - half(c))
CASE(half_product_plus, float, half(a) * half(b) + half(c))
CASE(pair_product_plus, float, half2(a, d) * half2(b, c) + half2(c, a))
CASE(bfloat16_product_plus, float, nv_bfloat16(a) * nv_bfloat16(b) + nv_bfloat16(c))

KERNEL(product_before_branch) {
    const u32 *own = in + 4 * thread_id();
    float product = number(own[0]) * number(own[1]);
    if (own[3] & 1) Results(out) << product - number(own[2]);
    if (own[3] & 2) Results(out + 256) << number(own[3]) - product;
}

KERNEL(product_before_loop) {
    const u32 *own = in + 4 * thread_id();
    float product = number(own[0]) * number(own[1]), x = number(own[2]);
    for (u32 i = 0; i < own[3] % 7; i++) x -= product;
    Results(out) << x;
}

KERNEL(elimination) {
    float x = number(in[thread_id()]);
    for (u32 i = 0; i < in[0] % 8 + 9; i++) x -= number(in[i]) * number(in[thread_id() + i + 1]);
    Results(out) << x;
}
