#include "flight/reference_filter.h"

#include "math/quaternion.h"

/* Within 32768: a pole times the period, which is only compared with its limit. */
enum { Q_POLE_PER_TICK = 16 };
_Static_assert(TC_Q_ANGLE == TC_Q_UNIT - 1, "a quaternion's half angles are read as whole angles");

/* A faster pole is too fast for the loop rate. */
#define MAX_POLE_PER_TICK TC_RATIO(3, 10, Q_POLE_PER_TICK)
/* The largest error that a quaternion gives: 2 sin(angle / 2) for half a turn. */
#define MAX_ATTITUDE_ERROR TC_WHOLE(2, TC_Q_ANGLE)
/* The sine of half the error of heading, 0.3 rad, beyond which the reference is dragged along. */
#define MAX_HALF_YAW_ERROR TC_MILLI(150, TC_Q_UNIT)

void tc_reference_filter_configure(tc_reference_filter *filter, tc_setup *setup,
                                   const int poles[3]) {
    const tc_real three = tc_real_whole(3);
    filter->period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE);
    for (int axis = 0; axis < 3; axis++) {
        const tc_real p = tc_setup_get(setup, poles[axis]);
        const tc_real squared = tc_real_multiply(p, p);
        const tc_real per_tick = tc_setup_per_tick(setup, poles[axis]);
        if (tc_setup_fit(setup, per_tick, Q_POLE_PER_TICK, poles[axis]) > MAX_POLE_PER_TICK) {
            tc_setup_refuse(setup, poles[axis]);
        }
        filter->angle_gain[axis] = tc_setup_fit(setup, tc_real_multiply(squared, p),
                                                TC_Q_REFERENCE_ANGLE_GAIN, poles[axis]);
        filter->rate_gain[axis] = tc_setup_fit(setup, tc_real_multiply(squared, three),
                                               TC_Q_REFERENCE_RATE_GAIN, poles[axis]);
        filter->acceleration_gain[axis] = tc_setup_fit(
            setup, tc_real_multiply(p, three), TC_Q_REFERENCE_ACCELERATION_GAIN, poles[axis]);

        /* A held error e gives the rate p e / 3, and accelerations below p^2 e / 4. They may
         * take three quarters of the authority: with half, the rate under a position loop is so
         * low that a push can lock the vehicle into a swing. */
        const tc_real by_rate =
            tc_real_divide(tc_real_multiply(three, tc_setup_get(setup, TC_ATT_RATE_MAX + axis)), p);
        const tc_real by_torque =
            tc_real_divide(tc_real_multiply(three, setup->authority[axis]), squared);
        int32_t limit;
        tc_real_to_fixed(tc_real_min(by_rate, by_torque), TC_Q_ANGLE, &limit);
        filter->error_limit[axis] = tc_min(limit, MAX_ATTITUDE_ERROR);
    }
}

void tc_reference_filter_reset(tc_attitude_input *input) {
    tc_copy(input->reference, input->attitude, 4);
    for (int axis = 0; axis < 3; axis++) {
        input->reference_rate[axis] = 0;
        input->reference_acceleration[axis] = 0;
        input->reference_jerk[axis] = 0;
    }
}

/* Integrates the last tick's jerk, so that all four fields describe the same instant. Rate and
 * attitude use the trapezoid rule, and the extra bit of their shifts halves the sum. */
static void advance(const tc_reference_filter *filter, tc_attitude_input *input,
                    tc_saturations *saturations) {
    const int acceleration_shift = TC_Q_PERIOD + TC_Q_ANGULAR_JERK - TC_Q_ANGULAR_ACCELERATION;
    const int rate_shift = TC_Q_PERIOD + TC_Q_ANGULAR_ACCELERATION - TC_Q_RATE + 1;
    const int turn_shift = TC_Q_PERIOD + TC_Q_RATE - TC_Q_UNIT + 1;
    int32_t turn[3];
    for (int axis = 0; axis < 3; axis++) {
        const int32_t rate = input->reference_rate[axis];
        const int32_t acceleration = input->reference_acceleration[axis];
        const int32_t next_acceleration =
            tc_narrow(tc_widen(acceleration, acceleration_shift) +
                          tc_wide(filter->period, input->reference_jerk[axis]),
                      acceleration_shift, saturations);
        const int32_t next_rate =
            tc_narrow(tc_widen(rate, rate_shift) + tc_wide(filter->period, acceleration) +
                          tc_wide(filter->period, next_acceleration),
                      rate_shift, saturations);
        turn[axis] =
            tc_narrow_clip(tc_wide(filter->period, rate) + tc_wide(filter->period, next_rate),
                           turn_shift, TC_QUATERNION_MAX_TURN);
        input->reference_rate[axis] = next_rate;
        input->reference_acceleration[axis] = next_acceleration;
    }
    tc_quaternion_turn(input->reference, turn);
}

