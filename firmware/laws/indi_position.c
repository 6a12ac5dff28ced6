#include "laws/indi_position.h"

enum {
    Q_INCREMENT = TC_Q_INDI_POSITION_INCREMENT,
    Q_SUM = TC_Q_POSITION_GAIN + TC_Q_ACCELERATION,
};

#define TO_INCREMENT TC_ONE(Q_INCREMENT - TC_Q_ACCELERATION)

void tc_indi_position_configure(tc_indi_position_settings *settings, tc_setup *setup, int axis) {
    const int integral = tc_position_gain(TC_INDP_I, axis);
    *settings = (tc_indi_position_settings){
        .filter =
            tc_biquad_low_pass(tc_setup_per_tick(setup, tc_position_gain(TC_INDP_FILTER, axis))),
        .position_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_INDP_POSITION, axis), TC_Q_POSITION_GAIN),
        .velocity_gain =
            tc_setup_fixed(setup, tc_position_gain(TC_INDP_VELOCITY, axis), TC_Q_POSITION_GAIN),
        .integral =
            tc_setup_fit(setup, tc_setup_per_tick(setup, integral), TC_Q_BIAS_GAIN, integral),
        .jerk_gain = tc_setup_fixed(setup, tc_position_gain(TC_INDP_FF_JERK, axis), TC_Q_JERK_GAIN),
    };
}

void tc_indi_position_reset(tc_indi_position_state *state, const tc_position_input *input, int axis,
                            int32_t trim) {
    (void)input;
    (void)axis;
    state->bias = 0;
    tc_biquad_settle(state->increment, TO_INCREMENT * trim);
}

int32_t tc_indi_position_step(const tc_indi_position_settings *settings,
                              tc_indi_position_state states[3], const tc_position_input *input,
                              int axis, tc_saturations *saturations) {
    tc_indi_position_state *state = &states[axis];
    /* The paper filters the thrust and the measured acceleration alike, and subtracts them. The
     * filter is linear, so filtering their difference once is the same. */
    const int32_t increment = tc_biquad_step(&settings->filter, state->increment,
                                             -TO_INCREMENT * input->unexplained[axis], saturations);
    const int32_t speed_error =
        -input->velocity_error[axis] -
        tc_multiply(settings->position_gain, input->error[axis], TC_Q_POSITION_GAIN, saturations);
    const int32_t feed_forward =
        input->acceleration[axis] + tc_round(state->bias, TC_Q_BIAS - TC_Q_ACCELERATION);
    const int64_t sum = tc_widen(feed_forward, Q_SUM - TC_Q_ACCELERATION) +
                        tc_widen(increment, Q_SUM - Q_INCREMENT) +
                        tc_wide(settings->velocity_gain, speed_error) +
                        tc_wide(settings->jerk_gain, input->jerk[axis]);
    const int32_t acceleration =
        tc_narrow_clip(sum, Q_SUM - TC_Q_ACCELERATION, TC_ACCELERATION_LIMIT);
    if (input->shortfall[axis] == 0) {
        state->bias =
            tc_position_integrate_bias(state->bias, settings->integral, input->error[axis]);
    }
    return acceleration;
}
