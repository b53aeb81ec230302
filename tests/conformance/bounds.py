"""The error bounds that the PTX manual gives for the .approx instructions."""

import numpy as np
from conformance.operands import FORMATS, width

FUNCTIONS = {
    "div": np.divide,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
}


def numbers(bits, type_):
    if type_ == "bf16":
        return numbers(bits << 16, "f32")
    size = width(type_) // 8
    return bits.astype(f"u{size}").view(f"f{size}").astype(np.float64)


def ulp(x, type_):
    exponent_bits, fraction_bits = FORMATS[type_]
    exponent = np.maximum(np.floor(np.log2(abs(x))), 2 - 2 ** (exponent_bits - 1))
    return np.exp2(exponent - fraction_bits)


def allowed_error(spelling, type_, x, exact):
    step, size = ulp(exact, type_), abs(exact)
    match spelling.split(".")[0], type_:
        case _, "f64":  # the .ftz forms work on 20 bits of fraction
            return size * 2.0**-19 if ".ftz" in spelling else 2 * step
        case "rcp", _:
            return step
        case ("div", _) | ("ex2", "f32"):
            return 2.5 * step  # two steps from the correctly rounded result
        case "sqrt", _:
            return size * 2**-23
        case "rsqrt", _:
            return size * 2**-22.9
        case "lg2", _:
            return np.where((x > 0.5) & (x < 2), 1, size) * 2**-22
        case "sin" | "cos", _:
            return np.select([abs(x) <= 2 * np.pi, abs(x) <= 100 * np.pi], [2**-20.5, 2**-14.7], 2)
        case "tanh", _:
            return {"f32": size * 2**-11, "f16": 2**-10.987, "bf16": 2**-8}[type_]
        case "ex2", _:
            return np.maximum(size * {"f16": 2**-9.9, "bf16": 2**-7}[type_], step)
    raise KeyError(spelling)


def strays(spelling, type_, sources, ours, recorded):
    """Which cases are out of bounds. Where the H100 is far out too, only its bits will do."""
    if type_.endswith("x2"):
        low, high = (
            strays(spelling, type_[:-2], *(x >> at & 0xFFFF for x in (sources, ours, recorded)))
            for at in (0, 16)
        )
        return low | high
    with np.errstate(all="ignore"):
        operands = numbers(sources, type_)
        exact = FUNCTIONS[spelling.split(".")[0]](*operands)
        allowed = allowed_error(spelling, type_, operands[0], exact)
        our_error, its_error = (abs(numbers(bits, type_) - exact) for bits in (ours, recorded))
    return (ours != recorded) & ~((our_error <= allowed) & (its_error <= 2 * allowed))
