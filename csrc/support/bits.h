/* Small arithmetic that every stage needs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE static inline __attribute__((always_inline))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* Runs its body with `index` at each set bit of a 32-bit word, lowest first. */
#define EACH_BIT(index, word)                                                                      \
    for (uint32_t index##_left = (word), (index) = 0;                                              \
         index##_left && ((index) = (uint32_t)__builtin_ctz(index##_left), true);                  \
         index##_left &= index##_left - 1)

static inline uint64_t round_up(uint64_t value, uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

/* Stirs `value` into a running hash. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static inline bool bit_test(const uint64_t *bits, uint32_t index) {
    return bits[index / 64] >> index % 64 & 1;
}

static inline void bit_set(uint64_t *bits, uint32_t index) {
    bits[index / 64] |= (uint64_t)1 << index % 64;
}

static inline uint64_t low_bytes(uint32_t bytes) {
    return bytes >= 8 ? UINT64_MAX : (UINT64_C(1) << 8 * bytes) - 1;
}
