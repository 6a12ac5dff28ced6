#include "laws/indi_position.h"

void tc_indi_position_configure(tc_indi_position_settings *settings, tc_setup *setup, int axis) {
    const int integral = tc_position_gain(TC_INDP_I, axis);
    *settings = (tc_indi_position_settings){
        .filter =
            tc_biquad_low_pass(tc_setup_per_tick(setup, tc_position_gain(TC_INDP_FILTER, axis))),
        .position_gain = tc_setup_fixed(setup, tc_position_gain(TC_INDP_POSITION, axis), 22),
        .velocity_gain = tc_setup_fixed(setup, tc_position_gain(TC_INDP_VELOCITY, axis), 22),
        .integral = tc_setup_fit(setup, tc_setup_per_tick(setup, integral), 29, integral),
        .lead = tc_setup_fixed(setup, tc_position_gain(TC_INDP_FF_JERK, axis), 26),
    };
}

void tc_indi_position_reset(tc_indi_position_state *state, const tc_position_input *input, int axis,
                            int32_t trim) {
    (void)input;
    (void)axis;
    state->bias = 0;
    tc_biquad_settle(state->increment, 4 * trim);
}

int32_t tc_indi_position_step(const tc_indi_position_settings *settings,
                              tc_indi_position_state states[3], const tc_position_input *input,
                              int axis, tc_saturations *saturations) {
    tc_indi_position_state *state = &states[axis];
    /* One filter on the difference is the same as the paper's two matched ones. */
    const int32_t increment = tc_biquad_step(&settings->filter, state->increment,
                                             -4 * input->unexplained[axis], saturations);
    const int32_t miss = -input->velocity_error[axis] -
                         tc_multiply(settings->position_gain, input->error[axis], 22, saturations);
    const int32_t acceleration =
        tc_narrow_clip(tc_widen(input->acceleration[axis] + tc_round(state->bias, 7), 22) +
                           tc_widen(increment, 20) + tc_wide(settings->velocity_gain, miss) +
                           tc_wide(settings->lead, input->jerk[axis]),
                       22, TC_ACCELERATION_LIMIT);
    if (input->shortfall[axis] == 0) {
        state->bias =
            tc_position_integrate_bias(state->bias, settings->integral, input->error[axis]);
    }
    return acceleration;
}
