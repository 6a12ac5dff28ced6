#include "laws/backstepping_position.h"

void tc_backstepping_position_configure(tc_backstepping_position_settings *settings,
                                        tc_setup *setup, int axis) {
    const int suffix = tc_position_gain(0, axis);
    const tc_rbf_gains gains = {TC_BSP_ALPHA + suffix, TC_BSP_GAMMA + suffix, TC_BSP_H + suffix,
                                TC_BSP_PHI + suffix, TC_BSP_ETA1 + suffix};
    tc_backstepping_channel_configure(
        settings, setup, gains, TC_BSP_ETA2 + suffix,
        tc_real_from_wide(TC_GRAVITY(TC_Q_ACCELERATION), TC_Q_ACCELERATION));
}

void tc_backstepping_position_reset(tc_backstepping_position_state *state,
                                    const tc_position_input *input, int axis, int32_t trim) {
    (void)input;
    (void)axis;
    tc_backstepping_channel_reset(&state->channel, tc_share_of_gravity(trim));
}

int32_t tc_backstepping_position_step(const tc_backstepping_position_settings *settings,
                                      tc_backstepping_position_state states[3],
                                      const tc_position_input *input, int axis,
                                      tc_saturations *saturations) {
    const tc_tracking tracking = tc_position_tracking(input, axis, 0);
    return tc_times_gravity(
        tc_backstepping_channel_step(settings, &states[axis].channel, &tracking, saturations));
}
