#include "laws/cascade_position.h"

#include "math/filter.h"

enum {
    Q_INTEGRAL = TC_Q_CASCADE_POSITION_INTEGRAL,
    Q_CHANGE = TC_Q_CASCADE_POSITION_VELOCITY_CHANGE,
    Q_PID_SUM = TC_Q_POSITION_GAIN + TC_Q_VELOCITY,
    Q_INTEGRAL_STEP = TC_Q_CASCADE_POSITION_I + TC_Q_VELOCITY,
};
_Static_assert(TC_Q_CASCADE_POSITION_D + Q_CHANGE == Q_PID_SUM,
               "the derivative's term is added unshifted");

#define TO_INTEGRAL TC_ONE(Q_INTEGRAL - TC_Q_ACCELERATION)
#define TO_CHANGE TC_ONE(Q_CHANGE - TC_Q_VELOCITY)
#define INTEGRAL_LIMIT (TO_INTEGRAL * TC_GRAVITY(TC_Q_ACCELERATION)) /* 1 g */

void tc_cascade_position_configure(tc_cascade_position_settings *settings, tc_setup *setup,
                                   int axis) {
    const int p = tc_position_gain(TC_CASP_P, axis), i = tc_position_gain(TC_CASP_I, axis);
    const int d = tc_position_gain(TC_CASP_D, axis);
    /* In rad/s. Read in a format of one bit less, pi is 2 pi. */
    const tc_real cutoff = tc_real_multiply(tc_real_from_wide(TC_PI_Q29, TC_Q_ANGLE - 1),
                                            tc_setup_get(setup, TC_CASP_D_FILTER));
    *settings = (tc_cascade_position_settings){
        .position_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_CASP_POSITION, axis), TC_Q_POSITION_GAIN),
        .proportional = tc_setup_fixed(setup, p, TC_Q_POSITION_GAIN),
        .integral = tc_setup_fit(setup, tc_setup_per_tick(setup, i), TC_Q_CASCADE_POSITION_I, i),
        .derivative = tc_setup_fit(setup, tc_real_divide(tc_setup_get(setup, d), setup->period),
                                   TC_Q_CASCADE_POSITION_D, d),
        .derivative_share = tc_lag_share(tc_real_divide(tc_real_whole(1), cutoff), setup->period),
        .anti_windup = tc_setup_fit(setup, tc_real_divide(tc_real_whole(2), tc_setup_get(setup, p)),
                                    TC_Q_POSITION_GAIN, p),
        .acceleration_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_CASP_FF_ACCEL, axis), TC_Q_POSITION_GAIN),
        .jerk_gain = tc_setup_fixed(setup, tc_position_gain(TC_CASP_FF_JERK, axis), TC_Q_JERK_GAIN),
    };
}

void tc_cascade_position_reset(tc_cascade_position_state *state, const tc_position_input *input,
                               int axis, int32_t trim) {
    *state = (tc_cascade_position_state){
        .last_velocity = input->velocity[axis],
        .integral = TO_INTEGRAL * tc_clip(trim, TC_GRAVITY(TC_Q_ACCELERATION)),
    };
}

int32_t tc_cascade_position_step(const tc_cascade_position_settings *settings,
                                 tc_cascade_position_state states[3],
                                 const tc_position_input *input, int axis,
                                 tc_saturations *saturations) {
    tc_cascade_position_state *state = &states[axis];
    const int32_t change =
        tc_narrow_clip(TO_CHANGE * ((int64_t)input->velocity[axis] - state->last_velocity), 0,
                       TC_WHOLE(16, Q_CHANGE));
    state->velocity_change = tc_lag(state->velocity_change, change, settings->derivative_share);
    state->last_velocity = input->velocity[axis];

    int32_t speed_error =
        -input->velocity_error[axis] -
        tc_multiply(settings->position_gain, input->error[axis], TC_Q_POSITION_GAIN, saturations);
    const int32_t trim = tc_round(state->integral, Q_INTEGRAL - TC_Q_ACCELERATION);
    const int64_t sum = tc_widen(trim, Q_PID_SUM - TC_Q_ACCELERATION) +
                        tc_wide(settings->acceleration_gain, input->acceleration[axis]) +
                        tc_wide(settings->jerk_gain, input->jerk[axis]) +
                        tc_wide(settings->proportional, speed_error) -
                        tc_wide(settings->derivative, state->velocity_change);
    const int32_t acceleration =
        tc_narrow_clip(sum, Q_PID_SUM - TC_Q_ACCELERATION, TC_ACCELERATION_LIMIT);

    /* Anti-windup. Horizontally, the acceleration that the limits cut off is fed back into the
     * integrator (back-calculation). Vertically, the integrator only stops growing into
     * the limit. */
    const int32_t shortfall = input->shortfall[axis];
    if (axis != TC_DOWN) {
        speed_error -= tc_narrow_clip(tc_wide(settings->anti_windup, shortfall), TC_Q_POSITION_GAIN,
                                      TC_WHOLE(128, TC_Q_VELOCITY));
    } else if (shortfall != 0 && (shortfall > 0) == (speed_error > 0)) {
        speed_error = 0;
    }
    state->integral = tc_narrow_clip(tc_widen(state->integral, Q_INTEGRAL_STEP - Q_INTEGRAL) +
                                         tc_wide(settings->integral, speed_error),
                                     Q_INTEGRAL_STEP - Q_INTEGRAL, INTEGRAL_LIMIT);
    return acceleration;
}
