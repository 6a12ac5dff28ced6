#include "flight/estimator/inertial.h"

#include "math/quaternion.h"

enum {
    /* m/s^2, within 2048: the high word of a rotation times a specific force. */
    Q_WORLD_ACCELERATION = TC_Q_UNIT + TC_Q_ACCELERATION - 32,
    /* A share of the time between two entries. Times that time, it still fits 32 bits. */
    Q_INTERPOLATION = 15
};
_Static_assert(TC_Q_RATE + TC_Q_FINE_PERIOD - 32 == TC_Q_UNIT,
               "tc_multiply_high() gives a tick's turn in the format of tc_quaternion_turn()");
_Static_assert(TC_Q_VELOCITY + TC_Q_FINE_PERIOD - 32 == TC_Q_FINE_POSITION,
               "tc_multiply_high() gives a tick's travel in the format of the position");

#define MAX_SPEED TC_WHOLE(400, TC_Q_VELOCITY)
/* Whatever a correction has beyond this is published at once. */
#define MAX_VELOCITY_LAG TC_WHOLE(1, TC_Q_VELOCITY)
#define HISTORY_SPACING TC_MILLISECONDS(20)

TC_INLINE void record_history(tc_inertial *inertial, int32_t tick) {
    inertial->newest_age += tick;
    if (inertial->newest_age >= HISTORY_SPACING - tick / 2) {
        inertial->spacing = inertial->newest_age;
        inertial->newest_age = 0;
        inertial->newest = (inertial->newest + 1) & (TC_INERTIAL_HISTORY - 1);
        inertial->history[inertial->newest] = inertial->totals;
    }
}

void tc_inertial_step(tc_inertial *inertial, tc_estimate *estimate, const tc_imu_reading *reading,
                      const tc_estimator_settings *settings) {
    const int32_t period = settings->period;
    tc_saturations ignored = {0};
    int32_t turn[3]; /* rad, TC_Q_UNIT, body frame */
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        estimate->rates[i] = tc_subtract(reading->gyro[i], inertial->gyro_bias[i], &ignored);
        estimate->specific_force[i] =
            tc_subtract(reading->accelerometer[i], inertial->accelerometer_bias[i], &ignored);
        turn[i] = tc_clip(tc_multiply_high(estimate->rates[i], period), TC_QUATERNION_MAX_TURN);
    }
    tc_quaternion_turn(estimate->attitude, turn);
    tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
    const int64_t turn_about_down = tc_dot(estimate->rotation.rows[2], turn);
    inertial->totals.heading +=
        (uint32_t)tc_round(turn_about_down, 2 * TC_Q_UNIT - TC_Q_HEADING_CHANGE);

    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int32_t *row = estimate->rotation.rows[i];
        const int32_t force = (int32_t)(tc_dot(row, estimate->specific_force) >>
                                        (TC_Q_UNIT + TC_Q_ACCELERATION - Q_WORLD_ACCELERATION));
        const int32_t gravity = TC_GRAVITY_Q22 >> (TC_Q_ACCELERATION - Q_WORLD_ACCELERATION);
        const int32_t acceleration = force + (i == 2 ? gravity : 0);
        const int32_t gained = tc_round(tc_wide(acceleration, period),
                                        Q_WORLD_ACCELERATION + TC_Q_FINE_PERIOD - TC_Q_VELOCITY);

        const int32_t lag = inertial->velocity_lag[i];
        const int32_t made_up =
            (int32_t)(tc_wide(lag, inertial->smoothing_share) >> TC_Q_FINE_SHARE);
        const int32_t before = estimate->velocity[i];
        estimate->velocity[i] = tc_clip(before + gained + made_up, MAX_SPEED);
        inertial->velocity_lag[i] = lag - made_up;
        inertial->totals.velocity[i] += (uint32_t)gained;

        const int32_t mean_velocity = before + lag + (gained >> 1);
        inertial->position[i] += tc_multiply_high(mean_velocity, period);
        TC_UNROLL
        for (int j = 0; j < 3; j++) {
            inertial->rotation_sum[i][j] += row[j] >> (TC_Q_UNIT - TC_Q_ROTATION_SUM);
        }
    }
    record_history(inertial, settings->tick);
}

void tc_inertial_correct_velocity(tc_inertial *inertial, tc_estimate *estimate, int axis,
                                  int64_t change) {
    const int64_t lag = inertial->velocity_lag[axis] + change;
    inertial->velocity_lag[axis] = tc_narrow_clip(lag, 0, MAX_VELOCITY_LAG);
    estimate->velocity[axis] =
        tc_narrow_clip(estimate->velocity[axis] + lag - inertial->velocity_lag[axis], 0, MAX_SPEED);
}

void tc_inertial_reading_at_rest(tc_imu_reading *reading, const tc_inertial *inertial,
                                 const tc_estimate *estimate) {
    for (int i = 0; i < 3; i++) {
        reading->gyro[i] = inertial->gyro_bias[i];
        reading->accelerometer[i] =
            inertial->accelerometer_bias[i] -
            tc_round(tc_wide(estimate->rotation.rows[2][i], TC_GRAVITY_Q22), TC_Q_UNIT);
    }
}

/* How much a total has grown since the moment that is `share` of the way back from its `later`
 * entry to its `earlier` one. */
TC_INLINE int32_t growth_since(uint32_t now, uint32_t later, uint32_t earlier, int32_t share) {
    const int32_t part =
        tc_round(tc_wide(tc_wrapped_difference(later, earlier), share), Q_INTERPOLATION);
    return tc_wrapped_difference(now, later - (uint32_t)part);
}

void tc_inertial_since(tc_inertial_change *change, const tc_inertial *inertial, int32_t age) {
    /* The moment lies `before_later` before `later`, in the `gap` between that and `earlier`. */
    const tc_inertial_totals *now = &inertial->totals;
    const tc_inertial_totals *later = now, *earlier = &inertial->history[inertial->newest];
    int32_t gap = inertial->newest_age, before_later = age;
    if (age > gap) {
        const int32_t spacing = tc_max(inertial->spacing, 1);
        const int32_t entries_back = tc_min((age - gap) / spacing, TC_INERTIAL_HISTORY - 2);
        const int32_t index = inertial->newest + TC_INERTIAL_HISTORY - entries_back;
        before_later = tc_min(age - gap - entries_back * spacing, spacing);
        gap = spacing;
        later = &inertial->history[index % TC_INERTIAL_HISTORY];
        earlier = &inertial->history[(index - 1) % TC_INERTIAL_HISTORY];
    }
    const int32_t share = before_later * TC_ONE(Q_INTERPOLATION) / tc_max(gap, 1);
    for (int i = 0; i < 3; i++) {
        change->velocity[i] =
            growth_since(now->velocity[i], later->velocity[i], earlier->velocity[i], share);
    }
    change->heading = growth_since(now->heading, later->heading, earlier->heading, share);
}
