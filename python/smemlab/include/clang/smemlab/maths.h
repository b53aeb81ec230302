/* The maths library, under its C and C++ names.
 *
 * What the hardware has no instruction for is worked out in double precision, so a float result
 * is all but always correctly rounded. */
#pragma once

#include "special_functions.h"

namespace smemlab_maths {
template <bool, class>
struct Only {};
template <class Type>
struct Only<true, Type> {
    typedef Type type;
};
} // namespace smemlab_maths

#define SMEMLAB_IF(condition, ...) typename smemlab_maths::Only<(condition), __VA_ARGS__>::type
#define SMEMLAB_IS_NUMBER(Type) (__is_arithmetic(Type) || __is_enum(Type))
#define SMEMLAB_INTO_STD(name)                                                                     \
    namespace std {                                                                                \
    using ::name;                                                                                  \
    }

/* name(double), name(float) and namef(float), from one formula. */
#define SMEMLAB_BOTH(Result, name, parameters, formula)                                            \
    SMEMLAB_AS(double, Result, name, parameters, formula)                                          \
    SMEMLAB_AS(float, Result, name, parameters, formula)                                           \
    SMEMLAB_AS(float, Result, name##f, parameters, formula)
#define SMEMLAB_AS(Real, Result, name, parameters, formula)                                        \
    SMEMLAB_FORMULA(Result(Real), name, parameters(Real), (Result(Real))(formula))                 \
    SMEMLAB_INTO_STD(name)

#define SMEMLAB_SAME(Real) Real
#define SMEMLAB_INT(Real) int
#define SMEMLAB_LONG(Real) long
#define SMEMLAB_LONG_LONG(Real) long long
#define SMEMLAB_BOOL(Real) bool
#define SMEMLAB_VOID(Real) void
#define SMEMLAB_X(Real) (Real x)
#define SMEMLAB_X_Y(Real) (Real x, Real y)
#define SMEMLAB_X_Y_Z(Real) (Real x, Real y, Real z)
#define SMEMLAB_X_N(Real) (Real x, int n)
#define SMEMLAB_X_EXPONENT(Real) (Real x, int *exponent)
#define SMEMLAB_X_WHOLE(Real) (Real x, Real * whole)
#define SMEMLAB_X_BOTH(Real) (Real x, Real * sine, Real * cosine)

/* Integers and mixed arguments count as doubles, as in <cmath>. */
#define SMEMLAB_UNARY(name, formula)                                                               \
    template <class X>                                                                             \
    SMEMLAB_DEVICE SMEMLAB_IF(__is_integral(X), double) name(X x);                                 \
    SMEMLAB_BOTH(SMEMLAB_SAME, name, SMEMLAB_X, formula)                                           \
    template <class X>                                                                             \
    SMEMLAB_DEVICE SMEMLAB_IF(__is_integral(X), double) name(X x) {                                \
        return name((double)x);                                                                    \
    }
#define SMEMLAB_BINARY(name, formula)                                                              \
    SMEMLAB_BOTH(SMEMLAB_SAME, name, SMEMLAB_X_Y, formula)                                         \
    template <class X, class Y>                                                                    \
    SMEMLAB_DEVICE SMEMLAB_IF(SMEMLAB_IS_NUMBER(X) && SMEMLAB_IS_NUMBER(Y), double)                \
        name(X x, Y y) {                                                                           \
        return name((double)x, (double)y);                                                         \
    }                                                                                              \
    SMEMLAB_INTO_STD(name)

#define SMEMLAB_NATIVE(name, ...)                                                                  \
    __builtin_choose_expr(sizeof x == sizeof(float), __builtin_##name##f(__VA_ARGS__),             \
                          __builtin_##name(__VA_ARGS__))

#define SMEMLAB_NATIVE_UNARY(name) SMEMLAB_UNARY(name, SMEMLAB_NATIVE(name, x))
#define SMEMLAB_NATIVE_BINARY(name) SMEMLAB_BINARY(name, SMEMLAB_NATIVE(name, x, y))
#define SMEMLAB_OWN_UNARY(name) SMEMLAB_UNARY(name, smemlab_maths::name(x))
#define SMEMLAB_OWN_BINARY(name) SMEMLAB_BINARY(name, smemlab_maths::name(x, y))

// clang-format off
SMEMLAB_NATIVE_UNARY(sqrt) SMEMLAB_NATIVE_UNARY(fabs) SMEMLAB_NATIVE_UNARY(floor)
SMEMLAB_NATIVE_UNARY(ceil) SMEMLAB_NATIVE_UNARY(trunc) SMEMLAB_NATIVE_UNARY(round)
SMEMLAB_NATIVE_UNARY(rint) SMEMLAB_NATIVE_UNARY(nearbyint)
SMEMLAB_NATIVE_BINARY(fmin) SMEMLAB_NATIVE_BINARY(fmax) SMEMLAB_NATIVE_BINARY(copysign)

SMEMLAB_OWN_UNARY(exp) SMEMLAB_OWN_UNARY(exp2) SMEMLAB_OWN_UNARY(exp10) SMEMLAB_OWN_UNARY(expm1)
SMEMLAB_OWN_UNARY(log) SMEMLAB_OWN_UNARY(log2) SMEMLAB_OWN_UNARY(log10) SMEMLAB_OWN_UNARY(log1p)
SMEMLAB_OWN_UNARY(sin) SMEMLAB_OWN_UNARY(cos) SMEMLAB_OWN_UNARY(tan)
SMEMLAB_OWN_UNARY(asin) SMEMLAB_OWN_UNARY(acos) SMEMLAB_OWN_UNARY(atan)
SMEMLAB_OWN_UNARY(sinh) SMEMLAB_OWN_UNARY(cosh) SMEMLAB_OWN_UNARY(tanh)
SMEMLAB_OWN_UNARY(asinh) SMEMLAB_OWN_UNARY(acosh) SMEMLAB_OWN_UNARY(atanh)
SMEMLAB_OWN_UNARY(sinpi) SMEMLAB_OWN_UNARY(cospi) SMEMLAB_OWN_UNARY(cbrt) SMEMLAB_OWN_UNARY(rcbrt)
SMEMLAB_OWN_UNARY(erf) SMEMLAB_OWN_UNARY(erfc) SMEMLAB_OWN_UNARY(normcdf)
SMEMLAB_OWN_UNARY(tgamma) SMEMLAB_OWN_UNARY(lgamma) SMEMLAB_OWN_UNARY(logb)
SMEMLAB_OWN_BINARY(pow) SMEMLAB_OWN_BINARY(atan2) SMEMLAB_OWN_BINARY(hypot)
SMEMLAB_OWN_BINARY(rhypot) SMEMLAB_OWN_BINARY(fmod) SMEMLAB_OWN_BINARY(remainder)
SMEMLAB_OWN_BINARY(fdim)
    // clang-format on

    SMEMLAB_PTX1(float, smemlab_rsqrt, float, "rsqrt.approx.f32", "f", "f") SMEMLAB_FORMULA(
        double, smemlab_rsqrt, (double x),
        1 / __builtin_sqrt(x)) SMEMLAB_UNARY(rsqrt,
                                             smemlab_rsqrt(x)) SMEMLAB_FORMULA(float, fdividef,
                                                                               (float x, float y),
                                                                               x / y)

        SMEMLAB_BOTH(SMEMLAB_SAME, fma, SMEMLAB_X_Y_Z, SMEMLAB_NATIVE(fma, x, y, z)) SMEMLAB_BOTH(
            SMEMLAB_SAME, ldexp, SMEMLAB_X_N,
            smemlab_maths::ldexp(x, n)) SMEMLAB_BOTH(SMEMLAB_SAME, scalbn, SMEMLAB_X_N,
                                                     smemlab_maths::ldexp(x, n))
            SMEMLAB_BOTH(SMEMLAB_SAME, frexp, SMEMLAB_X_EXPONENT,
                         ldexp(x,
                               -(*exponent = smemlab_maths::is_ordinary(x) ? (int)logb(x) + 1 : 0)))
                SMEMLAB_BOTH(SMEMLAB_SAME, modf, SMEMLAB_X_WHOLE,
                             copysign((*whole = trunc(x)) == x ? 0 : x - *whole, x))
                    SMEMLAB_BOTH(SMEMLAB_INT, ilogb, SMEMLAB_X,
                                 x == x
                                     ? __double2int_rn(logb(x))
                                     : -__INT_MAX__ -
                                           1) SMEMLAB_BOTH(SMEMLAB_LONG, lrint, SMEMLAB_X, rint(x))
                        SMEMLAB_BOTH(SMEMLAB_LONG, lround, SMEMLAB_X, round(x)) SMEMLAB_BOTH(
                            SMEMLAB_LONG_LONG, llrint,
                            SMEMLAB_X,
                            rint(x)) SMEMLAB_BOTH(SMEMLAB_LONG_LONG, llround, SMEMLAB_X, round(x))
                            SMEMLAB_BOTH(SMEMLAB_VOID, sincos, SMEMLAB_X_BOTH,
                                         (*sine = sin(x), *cosine = cos(x)))
                                SMEMLAB_BOTH(SMEMLAB_VOID, sincospi, SMEMLAB_X_BOTH,
                                             (*sine = sinpi(x), *cosine = cospi(x)))

#define SMEMLAB_CLASSIFY(name)                                                                     \
    SMEMLAB_AS(float, SMEMLAB_BOOL, name, SMEMLAB_X, __builtin_##name(x))                          \
    SMEMLAB_AS(double, SMEMLAB_BOOL, name, SMEMLAB_X, __builtin_##name(x))
                                    SMEMLAB_CLASSIFY(
                                        isnan) SMEMLAB_CLASSIFY(isinf)
                                        SMEMLAB_CLASSIFY(isfinite) SMEMLAB_CLASSIFY(
                                            signbit) SMEMLAB_FORMULA(double, nan, (const char *),
                                                                     __builtin_nan(""))
                                            SMEMLAB_FORMULA(
                                                float, nanf, (const char *),
                                                __builtin_nanf(""))

                                                SMEMLAB_AS(float, SMEMLAB_SAME, abs, SMEMLAB_X,
                                                           fabs(
                                                               x)) SMEMLAB_AS(double,
                                                                              SMEMLAB_SAME, abs,
                                                                              SMEMLAB_X, fabs(x))
                                                    SMEMLAB_AS(int, SMEMLAB_SAME, abs, SMEMLAB_X,
                                                               __builtin_abs(x))
                                                        SMEMLAB_AS(long, SMEMLAB_SAME, abs,
                                                                   SMEMLAB_X, __builtin_labs(x))
                                                            SMEMLAB_AS(long long, SMEMLAB_SAME, abs,
                                                                       SMEMLAB_X,
                                                                       __builtin_llabs(x))
                                                                SMEMLAB_AS(long, SMEMLAB_SAME, labs,
                                                                           SMEMLAB_X,
                                                                           __builtin_labs(x))
                                                                    SMEMLAB_AS(long long,
                                                                               SMEMLAB_SAME, llabs,
                                                                               SMEMLAB_X,
                                                                               __builtin_llabs(x))

/* Templates, so that a program's own min and max, or std's, are preferred to these. */
#define SMEMLAB_EXTREME(name)                                                                      \
    template <class X, class Y>                                                                    \
    SMEMLAB_ANYWHERE auto name(X x, Y y)->SMEMLAB_IF(SMEMLAB_IS_NUMBER(X) && SMEMLAB_IS_NUMBER(Y), \
                                                     decltype(x + y)) {                            \
        return smemlab_##name((decltype(x + y))x, (decltype(x + y))y);                             \
    }
#define SMEMLAB_PICK(name)                                                                         \
    template <class Integer>                                                                       \
    SMEMLAB_ANYWHERE Integer smemlab_##name(Integer x, Integer y) {                                \
        return __builtin_elementwise_##name(x, y);                                                 \
    }                                                                                              \
    static SMEMLAB_ANYWHERE float smemlab_##name(float x, float y) {                               \
        return __builtin_f##name##f(x, y);                                                         \
    }                                                                                              \
    static SMEMLAB_ANYWHERE double smemlab_##name(double x, double y) {                            \
        return __builtin_f##name(x, y);                                                            \
    }                                                                                              \
    SMEMLAB_EXTREME(name)                                                                          \
    SMEMLAB_FORMULA(unsigned, u##name, (unsigned x, unsigned y), name(x, y))
                                                                        SMEMLAB_PICK(min)
                                                                            SMEMLAB_PICK(max)
