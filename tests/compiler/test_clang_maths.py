"""Our own maths library, which serves where NVIDIA's libdevice is absent."""

import math

import mpmath
import numpy as np
import pytest
import smemlab

RANDOM = np.random.default_rng(7)
COUNT = 128


def between(low, high):
    return RANDOM.uniform(low, high, COUNT)


def sizes(low, high):
    return 10.0 ** between(low, high)


def signed(values):
    return values * RANDOM.choice([-1, 1], len(values))


ANGLES = [between(-10, 10), signed(sizes(-20, 300)), np.arange(1, COUNT + 1) * (math.pi / 2)]
POSITIVE = [between(0.5, 2), sizes(-320, 308)]
SMALL = signed(sizes(-20, 0))

# name: the exact function, the most error in units of the last place, and ranges of arguments.
UNARY = {
    "exp": (mpmath.exp, 1, [between(-745, 709.7), SMALL]),
    "exp2": (lambda x: 2**x, 1, [between(-1074, 1023.9), SMALL]),
    "exp10": (lambda x: 10**x, 1, [between(-323, 308), SMALL]),
    "expm1": (mpmath.expm1, 2, [between(-40, 709), between(-2, 2), SMALL]),
    "log": (mpmath.log, 1, POSITIVE),
    "log2": (lambda x: mpmath.log(x, 2), 1, POSITIVE),
    "log10": (mpmath.log10, 1, POSITIVE),
    "log1p": (mpmath.log1p, 1, [*POSITIVE, SMALL]),
    "sin": (mpmath.sin, 2, ANGLES),
    "cos": (mpmath.cos, 2, ANGLES),
    "tan": (mpmath.tan, 4, ANGLES),
    "sinpi": (mpmath.sinpi, 2, ANGLES),
    "cospi": (mpmath.cospi, 2, ANGLES),
    "asin": (mpmath.asin, 3, [between(-1, 1), SMALL]),
    "acos": (mpmath.acos, 3, [between(-1, 1), 1 - sizes(-16, 0)]),
    "atan": (mpmath.atan, 2, ANGLES),
    "sinh": (mpmath.sinh, 2, [between(-710, 710), between(-3, 3), SMALL]),
    "cosh": (mpmath.cosh, 2, [between(-710, 710), between(-3, 3)]),
    "tanh": (mpmath.tanh, 3, [between(-40, 40), between(-2, 2), SMALL]),
    "asinh": (mpmath.asinh, 2, ANGLES),
    "acosh": (mpmath.acosh, 2, [1 + sizes(-16, 300), between(1, 3)]),
    "atanh": (mpmath.atanh, 2, [between(-1, 1), SMALL]),
    "cbrt": (mpmath.cbrt, 1, POSITIVE),
    "erf": (mpmath.erf, 2, [between(-6, 6), between(-1.2, 1.2), SMALL]),
    "erfc": (mpmath.erfc, 5, [between(-6, 26), between(0, 2)]),
    "normcdf": (mpmath.ncdf, 5, [between(-37, 8), between(-2, 2)]),
    "tgamma": (mpmath.gamma, 10, [between(-160, 171), between(-5, 13)]),
    "lgamma": (mpmath.loggamma, 4, [between(4, 20), sizes(1, 300), sizes(-300, -1)]),
}
BINARY = {
    "pow": (
        mpmath.power,
        2,
        [(between(0, 10), between(-200, 200)), (between(0.7, 1.4), between(-1900, 1900))],
    ),
    "atan2": (mpmath.atan2, 3, [(between(-9, 9), between(-9, 9))]),
    "hypot": (
        mpmath.hypot,
        2,
        [(sizes(290, 307), sizes(290, 307)), (between(0, 9), between(0, 9))],
    ),
    "fmod": (math.fmod, 0, [(signed(sizes(-5, 30)), signed(sizes(-5, 5)))]),
    "remainder": (math.remainder, 0, [(signed(sizes(-5, 30)), signed(sizes(-5, 5)))]),
}
EDGES = [0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, -2.0, 3.0, -3.0, 1e308, -1e308, 5e-324]
EDGES += [math.inf, -math.inf, math.nan]
IN_NUMPY = {name: name for name in [*UNARY, *BINARY] if hasattr(np, name) and name != "remainder"}
IN_NUMPY |= {name: f"arc{name[1:]}" for name in [*UNARY, "atan2"] if name[0] == "a"} | {
    "pow": "power"
}


@pytest.fixture(scope="module")
def evaluate(clang):
    calls = dict.fromkeys(UNARY, "x[i]") | dict.fromkeys(BINARY, "x[i], y[i]")
    source = "".join(
        f"__global__ void test_{name}(double *x, double *y, double *wide, float *narrow) {{\n"
        f"    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
        f"    wide[i] = std::{name}({arguments});\n"
        f"    narrow[i] = {name}f({arguments});\n"
        f"}}\n"
        for name, arguments in calls.items()
    )
    module = smemlab.compile(source, compiler=clang)

    def evaluate(name, x, y=None, build="optimized"):
        wide, narrow = np.empty(len(x)), np.empty(len(x), np.float32)
        module[f"test_{name}"][len(x) // 16, 16].run(x, y, wide, narrow, build=build)
        return wide, narrow

    return evaluate


def worst_error(results, exact_function, arguments):
    """In units of the last place, over the arguments whose result is finite."""
    worst = 0
    with mpmath.workprec(100):
        for result, *values in zip(results, *arguments, strict=True):
            exact = exact_function(*(mpmath.mpf(float(value)) for value in values))
            if abs(exact) < float(np.finfo(results.dtype).max):
                unit = np.spacing(abs(results.dtype.type(float(exact))))
                assert np.isfinite(result)
                worst = max(worst, abs(mpmath.mpf(float(result)) - exact) / float(unit))
    return float(worst)


@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_results_are_within_their_bounds(evaluate, name):
    exact_function, bound, ranges = (UNARY | BINARY)[name]
    arguments = np.hstack([np.atleast_2d(each) for each in ranges])
    wide, _ = evaluate(name, *arguments)
    assert worst_error(wide, exact_function, arguments) <= bound
    assert (
        worst_error(evaluate(name, *arguments, build="debug")[0], exact_function, arguments)
        <= bound
    )

    single = np.where(
        (abs(arguments) > 1e-30) & (abs(arguments) < 1e30),
        arguments,
        arguments[:, -1:].clip(0.5, 1),
    )
    single = single.astype(np.float32).astype(np.float64)
    assert worst_error(evaluate(name, *single)[1], exact_function, single) <= 0.501


@pytest.mark.parametrize("name", IN_NUMPY)
def test_zeros_infinities_and_nans_are_as_in_c(evaluate, name):
    arguments = [np.repeat(EDGES, len(EDGES)), np.tile(EDGES, len(EDGES))][: 1 + (name in BINARY)]
    with np.errstate(all="ignore"):
        expected = getattr(np, IN_NUMPY[name])(*arguments)
    results, _ = evaluate(name, *arguments)
    np.testing.assert_allclose(results, expected, rtol=1e-14, atol=5e-324)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(results[zeros]), np.signbit(expected[zeros]))
