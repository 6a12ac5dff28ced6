#include "math/elementary.h"

/* The exponential, the sine and the arctangent each read the nearest point of a table, and cover
 * the small rest with a few terms of a Taylor series. Rests are in TC_Q_HIGH. */
enum {
    Q_LOG2 = TC_Q_EXPONENT + 30, /* x log2(e) */
    Q_TURNS = 32,                /* an angle in whole turns */
    /* Each table has 2^bits steps in an octave, in a turn, and from a tangent of 0 to one of 1. */
    POWER_TABLE_BITS = 6,
    SINE_TABLE_BITS = 8,
    ARCTANGENT_TABLE_BITS = 5,
};

#define LOG2_E_Q30 INT32_C(1549082005)
#define LN_2_Q31 INT32_C(1488522236)
#define TURNS_PER_RADIAN_Q33 INT32_C(1367130551) /* 1 / (2 pi) */

int32_t tc_divide(int32_t numerator, int32_t denominator, int shift, tc_saturations *saturations) {
    if (denominator == 0) {
        saturations->count++;
        return numerator < 0 ? -INT32_MAX : INT32_MAX;
    }
    const uint32_t magnitude = tc_magnitude(denominator);
    const int zeros = tc_leading_zeros(magnitude);
    const int32_t reciprocal = tc_reciprocal(magnitude << zeros);
    return tc_multiply(numerator, denominator < 0 ? -reciprocal : reciprocal, 62 - zeros - shift,
                       saturations);
}

static uint32_t high_word(uint32_t a, uint32_t b) {
    return (uint32_t)(((uint64_t)a * b) >> 32);
}

/* The root in Q31 of `scaled`, which is in [0.25, 1) in Q32. */
static uint32_t scaled_root(uint32_t scaled) {
    /* One Newton step on the inverse root, then one on the root itself. */
    uint32_t inverse = (uint32_t)tc_inverse_root_seed[(scaled >> 23) - 128U] << 16; /* Q31 */
    const uint32_t unity = high_word(high_word(inverse, inverse), scaled);          /* Q30 */
    inverse = high_word(inverse, UINT32_C(0xC0000000) - 8U - unity) << 1; /* never too large */
    const uint32_t root = high_word(scaled, inverse);                     /* Q31 */
    const uint32_t residual = (uint32_t)((((uint64_t)scaled << 30) - (uint64_t)root * root) >> 16);
    return root + (high_word(residual, inverse) >> 15);
}

int32_t tc_sqrt_wide(uint64_t x) {
    if (x == 0) {
        return 0;
    }
    const int halves = tc_leading_zeros_wide(x) / 2;
    if (halves == 0) {
        return INT32_MAX;
    }
    const uint32_t root = scaled_root((uint32_t)((x << (2 * halves)) >> 32));
    const int shift = halves - 1;
    return (int32_t)((root + ((UINT32_C(1) << shift) >> 1)) >> shift);
}

int32_t tc_exp_negative(int32_t x) {
    /* e^-x = 2^-whole 2^-(step / 64) e^-rest, with rest below 0.011. */
    const int64_t exponent = tc_wide(tc_max(x, 0), LOG2_E_Q30);
    const int whole = (int)(exponent >> Q_LOG2);
    if (whole > 31) {
        return 0;
    }
    const int32_t power = tc_power_table[(exponent >> (Q_LOG2 - POWER_TABLE_BITS)) & 63];
    const int32_t below_step_q33 =
        (int32_t)((exponent >> (Q_LOG2 - 33)) & (TC_ONE(33 - POWER_TABLE_BITS) - 1));
    const int32_t rest = tc_multiply_high(below_step_q33, LN_2_Q31);
    /* 1 - e^-rest = rest - rest^2 (1/2 - rest / 6). INT32_MAX stands for the half. */
    const int32_t half_less = INT32_MAX - tc_multiply_high(rest, TC_RATIO(1, 6, TC_Q_HIGH));
    const int32_t fall = rest - tc_multiply_high(tc_multiply_high(rest, rest), half_less);
    return tc_round(power - tc_multiply_high(power, fall), whole);
}

