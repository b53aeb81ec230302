// One instruction at the byte offsets that `at` gives; a lane with a negative one is idle.
#define KERNEL(name, ...) \
    extern "C" __global__ void name(const int *offsets, char *memory, float *out) { \
        int at = offsets[threadIdx.x]; \
        if (at >= 0) { __VA_ARGS__; } \
    }
#define ATOMIC(name, ...) \
    KERNEL(name, __shared__ __align__(16) char s[16384]; out[threadIdx.x] = __VA_ARGS__)

ATOMIC(add4, atomicAdd((int *)(s + at), at))
ATOMIC(cas4, atomicCAS((int *)(s + at), at, 3))
ATOMIC(exch8, atomicExch((unsigned long long *)(s + at), at))
ATOMIC(cas8, atomicCAS((unsigned long long *)(s + at), at, 3))
KERNEL(ld4, out[threadIdx.x] = *(float *)(memory + at))
KERNEL(ld8, float2 v = *(float2 *)(memory + at); out[threadIdx.x] = v.x * v.y)
KERNEL(ld16, float4 v = *(float4 *)(memory + at); out[threadIdx.x] = v.x * v.y + v.z * v.w)
KERNEL(st4, *(int *)((char *)out + at) = at)
KERNEL(st8, *(int2 *)((char *)out + at) = make_int2(at, 1))
KERNEL(st16, *(int4 *)((char *)out + at) = make_int4(at, 1, 2, 3))
