/* smemlab.h: named, aligned pieces of dynamic shared memory, and a check for bank conflicts.
 *
 *     smem_arena arena = smem_dynamic();
 *     char   *flags = SMEM_ALLOC(&arena, char, 13);
 *     double *sums  = SMEM_ALLOC(&arena, double, 32);
 *     SMEM_BANK_CHECK(sums, i) += x;
 *
 * For a GPU this is plain pointer arithmetic. Only smemlab's checked build leaves comments in the
 * PTX, which tell the emulator of each piece and each watched access. */
#ifndef SMEMLAB_H
#define SMEMLAB_H

#include <stddef.h>

/* The bytes that a launch needs for `count` more of `type` after `bytes` of earlier pieces. For
 * host code too, and for types that are aligned to at most 16 bytes. */
#define SMEM_EXTEND(bytes, type, count)                                                            \
    (((bytes) + alignof(type) - 1) / alignof(type) * alignof(type) + (count) * sizeof(type))

#if defined(__CUDACC__) || defined(__CUDA__)

#if defined(__SMEMLAB__) && defined(__CUDACC_DEBUG__) && defined(__CUDA_ARCH__)
#define SMEMLAB_ANNOTATES_ 1
#else
#define SMEMLAB_ANNOTATES_ 0
#endif

/* Each thread has its own, and all must carve the same pieces in the same order. */
typedef struct {
    unsigned char *base;
    size_t used; /* in bytes, padding included */
} smem_arena;

/* The block's dynamic shared memory, with nothing carved from it yet. */
__device__ __forceinline__ smem_arena smem_dynamic(void) {
    extern __shared__ __align__(16) unsigned char smem_dynamic_memory[];
    smem_arena arena; /* clang would put a braced initialiser in global memory */
    arena.base = smem_dynamic_memory;
    arena.used = 0;
    return arena;
}

/* The next `count` elements of the arena, aligned for their type. */
#define SMEM_ALLOC(arena, type, count) (smemlab_detail::carve<type>(arena, count))

/* array[index], to read or to assign. A checked run warns if a warp's lanes conflict there. */
#define SMEM_BANK_CHECK(array, index) (*smemlab_detail::watch(&(array)[index]))

namespace smemlab_detail {

template <typename T>
__device__ __forceinline__ T *carve(smem_arena *arena, size_t count) {
    /* The base is known to be aligned to 16, and leaving it out lets the compiler fold the rest. */
    size_t base = alignof(T) > 16 ? (size_t)arena->base : 0;
    size_t start = SMEM_EXTEND(base + arena->used, T, 0) - base;
    arena->used = start + count * sizeof(T);
#if SMEMLAB_ANNOTATES_
    T *piece;
    asm volatile("// smemlab.carve %0, %1, %2;\n\tmov.b64 %0, %1;"
                 : "=l"(piece)
                 : "l"(arena->base + start), "l"(count * sizeof(T)));
    return piece;
#else
    return (T *)(arena->base + start);
#endif
}

template <typename T>
__device__ __forceinline__ T *watch(T *element) {
#if SMEMLAB_ANNOTATES_
    /* A GPU moves a struct in accesses as wide as its alignment. */
    asm volatile("// smemlab.bank_check %0, %1;" ::"l"(element),
                 "n"(alignof(T) < 16 ? alignof(T) : 16));
#endif
    return element;
}

} // namespace smemlab_detail

#undef SMEMLAB_ANNOTATES_
#endif
#endif
