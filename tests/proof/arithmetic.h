/* firmware/math, with the cuts that let intervals follow it. Every other harness builds on this. */
#ifndef PROOF_ARITHMETIC_H
#define PROOF_ARITHMETIC_H

#include "lemmas.h"
#include "values.h"
#include <math.h>

#include "math/elementary.c"
#include "math/filter.c"
#include "math/fixed.c"
#include "math/quaternion.c"
#include "math/real.c"
#include "math/vector.c"
#include "tables/lookup.c"

/* Eva: -eva-slevel-function=tc_leading_zeros:100 */

static int32_t tc_reciprocal_by_lemma(uint32_t x) {
    CHECK(x >= UINT32_C(0x80000000));
    const int64_t exact = (INT64_C(1) << 62) / x;
    const int64_t result = between(exact - RECIPROCAL_SHORTFALL, exact);
    SUPPOSE(result <= INT32_MAX);
    return (int32_t)result;
}

static uint32_t scaled_root_by_lemma(uint32_t x) {
    CHECK(x >= UINT32_C(0x40000000));
    /* A double may round a root up to the next whole number. */
    const double root = sqrt(0x1p30 * x);
    const int64_t least = Frama_C_abstract_min((int64_t)root);
    const bool rounded_up = least * least > Frama_C_abstract_min(x) << 30;
    return (uint32_t)between(least - rounded_up - ROOT_SHORTFALL, (int64_t)root);
}

static int32_t tc_lag_by_lemma(int32_t state, int32_t input, int32_t share) {
    CHECK(share >= 0);
    return between(tc_min(state, input), tc_max(state, input));
}

static int64_t tc_square_by_cases(int32_t x) {
    return (tc_square)(cut(x, 0));
}

static int32_t tc_saturate_by_cases(int64_t wide, tc_saturations *saturations) {
    return (tc_saturate)(cut(cut(wide, INT32_MIN), INT64_C(1) << 31), saturations);
}

/* Cuts where tc_surely_fits() changes its answer. */
CUTS int64_t by_fit(int64_t wide, int shift) {
    if (shift > 32) {
        return wide;
    }
    const int64_t edge = INT64_C(1) << (shift < 2 ? 31 + shift : 30 + shift);
    const int64_t half = shift == 1;
    return cut(cut(wide, -edge - half), edge - half);
}

static int32_t tc_narrow_by_cases(int64_t wide, int shift, tc_saturations *saturations) {
    return (tc_narrow)(by_fit(wide, shift), shift, saturations);
}

static int32_t tc_narrow_clip_by_cases(int64_t wide, int shift, int32_t limit) {
    return (tc_narrow_clip)(by_fit(wide, shift), shift, limit);
}

static int32_t tc_narrow_confine_by_cases(int64_t wide, int shift, int bits) {
    return (tc_narrow_confine)(by_fit(wide, shift), shift, bits);
}

static int32_t tc_clip_by_cases(int32_t x, int32_t limit) {
    CHECK(limit >= 0);
    const int64_t most = Frama_C_abstract_max(limit);
    if (x >= -most && x <= most) {
        return (tc_clip)(cut(x, 0), limit);
    }
    return (tc_clip)(x, toward_top(limit));
}

static int32_t tc_inverse_by_cases(int32_t x, int shift) {
    CHECK(x > 0);
    return (tc_inverse)(binade(x), shift);
}

static int32_t tc_fraction_by_cases(int32_t part, int32_t whole) {
    return (tc_fraction)(part, binade(whole));
}

static int32_t tc_divide_by_cases(int32_t numerator, int32_t denominator, int shift,
                                  tc_saturations *saturations) {
    return (tc_divide)(numerator, binade(denominator), shift, saturations);
}

static int32_t tc_sqrt_wide_by_cases(uint64_t x) {
    return x > INT64_MAX ? (tc_sqrt_wide)(x) : (tc_sqrt_wide)(binade((int64_t)x));
}

static int32_t tc_sqrt_coarse_by_cases(int32_t x, int q) {
    return (tc_sqrt_coarse)(x <= 0 || x >= TC_ONE(q) ? x : binade(x), q);
}

/* It has no argument, so Eva works it out once. */
APART int32_t any_root_from_table(void) {
    return (tc_root_from_table)(pieces(between(INT32_C(1) << 30, UINT32_MAX), 192));
}

static int32_t tc_root_from_table_by_cases(uint32_t x) {
    CHECK(x >= UINT32_C(1) << 30);
    return any_root_from_table();
}

static int32_t tc_exp_negative_by_cases(int32_t x) {
    return (tc_exp_negative)(cut(x, TC_ONE(27)));
}

/* Cuts where the table's steps enter another quadrant, and at its last step that a notch uses. */
static tc_sine_cosine tc_sincos_by_cases(int32_t angle) {
    static const int16_t steps[] = {-128, -64, 0, 58, 64, 128};
    for (int i = 0; i < 6; i++) {
        const int64_t edge = (2 * steps[i] - 1) * (INT64_C(1) << 53) - TC_ONE(29);
        angle = cut(angle, edge / TURNS_PER_RADIAN_Q33 + (edge > 0));
    }
    return (tc_sincos)(angle);
}

static int32_t octant_angle_by_cases(uint32_t small, uint32_t large) {
    return (octant_angle)(small, binade(large));
}

static int32_t tc_atan2_by_cases(int32_t y, int32_t x) {
    y = cut(cut(y, 0), 1);
    return (tc_atan2)(y, cut(cut(x, 0), 1));
}

/* Eva: -eva-slevel-function=tc_biquad_low_pass:1000,tc_biquad_notch:1000 */
CUTS int32_t angle_of_by_cases(tc_real frequency) {
    return pieces((angle_of)(frequency), 16);
}

static uint32_t tc_real32_from_fixed_by_cases(int32_t fixed, int q) {
    return (tc_real32_from_fixed)(binade(fixed), q);
}

static tc_real tc_real_from_wide_by_cases(int64_t value, int32_t q) {
    return (tc_real_from_wide)(binade(value), q);
}

static bool tc_real_to_fixed_by_cases(tc_real x, int q, int32_t *fixed) {
    return (tc_real_to_fixed)((tc_real){x.mantissa, cut(cut(x.exponent, -q), 1 - q)}, q, fixed);
}

#endif
