// The maths library, which builds on the .approx instructions. Every result is a float.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "common.cuh"

KERNEL(single_precision) {
    float a = number(in[thread_id()]), b = fabsf(number(in[thread_id() + 256])) + 0.125f;
    Results(out) << expf(a) << exp2f(a) << expm1f(a) << logf(b) << log2f(b) << log1pf(b) << sinf(a)
                 << cosf(a) << atan2f(a, b) << erff(a) << powf(b, a) << cbrtf(a)
                 << rsqrtf(b) << sqrtf(b) << hypotf(a, b) << a / b << 1 / b << __expf(a)
                 << __logf(b) << __sinf(a) << __cosf(a) << __powf(b, a) << __fdividef(a, b);
}

// Apart, since --use_fast_math makes it far rougher than the rest.
KERNEL(hyperbolic_tangent) {
    Results(out) << tanhf(number(in[thread_id()]));
}

KERNEL(double_precision) {
    double a = number(in[thread_id()]), b = fabsf(number(in[thread_id() + 256])) + 0.125f;
    Results results(out);
    for (double x : {exp(a), log(b), sin(a), tan(a), atan(a), pow(b, a), rsqrt(b), cbrt(a), erf(a),
                     tanh(a), sin(a * 1e12), fmod(a, b)})
        results << (float)x;
}

template <class T> __device__ void narrow_maths(const u32 *in, u32 *out) {
    T a = number(in[thread_id()]), b = fabsf(number(in[thread_id() + 256])) + 0.125f;
    Results results(out);
    for (T x : {a / b, hexp(a), hexp2(a), hlog(b), hsin(a), hcos(a), hsqrt(b), hrsqrt(b), hrcp(b)})
        results << (float)x;
}

KERNEL(half_precision) {
    narrow_maths<half>(in, out);
}

KERNEL(bfloat16_precision) {
    narrow_maths<nv_bfloat16>(in, out);
}
