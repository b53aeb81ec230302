/* exp, log and what is made from them, in double precision.
 *
 * Each reduces its argument to a short interval and sums a Taylor series there. Where one double
 * is too coarse, a value is carried as an unevaluated sum, high + low. */
#pragma once

namespace smemlab_maths {

constexpr double LN2 = 0x1.62e42fefa39efp-1, LN2_LOW = 0x1.abc9e3b39803fp-56;
constexpr double LN10 = 0x1.26bb1bbb55516p+1, LN10_LOW = -0x1.f48ad494ea3e9p-53;
constexpr double LOG2_E = 0x1.71547652b82fep+0, LOG2_E_LOW = 0x1.777d0ffda0d24p-56;
constexpr double LOG10_E = 0x1.bcb7b1526e50ep-2, LOG10_E_LOW = 0x1.95355baaafad3p-57;
constexpr double INFINITE = __builtin_inf(), NOT_A_NUMBER = __builtin_nan("");

SMEMLAB_FORMULA(double, fma, (double a, double b, double c), __builtin_fma(a, b, c))
SMEMLAB_FORMULA(double, fabs, (double x), __builtin_fabs(x))
SMEMLAB_FORMULA(double, sqrt, (double x), __builtin_sqrt(x))
SMEMLAB_FORMULA(double, rint, (double x), __builtin_rint(x))
SMEMLAB_FORMULA(double, copysign, (double x, double sign), __builtin_copysign(x, sign))
SMEMLAB_FORMULA(bool, is_ordinary, (double x), x != 0 && fabs(x) < INFINITE)
SMEMLAB_FORMULA(double, power_of_two, (int n), __longlong_as_double((n + 1023LL) << 52))

/* What rounding lost when `sum` was made from a + b. */
SMEMLAB_FORMULA(double, lost, (double sum, double a, double b),
                (a - (sum - (sum - a))) + (b - (sum - a)))

SMEMLAB_FORMULA(double, polynomial, (double, double last), last)
template <class... Rest>
SMEMLAB_DEVICE double polynomial(double x, double first, Rest... rest) {
    return fma(polynomial(x, rest...), x, first);
}

/* 1/first + z/(first + 2) + z^2/(first + 4) + ... */
static SMEMLAB_DEVICE double odd_series(double z, int first, int terms) {
    double sum = 0;
#pragma unroll
    for (int i = terms - 1; i >= 0; i--) {
        sum = fma(sum, z, 1.0 / (first + 2 * i));
    }
    return sum;
}

/* floor(log2(|x|)) of an ordinary x. */
static SMEMLAB_DEVICE int exponent_of(double x) {
    bool tiny = fabs(x) < __DBL_MIN__;
    return (__double2hiint(tiny ? x * 0x1p64 : x) >> 20 & 0x7ff) - (tiny ? 1023 + 64 : 1023);
}

/* Exact up to the last multiplication, for x near 1 or a result near 1. */
SMEMLAB_FORMULA(double, scale, (double x, int n), x *power_of_two(n / 2) * power_of_two(n - n / 2))

SMEMLAB_ROUTINE double ldexp(double x, long n) {
    if (!is_ordinary(x)) {
        return x;
    }
    int own = exponent_of(x);
    n = n > 4000 ? 4000 : n < -4000 ? -4000 : n;
    return scale(scale(x, -own), own + n > 1100 ? 1100 : own + n < -1100 ? -1100 : own + n);
}

/* exp(high + low - k ln 2) - 1, where k is the nearest whole number of ln 2 in `high`. */
static SMEMLAB_DEVICE double expm1_reduced(double high, double low, double k) {
    double r = fma(-k, LN2, high), tail = fma(-k, LN2_LOW, low), x = r + tail;
    double series =
        polynomial(x, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                   1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600, 1.0 / 6227020800);
    return r + fma(x * x, series, tail);
}

SMEMLAB_ROUTINE double exp_of_sum(double high, double low) {
    if (!(fabs(high) < 800)) {
        return high < 0 ? 0 : high + INFINITE;
    }
    double k = rint(high * LOG2_E);
    return scale(1 + expm1_reduced(high, low, k), (int)k);
}

SMEMLAB_FORMULA(double, exp_of_product, (double x, double high, double low),
                exp_of_sum(x *high, fma(x, low, fma(x, high, -(x *high)))))
SMEMLAB_FORMULA(double, exp, (double x), exp_of_sum(x, 0))
SMEMLAB_FORMULA(double, exp2, (double x), exp_of_product(x, LN2, LN2_LOW))
SMEMLAB_FORMULA(double, exp10, (double x), exp_of_product(x, LN10, LN10_LOW))

SMEMLAB_ROUTINE double expm1(double x) {
    if (x == 0 || !(fabs(x) < 700)) {
        return x == 0 ? x : exp(x) - 1;
    }
    double k = rint(x * LOG2_E), whole = power_of_two((int)k);
    return fma(whole, expm1_reduced(x, 0, k), whole - 1);
}

/* With x = m 2^k and s = (m - 1) / (m + 1), log x = k ln 2 + 2 (s + s^3/3 + s^5/5 + ...). */
SMEMLAB_ROUTINE double log_as_sum(double x, double *low) {
    *low = 0;
    if (!(x > 0 && x < INFINITE)) {
        return x == 0 ? -INFINITE : x < 0 ? NOT_A_NUMBER : x;
    }
    int k = exponent_of(x);
    k += scale(x, -k) > 1.4142135623730951;
    double m = scale(x, -k), divisor = m + 1, s = (m - 1) / divisor;
    double s_low = (fma(-s, divisor, m - 1) - s * lost(divisor, m, 1)) / divisor;

    double square = s * s, cube = square * s, third = cube / 3;
    double cube_low = fma(square, s, -cube) + fma(s, s, -square) * s;
    double third_low = (fma(-third, 3, cube) + cube_low) / 3;
    double series = s + third;
    double series_low = lost(series, s, third) + third_low + s_low / (1 - square) +
                        cube * square * odd_series(square, 5, 11);

    double whole = k * LN2, high = whole + 2 * series;
    double tail =
        lost(high, whole, 2 * series) + fma(k, LN2, -whole) + k * LN2_LOW + 2 * series_low;
    *low = lost(high + tail, high, tail);
    return high + tail;
}

static SMEMLAB_DEVICE double log_times(double x, double factor, double factor_low) {
    double low, high = log_as_sum(x, &low);
    return is_ordinary(high) ? fma(high, factor, fma(high, factor_low, low * factor)) : high;
}

SMEMLAB_FORMULA(double, log, (double x), log_times(x, 1, 0))
SMEMLAB_FORMULA(double, log2, (double x), log_times(x, LOG2_E, LOG2_E_LOW))
SMEMLAB_FORMULA(double, log10, (double x), log_times(x, LOG10_E, LOG10_E_LOW))

SMEMLAB_ROUTINE double log1p(double x) {
    double sum = 1 + x, low, high = log_as_sum(sum, &low);
    return sum == 1 ? x : is_ordinary(high) ? high + (low + lost(sum, 1, x) / sum) : high;
}

SMEMLAB_ROUTINE double pow(double x, double y) {
    if (y == 0 || x == 1 || (x == -1 && fabs(y) == INFINITE)) {
        return 1;
    }
    bool whole = rint(y) == y, odd = whole && rint(y / 2) != y / 2;
    if (x < 0 && x > -INFINITE && !whole) {
        return NOT_A_NUMBER;
    }
    double low, high = log_as_sum(fabs(x), &low), size = exp_of_product(y, high, low);
    return odd ? copysign(size, x) : size;
}

SMEMLAB_ROUTINE double cbrt(double x) {
    if (!is_ordinary(x)) {
        return x;
    }
    double guess = copysign(exp(log(fabs(x)) / 3), x), square = guess * guess;
    return guess + (x / square - guess) / 3;
}

SMEMLAB_ROUTINE double hypot(double x, double y) {
    double larger = __builtin_fmax(fabs(x), fabs(y));
    if (!is_ordinary(larger)) {
        return larger == INFINITE ? larger : fabs(x) + fabs(y);
    }
    int k = exponent_of(larger);
    x = scale(x, -k);
    y = scale(y, -k);
    return scale(sqrt(fma(x, x, y * y)), k);
}

/* e^x / 2, which is finite a little further than e^x. */
SMEMLAB_FORMULA(double, half_exp, (double x), exp_of_sum(x - LN2, lost(x - LN2, x, -LN2) - LN2_LOW))

SMEMLAB_ROUTINE double sinh(double x) {
    double t = expm1(fabs(x));
    return copysign(fabs(x) > 30 ? half_exp(fabs(x)) : (t + t / (t + 1)) / 2, x);
}

SMEMLAB_ROUTINE double cosh(double x) {
    double t = half_exp(fabs(x));
    return t + 0.25 / t;
}

SMEMLAB_ROUTINE double tanh(double x) {
    double t = expm1(2 * fabs(x));
    return copysign(fabs(x) > 30 ? 1 : t / (t + 2), x);
}

SMEMLAB_ROUTINE double asinh(double x) {
    double a = fabs(x);
    return copysign(a > 1e9 ? log(a) + LN2 : log1p(a + a * a / (1 + sqrt(fma(a, a, 1)))), x);
}

SMEMLAB_ROUTINE double acosh(double x) {
    double t = x - 1;
    return x < 1 ? NOT_A_NUMBER : x > 1e9 ? log(x) + LN2 : log1p(t + sqrt(fma(t, t, 2 * t)));
}

SMEMLAB_FORMULA(double, atanh, (double x), copysign(log1p(2 * fabs(x) / (1 - fabs(x))) / 2, x))

} // namespace smemlab_maths
