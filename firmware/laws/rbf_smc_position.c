#include "laws/rbf_smc_position.h"

void tc_rbf_smc_position_configure(tc_rbf_smc_position_settings *settings, tc_setup *setup,
                                   int axis) {
    const int suffix = tc_position_gain(0, axis);
    const tc_rbf_gains gains = {TC_RBFP_C + suffix, TC_RBFP_TAU + suffix, TC_RBFP_XI + suffix,
                                TC_RBFP_PHI + suffix, TC_RBFP_G + suffix};
    tc_rbf_smc_channel_configure(
        settings, setup, gains, TC_RBFP_AT_E,
        tc_real_from_wide(TC_GRAVITY(TC_Q_ACCELERATION), TC_Q_ACCELERATION));
}

/* The weights that hold the trim depend on the nodes. Those are in the settings, which a position
 * law gets only in its step, so the first step finishes the reset. */
void tc_rbf_smc_position_reset(tc_rbf_smc_position_state *state, const tc_position_input *input,
                               int axis, int32_t trim) {
    *state = (tc_rbf_smc_position_state){
        .origin = input->reference_position[axis], .starting = 1, .trim = trim};
}

int32_t tc_rbf_smc_position_step(const tc_rbf_smc_position_settings *settings,
                                 tc_rbf_smc_position_state states[3],
                                 const tc_position_input *input, int axis,
                                 tc_saturations *saturations) {
    tc_rbf_smc_position_state *state = &states[axis];
    const tc_tracking tracking = tc_position_tracking(input, axis, state->origin);
    if (state->starting != 0) {
        tc_rbf_smc_channel_reset(settings, &state->channel, &tracking,
                                 tc_share_of_gravity(state->trim));
        state->starting = 0;
    }
    return tc_times_gravity(
        tc_rbf_smc_channel_step(settings, &state->channel, &tracking, saturations));
}
