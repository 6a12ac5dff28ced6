/* The stub that is linked when there is no user's law. ATT_LAW cannot choose it. */
#include "laws/own.h"

const bool tc_own_linked = false;

void tc_own_configure(tc_own_settings *settings, tc_setup *setup, int axis) {
    (void)settings, (void)setup, (void)axis;
}

void tc_own_reset(const tc_own_settings *settings, tc_own_state *state,
                  const tc_axis_input *input) {
    (void)settings, (void)state, (void)input;
}

int32_t tc_own_step(const tc_own_settings *settings, tc_own_state *state,
                    const tc_axis_input *input, tc_saturations *saturations) {
    (void)settings, (void)state, (void)input, (void)saturations;
    return 0;
}

void tc_own_diagnose(const tc_own_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    (void)state;
    signals[0] = 0;
}
