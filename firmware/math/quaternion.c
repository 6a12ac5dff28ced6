#include "math/quaternion.h"

#define LONGEST_PART TC_PERCENT(110, TC_Q_UNIT)
#define MAX_EXCESS TC_PERCENT(10, TC_Q_UNIT) /* of the squared length: 5 % of the length */
/* Up to this excess, one Newton step leaves less than the last bit. */
#define SMALL_EXCESS TC_ONE(TC_Q_UNIT / 2)

/* The squared length less 1, in TC_Q_UNIT, for a length below 2.8. It saturates near +-1/4. */
static int32_t excess(const int32_t q[4]) {
    const int64_t squared = tc_square(q[0]) + tc_square(q[1]) + tc_square(q[2]) + tc_square(q[3]);
    const int64_t beyond =
        squared - ((int64_t)1 << (2 * TC_Q_UNIT)) + TC_ONE(TC_Q_UNIT - 1); /* with the rounding */
    /* beyond >> TC_Q_UNIT, taken a word at a time so that one instruction saturates it. */
    return 4 * tc_confine((int32_t)(beyond >> 32), 26) + (int32_t)((uint32_t)beyond >> TC_Q_UNIT);
}

/* One Newton step toward unit length, q (1 - excess / 2), which squares the error. */
static void rescale(int32_t result[4], const int32_t q[4], int32_t squared_excess) {
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        result[i] = q[i] - tc_multiply_high(q[i], 2 * squared_excess);
    }
}

bool tc_quaternion_accept(int32_t result[4], const int32_t candidate[4]) {
    TC_UNROLL
    for (int i = 0; i < 4; i++) {
        if (candidate[i] > LONGEST_PART || candidate[i] < -LONGEST_PART) {
            return false;
        }
    }
    const int32_t error = excess(candidate);
    if (error > MAX_EXCESS || error < -MAX_EXCESS) {
        return false;
    }
    rescale(result, candidate, error);
    if (tc_abs(error) > SMALL_EXCESS) {
        rescale(result, result, excess(result));
        rescale(result, result, excess(result));
    }
    return true;
}

void tc_quaternion_turn(int32_t q[4], const int32_t rotation[3]) {
    /* For an angle a, cos(a / 2) is about 1 - a^2 / 8, and sin(a / 2) about (1 - a^2 / 24) a
     * / 2. */
    const int32_t squared = tc_round(tc_dot(rotation, rotation), 2 * TC_Q_UNIT - TC_Q_HIGH);
    const int32_t sinc = TC_ONE(TC_Q_UNIT) - tc_multiply_high(squared, TC_RATIO(1, 24, TC_Q_UNIT));
    const int32_t step[4] = {
        TC_ONE(TC_Q_UNIT) - tc_round(squared, TC_Q_HIGH - TC_Q_UNIT + 3),
        tc_round(tc_wide(rotation[0], sinc), TC_Q_UNIT + 1),
        tc_round(tc_wide(rotation[1], sinc), TC_Q_UNIT + 1),
        tc_round(tc_wide(rotation[2], sinc), TC_Q_UNIT + 1),
    };
    int32_t turned[4];
    tc_quaternion_multiply(turned, q, step);
    rescale(q, turned, excess(turned));
}

void tc_quaternion_from_euler(int32_t q[4], const int32_t angles[3]) {
    const tc_sine_cosine roll = tc_sincos(angles[0] / 2);
    const tc_sine_cosine pitch = tc_sincos(angles[1] / 2);
    const tc_sine_cosine yaw = tc_sincos(angles[2] / 2);
    const int32_t heading[4] = {yaw.cosine, 0, 0, yaw.sine};
    const int32_t tilt[4] = {
        tc_round(tc_wide(pitch.cosine, roll.cosine), TC_Q_UNIT),
        tc_round(tc_wide(pitch.cosine, roll.sine), TC_Q_UNIT),
        tc_round(tc_wide(pitch.sine, roll.cosine), TC_Q_UNIT),
        tc_round(tc_wide(-pitch.sine, roll.sine), TC_Q_UNIT),
    };
    tc_quaternion_multiply(q, heading, tilt);
}

void tc_euler_from_rotation(int32_t angles[3], const tc_rotation *rotation) {
    const int32_t *down = rotation->rows[2];
    const int32_t level = tc_sqrt_wide((uint64_t)(tc_square(down[1]) + tc_square(down[2])));
    angles[0] = tc_atan2(down[1], down[2]);
    angles[1] = tc_atan2(-down[0], level);
    angles[2] = tc_atan2(rotation->rows[1][0], rotation->rows[0][0]);
}
