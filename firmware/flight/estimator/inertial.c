#include "flight/estimator/inertial.h"

#include "flight/airframe.h"
#include "math/quaternion.h"

#define LARGEST_TURN TC_RATIO(4, 10, 30)
#define FASTEST TC_RATIO(400, 1, 22)
#define LARGEST_LAG TC_RATIO(1, 1, 22)

TC_INLINE void remember(tc_inertial *inertial, int32_t tick) {
    inertial->newest_age += tick;
    if (inertial->newest_age >= TC_MILLISECONDS(20) - tick / 2) {
        inertial->spacing = inertial->newest_age;
        inertial->newest_age = 0;
        inertial->newest = (inertial->newest + 1) & (TC_INERTIAL_MEMORY - 1);
        inertial->memory[inertial->newest] = inertial->totals;
    }
}

void tc_inertial_step(tc_inertial *inertial, tc_estimate *estimate, const tc_imu_reading *reading,
                      const tc_estimator_settings *settings) {
    const int32_t period = settings->period;
    tc_saturations clipped = {0};
    int32_t turn[3]; /* rad, Q30 */
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        estimate->rates[i] = tc_subtract(reading->gyro[i], inertial->gyro_bias[i], &clipped);
        estimate->specific_force[i] =
            tc_subtract(reading->accelerometer[i], inertial->accelerometer_bias[i], &clipped);
        turn[i] = tc_clip(tc_multiply_high(estimate->rates[i], period), LARGEST_TURN);
    }
    tc_quaternion_turn(estimate->attitude, turn);
    tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
    inertial->totals.heading += (uint32_t)tc_round(tc_dot(estimate->rotation.rows[2], turn), 36);

    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int32_t *row = estimate->rotation.rows[i];
        const int32_t acceleration = /* Q20 */
            (int32_t)(tc_dot(row, estimate->specific_force) >> 32) +
            (i == 2 ? TC_GRAVITY_Q22 / 4 : 0);
        const int32_t gained = tc_round(tc_wide(acceleration, period), 35);
        const int32_t lag = inertial->velocity_lag[i];
        const int32_t eased = (int32_t)(tc_wide(lag, inertial->easing) >> 32);
        const int32_t before = estimate->velocity[i];
        estimate->velocity[i] = tc_clip(before + gained + eased, FASTEST);
        inertial->velocity_lag[i] = lag - eased;
        inertial->totals.velocity[i] += (uint32_t)gained;
        inertial->position[i] += tc_multiply_high(before + lag + (gained >> 1), period);
        TC_UNROLL
        for (int j = 0; j < 3; j++) {
            inertial->rotation_sum[i][j] += row[j] >> 8;
        }
    }
    remember(inertial, settings->tick);
}

void tc_inertial_correct_velocity(tc_inertial *inertial, tc_estimate *estimate, int axis,
                                  int64_t change) {
    const int64_t lag = inertial->velocity_lag[axis] + change;
    inertial->velocity_lag[axis] = tc_narrow_clip(lag, 0, LARGEST_LAG);
    estimate->velocity[axis] =
        tc_narrow_clip(estimate->velocity[axis] + lag - inertial->velocity_lag[axis], 0, FASTEST);
}

void tc_inertial_rest(tc_imu_reading *reading, const tc_inertial *inertial,
                      const tc_estimate *estimate) {
    for (int i = 0; i < 3; i++) {
        reading->gyro[i] = inertial->gyro_bias[i];
        reading->accelerometer[i] =
            inertial->accelerometer_bias[i] -
            tc_round(tc_wide(estimate->rotation.rows[2][i], TC_GRAVITY_Q22), 30);
    }
}

TC_INLINE int32_t since(uint32_t now, uint32_t later, uint32_t earlier, int32_t share) {
    const int32_t part = tc_round(tc_wide(tc_wrapped_difference(later, earlier), share), 15);
    return tc_wrapped_difference(now, later - (uint32_t)part);
}

void tc_inertial_since(tc_inertial_change *change, const tc_inertial *inertial, int32_t age) {
    const tc_inertial_totals *now = &inertial->totals;
    const tc_inertial_totals *later = now, *earlier = &inertial->memory[inertial->newest];
    int32_t span = inertial->newest_age, rest = age;
    if (age > span) {
        const int32_t spacing = tc_max(inertial->spacing, 1);
        const int32_t back = tc_min((age - span) / spacing, TC_INERTIAL_MEMORY - 2);
        const int32_t index = inertial->newest + TC_INERTIAL_MEMORY - back;
        rest = tc_min(age - span - back * spacing, spacing);
        span = spacing;
        later = &inertial->memory[index % TC_INERTIAL_MEMORY];
        earlier = &inertial->memory[(index - 1) % TC_INERTIAL_MEMORY];
    }
    const int32_t share = rest * TC_ONE(15) / tc_max(span, 1);
    for (int i = 0; i < 3; i++) {
        change->velocity[i] =
            since(now->velocity[i], later->velocity[i], earlier->velocity[i], share);
    }
    change->heading = since(now->heading, later->heading, earlier->heading, share);
}
