/* The error and gamma functions, remainders, and the parts of a number, in double precision. */
#pragma once

#include "trigonometry.h"

namespace smemlab_maths {

/* For x >= 0: the midpoint rule with step 1/2 on erfc's integral over the whole line, whose error
 * is e^(-4 pi^2) once the pole at x is allowed for. */
SMEMLAB_ROUTINE double erfc_of_positive(double x) {
    if (x > 28) {
        return 0;
    }
    double square = x * x, sum = 0;
#pragma unroll
    for (int i = 12; i >= 0; i--) {
        double node = (2 * i + 1) * (2 * i + 1) / 16.0;
        sum += exp(-node) / (node + square);
    }
    double pole = x < 2 * PI ? 2 / (1 + exp(4 * PI * x)) : 0;
    return fma(exp_of_sum(-square, -fma(x, x, -square)), x * sum / PI, pole);
}

SMEMLAB_ROUTINE double erf(double x) {
    if (!(fabs(x) < 1)) {
        return copysign(1 - erfc_of_positive(fabs(x)), x);
    }
    double sum = 0;
#pragma unroll
    for (int n = 19; n > 0; n--) {
        sum = (sum + 1.0 / (2 * n + 1)) * -(x * x) / n;
    }
    constexpr double TWO_OVER_ROOT_PI = 0x1.20dd750429b6dp+0;
    return copysign(fma(x, TWO_OVER_ROOT_PI, x * sum * TWO_OVER_ROOT_PI), x);
}

SMEMLAB_FORMULA(double, erfc, (double x), x < 0 ? 2 - erfc_of_positive(-x) : erfc_of_positive(x))

SMEMLAB_ROUTINE double normcdf(double x) {
    constexpr double ROOT_HALF = 0x1.6a09e667f3bcdp-1, ROOT_HALF_LOW = -0x1.bdd3413b26456p-55;
    double t = -x * ROOT_HALF, value = erfc(t) / 2;
    /* Far out, the rounding of t shows: erfc's logarithm falls by 2t for each unit of t. */
    double t_low = fma(-x, ROOT_HALF_LOW, fma(-x, ROOT_HALF, -t));
    return t > 1 && value > 0 ? fma(value, -2 * t * t_low, value) : value;
}

/* For x > 0: Gamma(x) = e^(result + *low) / *divisor, by Stirling's series from 12 upward. */
SMEMLAB_ROUTINE double stirling(double x, double *low, double *divisor) {
    constexpr double LOG_ROOT_TWO_PI = 0x1.d67f1c864beb5p-1;
    double steps = x < 12 ? __builtin_ceil(12 - x) : 0, z = x + steps;
    *divisor = 1;
    for (double step = 0; step < steps; step++) {
        *divisor = fma(*divisor, x, *divisor * step);
    }
    double log_low, log_high = log_as_sum(z, &log_low);
    double product = (z - 0.5) * log_high, high = product - z;
    double series = polynomial(-1 / (z * z), 1.0 / 12, 1.0 / 360, 1.0 / 1260, 1.0 / 1680,
                               1.0 / 1188, 691.0 / 360360, 1.0 / 156);
    double tail = fma(z - 0.5, log_high, -product) + (z - 0.5) * log_low + lost(high, product, -z) +
                  lost(z, x, steps) * log_high + series / z + LOG_ROOT_TWO_PI;
    *low = lost(high + tail, high, tail);
    return high + tail;
}

SMEMLAB_ROUTINE double tgamma(double x) {
    if (x == 0 || (x < 0 && rint(x) == x) || x > 172) {
        return x == 0 ? 1 / x : x < 0 ? NOT_A_NUMBER : INFINITE;
    }
    double low, divisor, high = stirling(fabs(x), &low, &divisor);
    if (x < 0) {
        return -PI * (divisor / x) / sinpi(x) * exp_of_sum(-high, -low);
    }
    double value = exp_of_sum(high, low) / divisor;
    return rint(x) == x ? rint(value) : value;
}

SMEMLAB_ROUTINE double lgamma(double x) {
    if ((x <= 0 && rint(x) == x) || x > 2.5e305) {
        return INFINITE;
    }
    if (x == 1 || x == 2) {
        return 0;
    }
    double low, divisor, high = stirling(fabs(x), &low, &divisor);
    double divisor_low, value = (high - log_as_sum(divisor, &divisor_low)) + (low - divisor_low);
    return x > 0 ? value : log(PI) - log(fabs(sinpi(x))) - log(-x) - value;
}

/* Long division in binary: every subtraction is exact. */
SMEMLAB_ROUTINE double fmod(double x, double y) {
    double rest = fabs(x), divisor = fabs(y);
    if (!(rest < INFINITE && divisor > 0)) {
        return NOT_A_NUMBER;
    }
    while (rest >= divisor) {
        double multiple = ldexp(divisor, exponent_of(rest) - exponent_of(divisor));
        rest -= multiple > rest ? multiple / 2 : multiple;
    }
    return copysign(rest, x);
}

SMEMLAB_ROUTINE double remainder(double x, double y) {
    double divisor = fabs(y), rest = fabs(fmod(x, 2 * divisor));
    if (2 * rest > divisor) {
        rest -= divisor;
        rest -= 2 * rest >= divisor ? divisor : 0;
    }
    return rest * copysign(1, x);
}

SMEMLAB_FORMULA(double, logb, (double x),
                is_ordinary(x) ? exponent_of(x)
                : x == 0       ? -INFINITE
                               : fabs(x))
SMEMLAB_FORMULA(double, fdim, (double x, double y), x <= y ? 0 : x - y)
SMEMLAB_FORMULA(double, rcbrt, (double x), 1 / cbrt(x))
SMEMLAB_FORMULA(double, rhypot, (double x, double y), 1 / hypot(x, y))

} // namespace smemlab_maths
