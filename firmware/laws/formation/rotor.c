#include "laws/formation/rotor.h"

#include "math/filter.h"

#define MOST_SPEED (125 * TC_ONE(24))
#define MOST_ACCELERATION (100 * TC_ONE(24))

void tc_rotor_configure(tc_rotor_settings *settings, tc_setup *setup) {
    const tc_real per_gain = tc_real_divide(tc_real_whole(1), tc_setup_get(setup, TC_FORM_Z_GAIN));
    *settings = (tc_rotor_settings){
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .observer = tc_setup_fixed(setup, TC_FORM_OBSERVER, 16),
        .limit = tc_setup_fixed(setup, TC_FORM_ACCEL, 16),
        .lag_share = {tc_lag_share(tc_setup_get(setup, TC_FORM_LAG), setup->period),
                      tc_lag_share(tc_setup_get(setup, TC_FORM_LAG + 1), setup->period)},
        .damping = tc_setup_fixed(setup, TC_FORM_Z_DAMPING, 24),
        .spring = tc_setup_fixed(setup, TC_FORM_Z_SPRING, 24),
        .gain = tc_setup_fixed(setup, TC_FORM_Z_GAIN, 24),
        .per_gain = tc_setup_fit(setup, per_gain, 24, TC_FORM_Z_GAIN),
    };
}

void tc_rotor_reset(tc_rotor_state *state, const tc_member_input *input) {
    for (int axis = 0; axis < 3; axis++) {
        state->velocity[axis] = input->velocity[axis] * TC_ONE(8);
        state->lagged[axis] = 0;
    }
}

void tc_rotor_step(int32_t command[3], const int32_t wanted[3], const tc_rotor_settings *settings,
                   tc_rotor_state *state, const tc_member_input *input) {
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const bool vertical = axis == 2;
        const int32_t surprise = input->velocity[axis] - tc_round(state->velocity[axis], 8);
        int64_t unforced = tc_wide(settings->observer, surprise) * TC_ONE(8); /* Q40 */
        if (vertical) {
            unforced -= tc_wide(settings->damping, input->velocity[axis]) +
                        tc_wide(settings->spring, input->position[axis]);
        }
        const int32_t drift = tc_narrow_clip(unforced, 16, MOST_ACCELERATION); /* Q24 */
        const int32_t needed = wanted[axis] - tc_round(drift, 8);
        command[axis] =
            vertical ? tc_narrow_clip(tc_wide(needed, settings->per_gain), 24, settings->limit)
                     : tc_clip(needed, settings->limit);
        state->lagged[axis] =
            tc_lag(state->lagged[axis], command[axis] * TC_ONE(8), settings->lag_share[vertical]);
        const int32_t forced = vertical ? tc_round(tc_wide(settings->gain, state->lagged[axis]), 24)
                                        : state->lagged[axis];
        state->velocity[axis] = tc_clip(
            state->velocity[axis] +
                tc_round(tc_wide(forced, settings->period) + tc_wide(drift, settings->period), 32),
            MOST_SPEED);
    }
}