/* x less the nearest multiple of 2^bits. */
static int32_t beyond_nearest(int64_t x, int bits) {
    return (int32_t)((x + TC_ONE(bits - 1)) & (TC_ONE(bits) - 1)) - TC_ONE(bits - 1);
}

/* sin(2 pi step / 256) */
static int32_t sine_of_step(uint16_t step) {
    const uint16_t within = step & 127U;
    const int32_t magnitude = tc_sine_table[within <= 64U ? within : 128U - within];
    return (step & 128U) != 0U ? -magnitude : magnitude;
}

tc_sine_cosine tc_sincos(int32_t angle) {
    const int64_t turns =
        tc_round_wide(tc_wide(angle, TURNS_PER_RADIAN_Q33), TC_Q_ANGLE + 33 - Q_TURNS);
    const int64_t nearest = tc_round_wide(turns, Q_TURNS - SINE_TABLE_BITS);
    const uint16_t step = (uint16_t)((uint64_t)nearest & 255U);
    const int32_t sine = sine_of_step(step);
    const int32_t cosine = sine_of_step((uint16_t)(step + 64U));

    /* Rotate the table's point by the rest of the angle, which is below 0.013 rad. Its versine,
     * 1 - cos, is rest^2 / 2, and its sine is rest - rest^3 / 6. The - 1 makes 2 pi of pi. */
    const int32_t rest_in_turns = beyond_nearest(turns, Q_TURNS - SINE_TABLE_BITS);
    const int32_t rest =
        tc_round(tc_wide(rest_in_turns, TC_PI_Q29), Q_TURNS + TC_Q_ANGLE - TC_Q_HIGH - 1);
    const int32_t versine = tc_round(tc_square(rest), TC_Q_HIGH + 1);
    const int32_t rise =
        rest - tc_multiply_high(tc_multiply_high(rest, versine), TC_RATIO(1, 3, TC_Q_HIGH));
    return (tc_sine_cosine){
        .sine = sine + tc_round(tc_wide(cosine, rise) - tc_wide(sine, versine), TC_Q_HIGH),
        .cosine = cosine - tc_round(tc_wide(sine, rise) + tc_wide(cosine, versine), TC_Q_HIGH),
    };
}

/* atan(small / large) in TC_Q_ANGLE, for small <= large and large above 0. */
static int32_t octant_angle(uint32_t small, uint32_t large) {
    const int zeros = tc_leading_zeros(large);
    const int32_t ratio =
        tc_min((int32_t)high_word(small << zeros, (uint32_t)tc_reciprocal(large << zeros)),
               TC_ONE(TC_Q_UNIT) - 1);

    /* atan(r) = atan(k) + atan((r - k) / (1 + r k)), with k the nearest table point. */
    const int32_t step = tc_round(ratio, TC_Q_UNIT - ARCTANGENT_TABLE_BITS);
    const uint32_t divisor_q31 =
        UINT32_C(0x80000000) +
        (uint32_t)(tc_wide(ratio, step) >> (TC_Q_UNIT + ARCTANGENT_TABLE_BITS - 31));
    const int32_t offset = beyond_nearest(ratio, TC_Q_UNIT - ARCTANGENT_TABLE_BITS);
    /* tc_reciprocal() reads the divisor as Q32, so its result is in Q31. */
    const int32_t rest =
        tc_round(tc_wide(offset, tc_reciprocal(divisor_q31)), TC_Q_UNIT + 31 - TC_Q_HIGH);
    const int32_t cube = tc_multiply_high(tc_multiply_high(rest, rest), rest);
    return tc_arctangent_table[step] + tc_round(rest - cube / 3, TC_Q_HIGH - TC_Q_ANGLE);
}

int32_t tc_atan2(int32_t y, int32_t x) {
    const uint32_t rise = tc_magnitude(y);
    const uint32_t run = tc_magnitude(x);
    if (rise == 0 && run == 0) {
        return 0;
    }
    int32_t angle = rise <= run ? octant_angle(rise, run) : TC_PI_Q29 / 2 - octant_angle(run, rise);
    if (x < 0) {
        angle = TC_PI_Q29 - angle;
    }
    return y < 0 ? -angle : angle;
}