/* How far the setpoint is from the reference, in TC_Q_ANGLE, as a swing of the thrust axis and a
 * twist about it. With the two kept apart, a large change of heading cannot slow or bend a change
 * of tilt. */
static void split_error(int32_t error[3], const int32_t reference[4], const int32_t setpoint[4]) {
    int32_t turn[4];
    int32_t twist[3]; /* the cosine and the sine of half the twist */
    tc_quaternion_between(turn, reference, setpoint);
    if (tc_direction(twist, (const int32_t[3]){turn[0], turn[3], 0}) == 0) {
        twist[0] = TC_ONE(TC_Q_UNIT); /* exactly upside down, where any twist would do */
    }
    error[0] = tc_round(tc_wide(turn[1], twist[0]) - tc_wide(turn[2], twist[1]), TC_Q_UNIT);
    error[1] = tc_round(tc_wide(turn[2], twist[0]) + tc_wide(turn[1], twist[1]), TC_Q_UNIT);
    error[2] = twist[1];
}

/* `drive` is the error's term, in TC_Q_REFERENCE_SUM. */
TC_INLINE void set_jerk(const tc_reference_filter *filter, tc_attitude_input *input, int axis,
                        int64_t drive, tc_saturations *saturations) {
    const int64_t sum =
        drive - tc_wide(filter->rate_gain[axis], input->reference_rate[axis]) -
        tc_wide(filter->acceleration_gain[axis], input->reference_acceleration[axis]);
    input->reference_jerk[axis] =
        tc_narrow(sum, TC_Q_REFERENCE_SUM - TC_Q_ANGULAR_JERK, saturations);
}

void tc_reference_filter_step(const tc_reference_filter *filter, tc_attitude_input *input,
                              const int32_t setpoint[4], tc_saturations *saturations) {
    int32_t error[3];
    advance(filter, input, saturations);
    split_error(error, input->reference, setpoint);
    for (int axis = 0; axis < 3; axis++) {
        const int32_t limited = tc_clip(error[axis], filter->error_limit[axis]);
        set_jerk(filter, input, axis, tc_wide(filter->angle_gain[axis], limited), saturations);
    }
}

void tc_reference_filter_step_rates(const tc_reference_filter *filter, tc_attitude_input *input,
                                    const int32_t rates[3], tc_saturations *saturations) {
    advance(filter, input, saturations);
    for (int axis = 0; axis < 3; axis++) {
        /* The filter settles at the rate whose term cancels the drive. */
        const int64_t max_drive = tc_wide(filter->angle_gain[axis], filter->error_limit[axis]);
        const int64_t asked = tc_wide(filter->rate_gain[axis], tc_abs(rates[axis]));
        const int64_t drive = asked < max_drive ? asked : max_drive;
        set_jerk(filter, input, axis, rates[axis] < 0 ? -drive : drive, saturations);
    }
}

/* Expresses a vector in a frame that has turned by `angle` about its down axis. */
static void turn_about_down(int32_t v[3], tc_sine_cosine angle) {
    const int32_t x = v[0], y = v[1];
    v[0] = tc_narrow_clip(tc_wide(x, angle.cosine) + tc_wide(y, angle.sine), TC_Q_UNIT, INT32_MAX);
    v[1] = tc_narrow_clip(tc_wide(y, angle.cosine) - tc_wide(x, angle.sine), TC_Q_UNIT, INT32_MAX);
}

void tc_reference_filter_limit_yaw_error(tc_attitude_input *input) {
    const int32_t asked = input->applied[2] + input->shortfall[2];
    if (input->shortfall[2] == 0 && tc_abs(asked) < TC_ONE(TC_Q_TORQUE)) {
        return;
    }
    int32_t turn[4];
    tc_quaternion_between(turn, input->reference, input->attitude);
    const int32_t half_error = turn[0] < 0 ? -turn[3] : turn[3];
    const int32_t half_excess = half_error - tc_clip(half_error, MAX_HALF_YAW_ERROR);
    const int32_t excess =
        2 * tc_clip(half_excess, TC_QUATERNION_MAX_TURN / 2); /* rad, TC_Q_UNIT */
    /* A torque that pushes the way of the error is the law's choice, and no lack of authority. */
    if (excess == 0 || (excess > 0) == (asked > 0)) {
        return;
    }
    tc_quaternion_turn(input->reference, (const int32_t[3]){0, 0, excess});
    /* For so small an angle x, the sine is x and the cosine is 1 - x^2 / 2. */
    const tc_sine_cosine angle = {
        .sine = excess,
        .cosine = TC_ONE(TC_Q_UNIT) - tc_round(tc_square(excess), TC_Q_UNIT + 1),
    };
    turn_about_down(input->reference_rate, angle);
    turn_about_down(input->reference_acceleration, angle);
}
