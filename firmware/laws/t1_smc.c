#include "laws/t1_smc.h"

void tc_t1_smc_configure(tc_t1_smc_settings *settings, tc_setup *setup, int axis) {
    tc_it2_smc_configure(settings, setup, axis);
    settings->network.spread = 0;
    settings->network.exact = false;
}

void tc_t1_smc_reset(const tc_t1_smc_settings *settings, tc_t1_smc_state *state,
                     const tc_axis_input *input) {
    tc_it2_smc_reset(settings, &state->law, input);
}

int32_t tc_t1_smc_step(const tc_t1_smc_settings *settings, tc_t1_smc_state *state,
                       const tc_axis_input *input, tc_saturations *saturations) {
    return tc_it2_smc_step(settings, &state->law, input, saturations);
}

void tc_t1_smc_diagnose(const tc_t1_smc_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    tc_it2_smc_diagnose(&state->law, signals);
}
