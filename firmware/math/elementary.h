/* Reciprocal, root, exponential and trigonometry. Each bound is on the error against the exact
 * function of the integer input, and holds for every input. A unit is the result's last bit. */
#ifndef TC_MATH_ELEMENTARY_H
#define TC_MATH_ELEMENTARY_H

#include "math/fixed.h"
#include "tables/lookup.h"

/* The argument of tc_exp_negative(), below 128. */
enum { TC_Q_EXPONENT = 24 };

/* 1 / x in Q30, for x in [0.5, 1) in Q32. Relative error below 4e-9. */
TC_INLINE int32_t tc_reciprocal(uint32_t x) {
    /* A 16-bit seed from one 32-bit division, never too large, then one Newton step. */
    const uint32_t seed = (UINT32_MAX / ((x >> 16) + 1U)) << 14;
    const uint32_t shortfall = (uint32_t)((UINT64_C(0) - (uint64_t)x * seed) >> 30);
    return (int32_t)(seed + (uint32_t)(((uint64_t)seed * shortfall) >> 32));
}

/* 2^shift / x, for a positive x and a result between 1 and 2^30. Error below one unit plus 4e-9 of
 * the result. For 1 / x, the shift is x's format plus the result's. */
TC_INLINE int32_t tc_inverse(int32_t x, int shift) {
    const int zeros = tc_leading_zeros((uint32_t)x);
    return tc_reciprocal((uint32_t)x << zeros) >> (62 - zeros - shift);
}

/* part / whole in TC_Q_UNIT, for 0 <= part < whole: what tc_divide() gives, at half the cost. */
TC_INLINE int32_t tc_fraction(int32_t part, int32_t whole) {
    const int zeros = tc_leading_zeros((uint32_t)whole);
    const uint32_t reciprocal = (uint32_t)tc_reciprocal((uint32_t)whole << zeros);
    const uint64_t product = (uint64_t)((uint32_t)part << zeros) * reciprocal;
    return tc_min(tc_round((int64_t)product, 32), TC_ONE(TC_Q_UNIT));
}

/* 2^shift numerator / denominator, for a shift of 0 to 30. Error below half a unit plus 4e-9 of
 * the result. A zero denominator saturates. The shift is the result's format plus the
 * denominator's, less the numerator's. */
int32_t tc_divide(int32_t numerator, int32_t denominator, int shift, tc_saturations *saturations);

/* The root of a 64-bit value, such as a sum of squares: Q2n gives Qn. Error below half a unit plus
 * 8e-9 of the result. x is below 2^62; more gives INT32_MAX. */
int32_t tc_sqrt_wide(uint64_t x);

/* The root of x, both in Qq, with q at most 30. A negative x gives 0. */
TC_INLINE int32_t tc_sqrt(int32_t x, int q) {
    return x > 0 ? tc_sqrt_wide((uint64_t)x << q) : 0;
}

/* The root in Q30, for x in [0.25, 1) in Q32, by linear interpolation in a table. */
TC_INLINE int32_t tc_root_from_table(uint32_t x) {
    const int32_t *row = &tc_root_table[(x >> 24) - 64U];
    return row[0] + (int32_t)(((uint64_t)(uint32_t)(row[1] - row[0]) * (x << 8)) >> 32);
}

/* The root in TC_Q_UNIT of x held to [0, 1] in Qq, at a quarter of the cost of tc_sqrt(). q is even
 * and at most 30. Error below 4e-6. */
TC_INLINE int32_t tc_sqrt_coarse(int32_t x, int q) {
    if (TC_UNLIKELY(x <= 0 || x >= TC_ONE(q))) {
        return x <= 0 ? 0 : TC_ONE(TC_Q_UNIT);
    }
    const int halves = tc_leading_zeros((uint32_t)x) / 2;
    return tc_root_from_table((uint32_t)x << (2 * halves)) >> (halves + q / 2 - 16);
}

/* e^-x in TC_Q_UNIT, for x in TC_Q_EXPONENT. A negative x gives 1. Error below 4e-9. */
int32_t tc_exp_negative(int32_t x);

typedef struct {
    int32_t sine, cosine; /* TC_Q_UNIT */
} tc_sine_cosine;

/* angle is in TC_Q_ANGLE. Error below 5e-9. */
tc_sine_cosine tc_sincos(int32_t angle);

/* The angle of (x, y) in TC_Q_ANGLE, within +-pi. x and y share any format; (0, 0) gives 0. Error
 * below 1e-8 rad. */
int32_t tc_atan2(int32_t y, int32_t x);

/* A sum or difference of angles in TC_Q_ANGLE, within +-3 pi, brought within +-pi. */
TC_INLINE int32_t tc_wrap_angle(int64_t angle) {
    const int64_t turn = 2 * (int64_t)TC_PI_Q29;
    if (angle > TC_PI_Q29) {
        return (int32_t)(angle - turn);
    }
    return (int32_t)(angle < -TC_PI_Q29 ? angle + turn : angle);
}

#endif
