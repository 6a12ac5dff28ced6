#include "flight/supervisor/watch.h"

#include "math/quaternion.h"

/* A sound law can ring for ten swings after a step that saturates it. */
enum { SWINGS = 12 };

#define SLOWEST_SWING TC_CLOCK_MS(350)
/* The sine of half of 60 degrees. Yaw is the weak axis, and may lag far in a sound vehicle. */
#define LOST_HEADING TC_ONE(29)

void tc_watch_configure(tc_watch_settings *settings, tc_setup *setup) {
    const int32_t sine = tc_half_sine(setup, TC_WATCH_ANGLE);
    settings->cascade_suits = true;
    settings->in_rig = tc_setup_fixed(setup, TC_WATCH_RIG, 0) != 0;
    settings->tilt = tc_round(tc_wide(sine, sine), 30);
    settings->rate = tc_setup_fixed(setup, TC_WATCH_RATE, 25);
    settings->torque = tc_setup_fixed(setup, TC_WATCH_TORQUE, 27);
    /* Twice the nominal torque covers an error of inertia and the lead that motor lag needs. */
    for (int axis = 0; axis < 3; axis++) {
        tc_real_to_fixed(tc_real_divide(tc_real_whole(2), setup->authority[axis]), 24,
                         &settings->allowance[axis]);
    }
}

/* Routh's test of s^2 (lag s + 1) (dead s + 1) + D s^2 + P s + P ANGLE + I, with the delay, a tick
 * and the gyro's filter as one dead time. Both times are taken a quarter longer than stated. */
void tc_watch_check_cascade(tc_watch_settings *settings, const tc_setup *setup, int axis) {
    const tc_real margin = tc_real_ratio(5, 4);
    const tc_real filter =
        tc_real_divide(tc_real_ratio(9, 40), tc_setup_get(setup, TC_CAS_FILTER + axis));
    const tc_real lag = tc_real_multiply(margin, tc_setup_get(setup, TC_AF_MOTOR_LAG));
    const tc_real dead = tc_real_multiply(
        margin, tc_real_add(tc_real_add(tc_setup_get(setup, TC_AF_DELAY), setup->period), filter));
    const tc_real a4 = tc_real_multiply(lag, dead), a3 = tc_real_add(lag, dead);
    const tc_real a2 = tc_real_add(tc_real_whole(1), tc_setup_get(setup, TC_CAS_D + axis));
    const tc_real a1 = tc_setup_get(setup, TC_CAS_P + axis);
    const tc_real a0 = tc_real_add(tc_real_multiply(a1, tc_setup_get(setup, TC_CAS_ANGLE + axis)),
                                   tc_setup_get(setup, TC_CAS_I + axis));
    const tc_real b = tc_real_subtract(tc_real_multiply(a3, a2), tc_real_multiply(a4, a1));
    settings->cascade_suits =
        settings->cascade_suits &&
        tc_real_less(tc_real_multiply(tc_real_multiply(a3, a3), a0), tc_real_multiply(b, a1));
}

void tc_watch_count(tc_watch *watch, const tc_watch_settings *settings, const int32_t torque[3],
                    const int32_t trim[3]) {
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        tc_swing *swing = &watch->axes[axis];
        const int32_t effort = torque[axis] - trim[axis];
        const int32_t side = effort < 0 ? -1 : 1;
        if (TC_UNLIKELY(effort * side > settings->torque + swing->manoeuvre) &&
            side != swing->side) {
            swing->side = side;
            swing->swings = tc_min(swing->swings + 1, SWINGS);
            swing->quiet = 0;
        }
    }
}

static bool oscillates(tc_swing *swing, int32_t allowed, const tc_limits *limits) {
    /* The allowance dies away over a quarter of a second. */
    swing->manoeuvre =
        tc_max(allowed,
               swing->manoeuvre - tc_multiply_high(swing->manoeuvre, limits->round_time << 17) * 2);
    swing->quiet = tc_older(swing->quiet, limits);
    swing->swings = swing->quiet > SLOWEST_SWING ? 0 : swing->swings;
    return swing->swings == SWINGS;
}

int32_t tc_watch_judge(tc_watch *watch, const tc_watch_settings *settings,
                       const tc_attitude_input *vehicle, const tc_limits *limits) {
    int32_t turn[4];
    tc_quaternion_between(turn, vehicle->reference, vehicle->attitude);
    watch->tilt = tc_round(tc_wide(turn[1], turn[1]) + tc_wide(turn[2], turn[2]), 30);
    bool diverged = watch->tilt > settings->tilt || tc_abs(turn[3]) > LOST_HEADING;
    bool oscillating = false;
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t half_error = vehicle->gyro[axis] / 2 - vehicle->reference_rate[axis] / 2;
        const int32_t allowed = tc_narrow_clip(
            tc_wide(tc_abs(vehicle->reference_acceleration[axis]), settings->allowance[axis]), 17,
            TC_ONE(26));
        diverged = diverged || tc_abs(half_error) > settings->rate / 2;
        oscillating = oscillates(&watch->axes[axis], allowed, limits) || oscillating;
    }
    if (diverged) {
        return TC_HANDOVER_DIVERGED;
    }
    return oscillating ? TC_HANDOVER_OSCILLATED : TC_HANDOVER_NONE;
}
