"""Operands for an instruction: its types' edge values, crossed, and then random ones.

Everything derives from SHAKE, so no release of Python or NumPy can change what was recorded.
"""

import functools
import hashlib
import itertools
import math

import numpy as np

CASES = 4096
CROSSED_CASES = 2560  # at most so many, the first ones, are edge values

# exponent bits, fraction bits
FORMATS = {"f16": (5, 10), "bf16": (8, 7), "f32": (8, 23), "f64": (11, 52)}


def noise(seed, count=CASES, dtype="<u8"):
    size = count * np.dtype(dtype).itemsize
    return np.frombuffer(hashlib.shake_128(seed.encode()).digest(size), dtype).copy()


def width(type_):
    if type_ == "pred":
        return 1
    return 32 if type_.endswith("x2") else int(type_.lstrip("bfsu"))


def integer_edges(bits):
    small = [0, 1, 2, 3, 5, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 257, -1, -2, -3, -32]
    limits = [(1 << n) - less for n in (7, 8, 15, 16, 23, 24, 31, 32, 63) for less in (0, 1)]
    others = [-129, -32769, -(2**31), -(2**31) - 1, 2**24 + 1, 2**53 + 1, 65519, 0x80807F7F]
    return list(dict.fromkeys(value % (1 << bits) for value in small + limits + others))


def float_edges(exponent_bits, fraction_bits):
    unit = 1 << fraction_bits
    one = (2 ** (exponent_bits - 1) - 1) * unit
    infinity = (2**exponent_bits - 1) * unit
    tiny = [0, 1, unit // 2, unit - 1, unit, unit + 1]
    near_one = [one - unit, one - 1, one, one + 1, one + unit // 2, one + unit + unit // 4]
    whole = [min(one + n * unit, infinity) for n in (2, 7, 15, 31, 32, 63, 64)]
    huge = [infinity - unit, infinity - 1, infinity, infinity + 5, infinity + unit // 2 + 3]
    sign = 1 << (exponent_bits + fraction_bits)
    positive = list(dict.fromkeys(tiny + near_one + whole + huge))
    return positive + [sign | value for value in positive]


def edges(type_):
    if type_.endswith("x2"):
        halves = edges(type_[:-2])
        return [low | high << 16 for low, high in zip(halves, reversed(halves), strict=True)]
    return float_edges(*FORMATS[type_]) if type_ in FORMATS else integer_edges(width(type_))


def random_floats(seed, exponent_bits, fraction_bits):
    """Of any size, of middling size or tiny; half of them with few digits, which makes ties."""
    bias = 2 ** (exponent_bits - 1) - 1
    style, size, cut = (noise(f"{seed} {part}") for part in ("style", "size", "cut"))
    exponent = np.choose(
        (style % 5).astype(int),
        [size, bias - 2 + size % 5, bias - 12 + size % 25, bias + size % 66, size % 3],
    ) % (2 * bias + 1)
    dropped = cut % fraction_bits * (style >> 8 & 1)
    fraction = noise(seed) % (1 << fraction_bits) >> dropped << dropped
    return (style >> 63 << exponent_bits | exponent) << fraction_bits | fraction


def random_values(seed, type_):
    if type_.endswith("x2"):
        return random_values(seed, type_[:-2]) | random_values(f"{seed} high", type_[:-2]) << 16
    if type_ in FORMATS:
        return random_floats(seed, *FORMATS[type_])
    bits, style = width(type_), noise(f"{seed} style")
    if bits <= 8:  # the register is wider, and the rest of it must not matter
        return noise(seed) % (2 if type_ == "pred" else 1 << 16)
    value = noise(seed) >> (64 - bits) >> (style >> 8) % bits * (style & 1)
    return np.where(style % 8 == 1, -value, value) & np.uint64(2**bits - 1)


def cancel(columns, type_):
    """Makes a * b + c nearly vanish in every eighth random case: only a fused one survives that."""
    real, bits = f"<f{width(type_) // 8}", f"<u{width(type_) // 8}"
    some = slice(CROSSED_CASES, None, 8)
    a, b = (column[some].astype(bits).view(real) for column in columns[:2])
    with np.errstate(all="ignore"):
        columns[2][some] = np.nan_to_num(-a * b).astype(real).view(bits)


def graze_underflow(columns, type_):
    """Makes a * b nearly the least normal number in every eighth random case, to try .ftz there."""
    real, bits = f"<f{width(type_) // 8}", f"<u{width(type_) // 8}"
    some = slice(CROSSED_CASES + 4, None, 8)
    with np.errstate(all="ignore"):
        quotient = np.finfo(real).tiny / columns[0][some].astype(bits).view(real)
    columns[1][some] = np.nan_to_num(quotient).astype(real).view(bits)


@functools.cache
def operands(types):
    """A row of CASES bit patterns for each of these source types."""
    columns = np.array([random_values(f"{type_} {i}", type_) for i, type_ in enumerate(types)])
    choices = [np.array(edges(type_), np.uint64) for type_ in types]
    if math.prod(map(len, choices)) <= CROSSED_CASES:
        crossed = np.array(list(itertools.product(*choices))).T
    else:
        picks = [noise(f"edges {i}", CASES // 2) for i in range(len(types))]
        crossed = np.array([c[p % len(c)] for c, p in zip(choices, picks, strict=True)])
    columns[:, : crossed.shape[1]] = crossed
    if len(types) > 1 and set(types) in ({"f16"}, {"f32"}, {"f64"}):
        graze_underflow(columns, types[0])
        if len(types) == 3:
            cancel(columns, types[0])
    return columns
