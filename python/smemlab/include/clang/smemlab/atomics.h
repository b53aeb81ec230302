/* atomicAdd and its kin, each also with _block and _system. */
#pragma once

#define SMEMLAB_ATOMIC(name, Value, instruction, kind)                                             \
    static SMEMLAB_DEVICE Value name(Value *address, Value value) {                                \
        Value old;                                                                                 \
        asm volatile(instruction " %0, [%1], %2;"                                                  \
                     : "=" kind(old)                                                               \
                     : "l"(address), kind(value)                                                   \
                     : "memory");                                                                  \
        return old;                                                                                \
    }

#define SMEMLAB_CAS(name, Value, instruction, kind)                                                \
    static SMEMLAB_DEVICE Value name(Value *address, Value expected, Value value) {                \
        Value old;                                                                                 \
        asm volatile(instruction " %0, [%1], %2, %3;"                                              \
                     : "=" kind(old)                                                               \
                     : "l"(address), kind(expected), kind(value)                                   \
                     : "memory");                                                                  \
        return old;                                                                                \
    }

#define SMEMLAB_INTEGER_ATOMICS(suffix, atom, Value, sign, bits, kind)                             \
    SMEMLAB_ATOMIC(atomicAdd##suffix, Value, atom ".add.u" bits, kind)                             \
    SMEMLAB_ATOMIC(atomicMin##suffix, Value, atom ".min." sign bits, kind)                         \
    SMEMLAB_ATOMIC(atomicMax##suffix, Value, atom ".max." sign bits, kind)                         \
    SMEMLAB_ATOMIC(atomicAnd##suffix, Value, atom ".and.b" bits, kind)                             \
    SMEMLAB_ATOMIC(atomicOr##suffix, Value, atom ".or.b" bits, kind)                               \
    SMEMLAB_ATOMIC(atomicXor##suffix, Value, atom ".xor.b" bits, kind)                             \
    SMEMLAB_ATOMIC(atomicExch##suffix, Value, atom ".exch.b" bits, kind)                           \
    SMEMLAB_CAS(atomicCAS##suffix, Value, atom ".cas.b" bits, kind)                                \
    static SMEMLAB_DEVICE Value atomicSub##suffix(Value *address, Value value) {                   \
        return atomicAdd##suffix(address, (Value)(0 - (unsigned long long)value));                 \
    }

#define SMEMLAB_ATOMICS(suffix, atom)                                                              \
    SMEMLAB_INTEGER_ATOMICS(suffix, atom, int, "s", "32", "r")                                     \
    SMEMLAB_INTEGER_ATOMICS(suffix, atom, unsigned, "u", "32", "r")                                \
    SMEMLAB_INTEGER_ATOMICS(suffix, atom, long long, "s", "64", "l")                               \
    SMEMLAB_INTEGER_ATOMICS(suffix, atom, unsigned long long, "u", "64", "l")                      \
    SMEMLAB_ATOMIC(atomicInc##suffix, unsigned, atom ".inc.u32", "r")                              \
    SMEMLAB_ATOMIC(atomicDec##suffix, unsigned, atom ".dec.u32", "r")                              \
    SMEMLAB_ATOMIC(atomicAdd##suffix, float, atom ".add.f32", "f")                                 \
    SMEMLAB_ATOMIC(atomicAdd##suffix, double, atom ".add.f64", "d")                                \
    SMEMLAB_ATOMIC(atomicExch##suffix, float, atom ".exch.b32", "f")                               \
    SMEMLAB_CAS(atomicCAS##suffix, unsigned short, atom ".cas.b16", "h")

SMEMLAB_ATOMICS(, "atom")
SMEMLAB_ATOMICS(_block, "atom.cta")
SMEMLAB_ATOMICS(_system, "atom.sys")
