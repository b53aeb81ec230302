/* What the lanes of a warp do together. */
#pragma once

static SMEMLAB_DEVICE void __syncwarp(unsigned mask = ~0U) {
    __nvvm_bar_warp_sync(mask);
}

static SMEMLAB_DEVICE unsigned __activemask() {
    unsigned mask;
    asm volatile("activemask.b32 %0;" : "=r"(mask));
    return mask;
}

#define SMEMLAB_COLLECTIVE(Result, name, Value, builtin)                                           \
    static SMEMLAB_DEVICE Result name(unsigned mask, Value value) {                                \
        return builtin(mask, value);                                                               \
    }
SMEMLAB_COLLECTIVE(int, __all_sync, int, __nvvm_vote_all_sync)
SMEMLAB_COLLECTIVE(int, __any_sync, int, __nvvm_vote_any_sync)
SMEMLAB_COLLECTIVE(int, __uni_sync, int, __nvvm_vote_uni_sync)
SMEMLAB_COLLECTIVE(unsigned, __ballot_sync, int, __nvvm_vote_ballot_sync)

#define SMEMLAB_REDUCE(name, Value, type)                                                          \
    static SMEMLAB_DEVICE Value __reduce_##name##_sync(unsigned mask, Value value) {               \
        asm volatile("redux.sync." #name type " %0, %0, %1;" : "+r"(value) : "r"(mask));           \
        return value;                                                                              \
    }
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
SMEMLAB_REDUCE(add, int, ".s32")
SMEMLAB_REDUCE(min, int, ".s32")
SMEMLAB_REDUCE(max, int, ".s32")
SMEMLAB_REDUCE(add, unsigned, ".u32")
SMEMLAB_REDUCE(min, unsigned, ".u32")
SMEMLAB_REDUCE(max, unsigned, ".u32")
SMEMLAB_REDUCE(and, unsigned, ".b32")
SMEMLAB_REDUCE(or, unsigned, ".b32")
SMEMLAB_REDUCE(xor, unsigned, ".b32")
#endif

/* `last` is the lane, within a segment of `width`, past which no value comes. */
#define SMEMLAB_SHUFFLE_WORD(name, Value, builtin, last)                                           \
    static SMEMLAB_DEVICE Value name(unsigned mask, Value value, int lane, int width = 32) {       \
        return builtin(mask, value, lane, (32 - width) << 8 | (last));                             \
    }
#define SMEMLAB_SHUFFLE_PAIR(name, Value)                                                          \
    static SMEMLAB_DEVICE Value name(unsigned mask, Value value, int lane, int width = 32) {       \
        unsigned low, high;                                                                        \
        asm("mov.b64 {%0, %1}, %2;" : "=r"(low), "=r"(high) : "l"(value));                         \
        low = name(mask, low, lane, width);                                                        \
        high = name(mask, high, lane, width);                                                      \
        asm("mov.b64 %0, {%1, %2};" : "=l"(value) : "r"(low), "r"(high));                          \
        return value;                                                                              \
    }
#define SMEMLAB_SHUFFLE(name, mode, last)                                                          \
    SMEMLAB_SHUFFLE_WORD(name, int, __nvvm_shfl_sync_##mode##_i32, last)                           \
    SMEMLAB_SHUFFLE_WORD(name, unsigned, __nvvm_shfl_sync_##mode##_i32, last)                      \
    SMEMLAB_SHUFFLE_WORD(name, float, __nvvm_shfl_sync_##mode##_f32, last)                         \
    SMEMLAB_SHUFFLE_PAIR(name, long)                                                               \
    SMEMLAB_SHUFFLE_PAIR(name, unsigned long)                                                      \
    SMEMLAB_SHUFFLE_PAIR(name, long long)                                                          \
    SMEMLAB_SHUFFLE_PAIR(name, unsigned long long)                                                 \
    SMEMLAB_SHUFFLE_PAIR(name, double)
SMEMLAB_SHUFFLE(__shfl_sync, idx, 31)
SMEMLAB_SHUFFLE(__shfl_up_sync, up, 0)
SMEMLAB_SHUFFLE(__shfl_down_sync, down, 31)
SMEMLAB_SHUFFLE(__shfl_xor_sync, bfly, 31)

#define SMEMLAB_MATCH(Value, bits, kind)                                                           \
    static SMEMLAB_DEVICE unsigned __match_any_sync(unsigned mask, Value value) {                  \
        asm volatile("match.any.sync." bits " %0, %1, %0;" : "+r"(mask) : kind(value));            \
        return mask;                                                                               \
    }                                                                                              \
    static SMEMLAB_DEVICE unsigned __match_all_sync(unsigned mask, Value value, int *same) {       \
        asm volatile("match.all.sync." bits " %0, %1, %0;" : "+r"(mask) : kind(value));            \
        *same = mask != 0;                                                                         \
        return mask;                                                                               \
    }
SMEMLAB_MATCH(int, "b32", "r")
SMEMLAB_MATCH(unsigned, "b32", "r")
SMEMLAB_MATCH(float, "b32", "f")
SMEMLAB_MATCH(long, "b64", "l")
SMEMLAB_MATCH(unsigned long, "b64", "l")
SMEMLAB_MATCH(long long, "b64", "l")
SMEMLAB_MATCH(unsigned long long, "b64", "l")
SMEMLAB_MATCH(double, "b64", "d")
