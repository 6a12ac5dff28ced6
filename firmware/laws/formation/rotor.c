#include "laws/formation/rotor.h"

#include "math/filter.h"

enum {
    Q_STATE = TC_Q_ROTOR_STATE,
    Q_MODEL_SUM = TC_Q_ROTOR_MODEL + TC_Q_FORMATION,
};

#define TO_STATE TC_ONE(Q_STATE - TC_Q_FORMATION)
#define MAX_SPEED TC_WHOLE(125, Q_STATE)
#define MAX_ACCELERATION TC_WHOLE(100, Q_STATE)

void tc_rotor_configure(tc_rotor_settings *settings, tc_setup *setup) {
    const tc_real per_gain = tc_real_divide(tc_real_whole(1), tc_setup_get(setup, TC_FORM_Z_GAIN));
    *settings = (tc_rotor_settings){
        .period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE),
        .observer = tc_setup_fixed(setup, TC_FORM_OBSERVER, TC_Q_FORMATION),
        .limit = tc_setup_fixed(setup, TC_FORM_ACCEL, TC_Q_FORMATION),
        .lag_share = {tc_lag_share(tc_setup_get(setup, TC_FORM_LAG), setup->period),
                      tc_lag_share(tc_setup_get(setup, TC_FORM_LAG + 1), setup->period)},
        .damping = tc_setup_fixed(setup, TC_FORM_Z_DAMPING, TC_Q_ROTOR_MODEL),
        .spring = tc_setup_fixed(setup, TC_FORM_Z_SPRING, TC_Q_ROTOR_MODEL),
        .gain = tc_setup_fixed(setup, TC_FORM_Z_GAIN, TC_Q_ROTOR_MODEL),
        .per_gain = tc_setup_fit(setup, per_gain, TC_Q_ROTOR_MODEL, TC_FORM_Z_GAIN),
    };
}

void tc_rotor_reset(tc_rotor_state *state, const tc_member_input *input) {
    for (int axis = 0; axis < 3; axis++) {
        state->velocity[axis] = input->velocity[axis] * TO_STATE;
        state->lagged[axis] = 0;
    }
}

void tc_rotor_step(int32_t command[3], const int32_t wanted[3], const tc_rotor_settings *settings,
                   tc_rotor_state *state, const tc_member_input *input) {
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const bool vertical = axis == 2;
        const int32_t innovation =
            input->velocity[axis] - tc_round(state->velocity[axis], Q_STATE - TC_Q_FORMATION);
        /* The acceleration that needs no command: the disturbance, and the height model's own. */
        int64_t unforced =
            tc_wide(settings->observer, innovation) * TC_ONE(Q_MODEL_SUM - 2 * TC_Q_FORMATION);
        if (vertical) {
            unforced -= tc_wide(settings->damping, input->velocity[axis]) +
                        tc_wide(settings->spring, input->position[axis]);
        }
        const int32_t drift = tc_narrow_clip(unforced, Q_MODEL_SUM - Q_STATE, MAX_ACCELERATION);
        const int32_t needed = wanted[axis] - tc_round(drift, Q_STATE - TC_Q_FORMATION);
        command[axis] = vertical ? tc_narrow_clip(tc_wide(needed, settings->per_gain),
                                                  TC_Q_ROTOR_MODEL, settings->limit)
                                 : tc_clip(needed, settings->limit);
        state->lagged[axis] =
            tc_lag(state->lagged[axis], command[axis] * TO_STATE, settings->lag_share[vertical]);
        const int32_t forced =
            vertical ? tc_round(tc_wide(settings->gain, state->lagged[axis]), TC_Q_ROTOR_MODEL)
                     : state->lagged[axis];
        state->velocity[axis] =
            tc_clip(state->velocity[axis] + tc_round(tc_wide(forced, settings->period) +
                                                         tc_wide(drift, settings->period),
                                                     TC_Q_PERIOD),
                    MAX_SPEED);
    }
}
