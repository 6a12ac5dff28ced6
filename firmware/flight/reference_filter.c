#include "flight/reference_filter.h"

#include "math/quaternion.h"

#define HEADING_LEASH TC_RATIO(15, 100, 30) /* the sine of half of 0.3 rad */

void tc_reference_filter_configure(tc_reference_filter *reference_filter, tc_setup *setup,
                                   const int poles[3]) {
    const tc_real three = tc_real_whole(3);
    reference_filter->period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE);
    for (int axis = 0; axis < 3; axis++) {
        const tc_real p = tc_setup_get(setup, poles[axis]);
        const tc_real squared = tc_real_multiply(p, p);
        if (tc_setup_fit(setup, tc_setup_per_tick(setup, poles[axis]), 16, poles[axis]) >
            TC_RATIO(3, 10, 16)) {
            tc_setup_refuse(setup, poles[axis]); /* too fast for the loop rate */
        }
        reference_filter->angle_gain[axis] =
            tc_setup_fit(setup, tc_real_multiply(squared, p), 11, poles[axis]);
        reference_filter->rate_gain[axis] =
            tc_setup_fit(setup, tc_real_multiply(squared, three), 15, poles[axis]);
        reference_filter->acceleration_gain[axis] =
            tc_setup_fit(setup, tc_real_multiply(p, three), 20, poles[axis]);

        /* A held error e gives the rate p e / 3, and accelerations below p^2 e / 4. They may
         * take three quarters of the authority: with half, the rate under a position loop is so
         * low that a push can lock the vehicle into a swing. */
        const tc_real by_rate =
            tc_real_divide(tc_real_multiply(three, tc_setup_get(setup, TC_ATT_RATE_MAX + axis)), p);
        const tc_real by_torque =
            tc_real_divide(tc_real_multiply(three, setup->authority[axis]), squared);
        int32_t limit;
        tc_real_to_fixed(tc_real_min(by_rate, by_torque), 29, &limit);
        reference_filter->error_limit[axis] = tc_min(limit, 2 * TC_ONE(29));
    }
}

void tc_reference_filter_reset(tc_attitude_input *reference) {
    tc_copy(reference->reference, reference->attitude, 4);
    for (int axis = 0; axis < 3; axis++) {
        reference->reference_rate[axis] = 0;
        reference->reference_acceleration[axis] = 0;
        reference->reference_jerk[axis] = 0;
    }
}

/* Integrates the last tick's jerk, so that all four fields describe the same instant. */
static void advance(const tc_reference_filter *reference_filter, tc_attitude_input *reference,
                    tc_saturations *saturations) {
    int32_t turn[3];
    for (int axis = 0; axis < 3; axis++) {
        const int32_t rate = reference->reference_rate[axis];
        const int32_t acceleration = reference->reference_acceleration[axis];
        const int32_t next_acceleration =
            tc_narrow(tc_widen(acceleration, 26) +
                          tc_wide(reference_filter->period, reference->reference_jerk[axis]),
                      26, saturations);
        const int32_t next_rate =
            tc_narrow(tc_widen(rate, 28) + tc_wide(reference_filter->period, acceleration) +
                          tc_wide(reference_filter->period, next_acceleration),
                      28, saturations);
        turn[axis] = tc_narrow_clip(tc_wide(reference_filter->period, rate) +
                                        tc_wide(reference_filter->period, next_rate),
                                    28, TC_RATIO(4, 10, 30));
        reference->reference_rate[axis] = next_rate;
        reference->reference_acceleration[axis] = next_acceleration;
    }
    tc_quaternion_turn(reference->reference, turn);
}

/* How far the setpoint is from the reference: a swing of the thrust axis, and a twist about it.
 * Kept apart, a large change of heading cannot slow or bend a change of tilt. */
static void split_error(int32_t error[3], const int32_t reference[4], const int32_t setpoint[4]) {
    int32_t turn[4], twist[3];
    tc_quaternion_between(turn, reference, setpoint);
    if (tc_direction(twist, (const int32_t[3]){turn[0], turn[3], 0}) == 0) {
        twist[0] = TC_ONE(30);
    }
    error[0] = tc_round(tc_wide(turn[1], twist[0]) - tc_wide(turn[2], twist[1]), 30);
    error[1] = tc_round(tc_wide(turn[2], twist[0]) + tc_wide(turn[1], twist[1]), 30);
    error[2] = twist[1];
}

/* `drive` is in rad/s^3, Q40. */
TC_INLINE void choose_jerk(const tc_reference_filter *reference_filter,
                           tc_attitude_input *reference, int axis, int64_t drive,
                           tc_saturations *saturations) {
    reference->reference_jerk[axis] = tc_narrow(
        drive - tc_wide(reference_filter->rate_gain[axis], reference->reference_rate[axis]) -
            tc_wide(reference_filter->acceleration_gain[axis],
                    reference->reference_acceleration[axis]),
        26, saturations);
}

void tc_reference_filter_step(const tc_reference_filter *reference_filter,
                              tc_attitude_input *reference, const int32_t setpoint[4],
                              tc_saturations *saturations) {
    int32_t error[3];
    advance(reference_filter, reference, saturations);
    split_error(error, reference->reference, setpoint);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t held = tc_clip(error[axis], reference_filter->error_limit[axis]);
        choose_jerk(reference_filter, reference, axis,
                    tc_wide(reference_filter->angle_gain[axis], held), saturations);
    }
}

void tc_reference_filter_step_rates(const tc_reference_filter *reference_filter,
                                    tc_attitude_input *reference, const int32_t rates[3],
                                    tc_saturations *saturations) {
    advance(reference_filter, reference, saturations);
    for (int axis = 0; axis < 3; axis++) {
        const int64_t most =
            tc_wide(reference_filter->angle_gain[axis], reference_filter->error_limit[axis]);
        const int64_t asked = tc_wide(reference_filter->rate_gain[axis], tc_abs(rates[axis]));
        const int64_t drive = asked < most ? asked : most;
        choose_jerk(reference_filter, reference, axis, rates[axis] < 0 ? -drive : drive,
                    saturations);
    }
}

static void turn_about_down(int32_t v[3], tc_sine_cosine angle) {
    const int32_t x = v[0], y = v[1];
    v[0] = tc_narrow_clip(tc_wide(x, angle.cosine) + tc_wide(y, angle.sine), 30, INT32_MAX);
    v[1] = tc_narrow_clip(tc_wide(y, angle.cosine) - tc_wide(x, angle.sine), 30, INT32_MAX);
}

void tc_reference_filter_limit_yaw_error(tc_attitude_input *vehicle) {
    const int32_t asked = vehicle->applied[2] + vehicle->shortfall[2];
    if (vehicle->shortfall[2] == 0 && tc_abs(asked) < TC_ONE(27)) {
        return;
    }
    int32_t turn[4];
    tc_quaternion_between(turn, vehicle->reference, vehicle->attitude);
    const int32_t ahead = turn[0] < 0 ? -turn[3] : turn[3];
    const int32_t excess = 2 * tc_clip(ahead - tc_clip(ahead, HEADING_LEASH), TC_RATIO(2, 10, 30));
    if (excess == 0 || (excess > 0) == (asked > 0)) {
        return;
    }
    tc_quaternion_turn(vehicle->reference, (const int32_t[3]){0, 0, excess});
    /* Near enough for so small an angle. */
    const tc_sine_cosine angle = {.sine = excess,
                                  .cosine = TC_ONE(30) - tc_round(tc_wide(excess, excess), 31)};
    turn_about_down(vehicle->reference_rate, angle);
    turn_about_down(vehicle->reference_acceleration, angle);
}
