#include "flight/modes/limits.h"

#include "math/elementary.h"
#include "math/filter.h"

static int32_t unless_zero(int32_t limit) {
    return limit == 0 ? TC_NEVER : limit;
}

int32_t tc_half_sine(tc_setup *setup, int index) {
    return tc_sincos(tc_min(tc_setup_fixed(setup, index, 28), TC_PI_Q29 / 2)).sine;
}

static void configure_path(tc_limits *limits, tc_setup *setup) {
    tc_saturations none = {0};
    limits->period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE);
    limits->round_time = tc_round(tc_wide(limits->period, TC_ROUND_TICKS), 16);
    limits->speed_max = tc_setup_fixed(setup, TC_NAV_SPEED_MAX, 22);
    limits->speed = tc_min(tc_setup_fixed(setup, TC_NAV_SPEED, 22), limits->speed_max);
    limits->climb = tc_setup_fixed(setup, TC_NAV_CLIMB, 22);
    limits->sink = tc_setup_fixed(setup, TC_NAV_SINK, 22);
    limits->land_speed = tc_setup_fixed(setup, TC_NAV_LAND_SPEED, 22);
    limits->acceleration = tc_setup_fixed(setup, TC_NAV_ACCEL, 22);
    limits->braking = tc_divide(TC_ONE(21), limits->acceleration, 24, &none);
    limits->jerk = tc_setup_fixed(setup, TC_NAV_JERK, 18);
    limits->turn_rate = tc_setup_fixed(setup, TC_NAV_TURN_RATE, 25);
    /* The jerk must be able to take the acceleration away before the velocity overshoots. */
    limits->agility =
        tc_min(tc_divide(limits->jerk, limits->acceleration, 28, &none), TC_RATIO(5, 2, 24));
    /* The fastest approach that does not overshoot. Beyond the knee it brakes at a constant rate,
     * half the greatest. */
    limits->closing = tc_round(tc_wide(limits->agility, TC_RATIO(8, 27, 30)), 30);
    limits->knee = tc_divide(limits->acceleration,
                             tc_round(tc_wide(limits->closing, limits->closing), 24), 17, &none);
}

static void configure_modes(tc_limits *limits, tc_setup *setup) {
    limits->support_share = tc_lag_share(tc_real_ratio(1, 20), setup->period);
    limits->radius = tc_setup_fixed(setup, TC_NAV_RADIUS, 16);
    limits->takeoff_height = tc_setup_fixed(setup, TC_NAV_TAKEOFF, 16);
    limits->return_height = tc_setup_fixed(setup, TC_NAV_RETURN, 16);
    limits->offboard_tilt = tc_half_sine(setup, TC_OFFB_TILT_MAX);
    limits->stick_tilt = tc_half_sine(setup, TC_RC_TILT);
    limits->mode_channel = tc_setup_fixed(setup, TC_RC_MODE_CHANNEL, 0);
    limits->kill_channel = tc_setup_fixed(setup, TC_RC_KILL_CHANNEL, 0);
}

static void configure_failsafes(tc_limits *limits, tc_setup *setup) {
    limits->cells = tc_setup_fixed(setup, TC_BAT_CELLS, 0);
    limits->cell_low = tc_setup_fixed(setup, TC_BAT_LOW, 20);
    limits->cell_empty = tc_setup_fixed(setup, TC_BAT_EMPTY, 20);
    limits->fence_radius = unless_zero(tc_setup_fixed(setup, TC_FENCE_RADIUS, 16));
    limits->fence_height = unless_zero(tc_setup_fixed(setup, TC_FENCE_HEIGHT, 16));
    limits->fence_depth = tc_setup_fixed(setup, TC_FENCE_DEPTH, 16);
    limits->link_time = unless_zero(tc_setup_fixed(setup, TC_FS_LINK_TIME, 16));
    limits->idle_time = unless_zero(tc_setup_fixed(setup, TC_FS_IDLE_TIME, 16));
    limits->sticks_time = tc_setup_fixed(setup, TC_FS_STICKS_TIME, 16);
    limits->offboard_time = tc_setup_fixed(setup, TC_FS_OFFBOARD_TIME, 16);
}

void tc_limits_configure(tc_limits *limits, tc_setup *setup, int step) {
    if (step == 0) {
        configure_path(limits, setup);
    } else if (step == 1) {
        configure_modes(limits, setup);
    } else {
        configure_failsafes(limits, setup);
    }
}
