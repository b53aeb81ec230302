/* The circular functions and their inverses, in double precision. */
#pragma once

#include "exponentials.h"

namespace smemlab_maths {

constexpr double HALF_PI = 0x1.921fb54442d18p+0, HALF_PI_LOW = 0x1.1a62633145c07p-54;
constexpr double HALF_PI_LOWEST = -0x1.f1976b7ed8fbcp-110, PI = 2 * HALF_PI;

/* sin(r + quadrant * pi/2), for |r| <= pi/4. */
static SMEMLAB_DEVICE double sine_in(int quadrant, double r) {
    double z = -(r * r);
    double value = quadrant & 1
                       ? polynomial(z, 1, 1.0 / 2, 1.0 / 24, 1.0 / 720, 1.0 / 40320, 1.0 / 3628800,
                                    1.0 / 479001600, 1.0 / 87178291200, 1.0 / 20922789888000)
                       : copysign(fma(r * z,
                                      polynomial(z, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880,
                                                 1.0 / 39916800, 1.0 / 6227020800,
                                                 1.0 / 1307674368000, 1.0 / 355687428096000),
                                      r),
                                  r);
    return quadrant & 2 ? -value : value;
}

/* The 64 bits of 2/pi that start `skipped` bits after the binary point; -64 <= skipped. */
static SMEMLAB_DEVICE unsigned long long bits_of_two_over_pi(int skipped) {
    static const unsigned long long smemlab_two_over_pi[] = {
        0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
        0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
        0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
        0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    const unsigned long long *word = smemlab_two_over_pi + (skipped + 64) / 64;
    int shift = (skipped + 64) % 64;
    return word[0] << shift | word[1] >> 1 >> (63 - shift);
}

/* Payne and Hanek's reduction: of x * 2/pi, only the bits from 2^1 down matter. */
SMEMLAB_ROUTINE __attribute__((noinline)) double sine_of_large(double x, int quarter_turns) {
    int skipped = exponent_of(x) - 52 - 2;
    unsigned long long digits = (__double_as_longlong(x) & ((1LL << 52) - 1)) | 1LL << 52;
    unsigned long long second = bits_of_two_over_pi(skipped + 64);
    unsigned long long low =
        digits * second + __umul64hi(digits, bits_of_two_over_pi(skipped + 128));
    unsigned long long high = digits * bits_of_two_over_pi(skipped) + __umul64hi(digits, second) +
                              (low < digits * second) + (low >> 63);
    unsigned long long quadrant = (high + (1ULL << 61)) >> 62;
    long long rest = high - (quadrant << 62);
    double turns = (rest & ~1023LL) * 0x1p-62;
    double turns_low = ((rest & 1023) - (rest < 0 ? 1024 : 0) + (long long)low * 0x1p-64) * 0x1p-62;
    turns += rest < 0 ? 0x1p-52 : 0;
    double r = fma(turns, HALF_PI, fma(turns, HALF_PI_LOW, turns_low * HALF_PI));
    return x < 0 ? sine_in(quarter_turns - (int)quadrant, -r)
                 : sine_in(quarter_turns + (int)quadrant, r);
}

/* sin(x + quarter_turns * pi/2). */
SMEMLAB_ROUTINE double turned_sine(double x, int quarter_turns) {
    if (!(fabs(x) < 0x1p30)) {
        return fabs(x) < INFINITE ? sine_of_large(x, quarter_turns) : NOT_A_NUMBER;
    }
    double k = rint(x * (1 / HALF_PI));
    double r = fma(-k, HALF_PI_LOWEST, fma(-k, HALF_PI_LOW, fma(-k, HALF_PI, x)));
    return sine_in((int)k + quarter_turns, k == 0 ? x : r);
}

/* sin(x * pi + quarter_turns * pi/2). */
SMEMLAB_ROUTINE double turned_sinpi(double x, int quarter_turns) {
    double within_turn = x - 2 * __builtin_trunc(x / 2), k = rint(2 * within_turn);
    double r = within_turn - k / 2;
    double value = sine_in(__double2int_rn(k) + quarter_turns, fma(r, PI, 2 * HALF_PI_LOW * r));
    return value != 0 ? value : quarter_turns ? 0 : copysign(0, x);
}

SMEMLAB_FORMULA(double, sin, (double x), turned_sine(x, 0))
SMEMLAB_FORMULA(double, cos, (double x), turned_sine(x, 1))
SMEMLAB_FORMULA(double, tan, (double x), sin(x) / cos(x))
SMEMLAB_FORMULA(double, sinpi, (double x), turned_sinpi(x, 0))
SMEMLAB_FORMULA(double, cospi, (double x), turned_sinpi(x, 1))

/* The angle is a whole number of eighths of a turn, plus or minus an arctangent below pi/8. */
SMEMLAB_ROUTINE double atan2(double y, double x) {
    bool steep = fabs(y) > fabs(x), left = __double2hiint(x) < 0;
    double t = fabs(x) == fabs(y) ? x != 0 : steep ? fabs(x / y) : fabs(y / x);
    double eighths = t > 0.41421356237309503;
    t = eighths ? (t - 1) / (t + 1) : t;
    double angle = fma(-(t * t) * t, odd_series(-(t * t), 3, 21), t);
    eighths = steep ? 2 - eighths : eighths;
    eighths = left ? 4 - eighths : eighths;
    angle = fma(eighths, HALF_PI_LOW / 2, steep != left ? -angle : angle);
    return copysign(fma(eighths, HALF_PI / 2, angle), y);
}

SMEMLAB_FORMULA(double, atan, (double x), atan2(x, 1))
SMEMLAB_FORMULA(double, asin, (double x), atan2(x, sqrt(fma(-x, x, 1))))
SMEMLAB_FORMULA(double, acos, (double x), atan2(sqrt(fma(-x, x, 1)), x))

} // namespace smemlab_maths
