/* Implements laws/own.h with a user's law. It is compiled after that law's source, in the same
 * translation unit, so it can call the law's static functions. */
#ifndef TC_OWN_ADAPTER_H
#define TC_OWN_ADAPTER_H

#include "own/law.h"
#include "tables/own_parameters.c"

_Static_assert(sizeof(law_settings) <= sizeof(tc_own_settings),
               "law_settings may hold 32 words of 32 bits at most");

const bool tc_own_linked = true;

#if __STDC_HOSTED__
#include "own/sandbox.h"
#else
void tc_own_configure(tc_own_settings *settings, tc_setup *setup, int axis) {
    law_configure((law_settings *)settings, setup, axis);
}
#endif

void tc_own_reset(const tc_own_settings *settings, tc_own_state *state,
                  const tc_axis_input *input) {
    *(law_state *)state = (law_state){0};
    law_reset((const law_settings *)settings, (law_state *)state, input);
}

/* The mixer relies on the limit, so it is not left to the law. */
int32_t tc_own_step(const tc_own_settings *settings, tc_own_state *state,
                    const tc_axis_input *input, tc_saturations *saturations) {
    return tc_clip(law_step((const law_settings *)settings, (law_state *)state, input, saturations),
                   TC_FULL_TORQUE);
}

void tc_own_diagnose(const tc_own_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    (void)state, (void)signals;
    TC_OWN_REPORT((const law_state *)state, signals)
}

#endif
