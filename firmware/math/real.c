#include "math/real.h"

#include "math/elementary.h"

#define REAL32_SIGN UINT32_C(0x80000000)
#define REAL32_LEADING_ONE UINT32_C(0x800000)
#define REAL32_FRACTION_BITS 23
/* The biased exponent of a REAL32, less the exponent of a tc_real of the same value. */
#define EXPONENT_GAP 157
#define LOG_2_Q30 INT32_C(744261118)
#define ROOT_2_Q29 INT32_C(759250125)

tc_real tc_real_from_wide(int64_t value, int32_t q) {
    if (value == 0) {
        return (tc_real){0, 0};
    }
    const uint64_t magnitude = value < 0 ? UINT64_C(0) - (uint64_t)value : (uint64_t)value;
    const int zeros = tc_leading_zeros_wide(magnitude);
    const int32_t mantissa = (int32_t)((magnitude << zeros) >> 33);
    return (tc_real){value < 0 ? -mantissa : mantissa, 33 - zeros - q};
}

tc_real tc_real_ratio(int32_t numerator, int32_t denominator) {
    return tc_real_divide(tc_real_whole(numerator), tc_real_whole(denominator));
}

bool tc_real_to_fixed(tc_real x, int q, int32_t *fixed) {
    const int32_t shift = -(x.exponent + q);
    if (x.mantissa == 0 || shift > 31) {
        *fixed = 0;
        return true;
    }
    if (shift < 0) {
        *fixed = x.mantissa < 0 ? -INT32_MAX : INT32_MAX;
        return false;
    }
    /* This rounds as tc_round() does, without the cost of 64 bits. */
    *fixed = shift == 0 ? x.mantissa : (x.mantissa >> shift) + (x.mantissa >> (shift - 1) & 1);
    return true;
}

tc_real tc_real_add(tc_real a, tc_real b) {
    if (a.mantissa == 0 || b.mantissa == 0) {
        return a.mantissa == 0 ? b : a;
    }
    const int32_t lead = a.exponent - b.exponent;
    const tc_real large = lead < 0 ? b : a, small = lead < 0 ? a : b;
    const int gap = (int)tc_min(lead < 0 ? -lead : lead, 62);
    return tc_real_from_wide(tc_widen(large.mantissa, 31) + (tc_widen(small.mantissa, 31) >> gap),
                             31 - large.exponent);
}

tc_real tc_real_subtract(tc_real a, tc_real b) {
    return tc_real_add(a, (tc_real){-b.mantissa, b.exponent});
}

tc_real tc_real_multiply(tc_real a, tc_real b) {
    return tc_real_from_wide(tc_wide(a.mantissa, b.mantissa), -(a.exponent + b.exponent));
}

tc_real tc_real_divide(tc_real a, tc_real b) {
    if (b.mantissa == 0) {
        return (tc_real){INT32_MAX, 1000};
    }
    const int32_t reciprocal = tc_reciprocal(tc_magnitude(b.mantissa) << 1);
    return tc_real_from_wide(tc_wide(a.mantissa, b.mantissa < 0 ? -reciprocal : reciprocal),
                             61 + b.exponent - a.exponent);
}

bool tc_real_less(tc_real a, tc_real b) {
    return tc_real_subtract(a, b).mantissa < 0;
}

tc_real tc_real_min(tc_real a, tc_real b) {
    return tc_real_less(a, b) ? a : b;
}

/* x is 2^n sqrt(2) (1 + z) / (1 - z) with |z| < 0.172, so the series of atanh(z) is short. */
int32_t tc_real_log(tc_real x) {
    if (x.mantissa <= 0) {
        return -TC_ONE(TC_Q_LOG + 6);
    }
    tc_saturations ignored = {0};
    const int32_t half = x.mantissa / 2;
    const int32_t z = tc_clip(tc_divide(half - ROOT_2_Q29, half + ROOT_2_Q29, TC_Q_UNIT, &ignored),
                              TC_ONE(TC_Q_UNIT - 2));
    const int32_t square = tc_round(tc_square(z), TC_Q_UNIT);
    int32_t series = 0;
    for (int32_t odd = 7; odd > 0; odd -= 2) {
        series = TC_ONE(TC_Q_UNIT) / odd + tc_round(tc_wide(series, square), TC_Q_UNIT);
    }
    const int64_t logarithm = tc_round_wide(tc_wide(z, series), TC_Q_UNIT - 1) +
                              tc_wide(x.exponent + TC_Q_UNIT, LOG_2_Q30) + LOG_2_Q30 / 2;
    return tc_narrow(logarithm, TC_Q_UNIT - TC_Q_LOG, &ignored);
}

tc_real tc_real_exp(int32_t logarithm) {
    _Static_assert((int)TC_Q_LOG == (int)TC_Q_EXPONENT, "tc_exp_negative() takes a logarithm");
    const int32_t octaves = logarithm / (LOG_2_Q30 >> (TC_Q_UNIT - TC_Q_LOG)) + 1;
    const int64_t rest = tc_wide(octaves, LOG_2_Q30) - tc_widen(logarithm, TC_Q_UNIT - TC_Q_LOG);
    return tc_real_from_wide(tc_exp_negative(tc_narrow_clip(rest, TC_Q_UNIT - TC_Q_LOG, INT32_MAX)),
                             TC_Q_UNIT - octaves);
}

tc_real tc_real_from_real32(uint32_t bits) {
    const int32_t biased = (int32_t)((bits >> REAL32_FRACTION_BITS) & 0xFFU);
    if (biased == 0) {
        return (tc_real){0, 0};
    }
    const int32_t mantissa = (int32_t)(((bits % REAL32_LEADING_ONE) | REAL32_LEADING_ONE) << 7);
    return (tc_real){(bits & REAL32_SIGN) != 0U ? -mantissa : mantissa, biased - EXPONENT_GAP};
}

uint32_t tc_real32_from_fixed(int32_t fixed, int q) {
    if (fixed == 0) {
        return 0;
    }
    const int zeros = tc_leading_zeros(tc_magnitude(fixed));
    const uint32_t significand = tc_magnitude(fixed) << zeros;
    /* Halves go to even. The leading one, and any carry out of the fraction, raise the exponent. */
    const uint32_t round_up = ((significand & 0xFFU) + 0x7FU + ((significand >> 8) & 1U)) >> 8;
    const uint32_t magnitude = ((uint32_t)(EXPONENT_GAP - zeros - q) << REAL32_FRACTION_BITS) +
                               (significand >> 8) + round_up;
    return (fixed < 0 ? REAL32_SIGN : 0U) | magnitude;
}
