#include "laws/cascade_position.h"

#include "math/filter.h"

#define INTEGRAL_LIMIT (16 * TC_GRAVITY_Q22)

void tc_cascade_position_configure(tc_cascade_position_settings *settings, tc_setup *setup,
                                   int axis) {
    const int p = tc_position_gain(TC_CASP_P, axis), i = tc_position_gain(TC_CASP_I, axis);
    const int d = tc_position_gain(TC_CASP_D, axis);
    const tc_real cutoff =
        tc_real_multiply(tc_real_from_wide(TC_PI_Q29, 28), tc_setup_get(setup, TC_CASP_D_FILTER));
    *settings = (tc_cascade_position_settings){
        .position_gain = tc_setup_fixed(setup, tc_position_gain(TC_CASP_POSITION, axis), 22),
        .proportional = tc_setup_fixed(setup, p, 22),
        .integral = tc_setup_fit(setup, tc_setup_per_tick(setup, i), 27, i),
        .derivative =
            tc_setup_fit(setup, tc_real_divide(tc_setup_get(setup, d), setup->period), 18, d),
        .derivative_share = tc_lag_share(tc_real_divide(tc_real_whole(1), cutoff), setup->period),
        .unwinding =
            tc_setup_fit(setup, tc_real_divide(tc_real_whole(2), tc_setup_get(setup, p)), 22, p),
    };
}

void tc_cascade_position_reset(tc_cascade_position_state *state, const tc_position_input *input,
                               int axis, int32_t trim) {
    *state = (tc_cascade_position_state){
        .last_velocity = input->velocity[axis],
        .integral = 16 * tc_clip(trim, INTEGRAL_LIMIT / 16),
    };
}

int32_t tc_cascade_position_step(const tc_cascade_position_settings *settings,
                                 tc_cascade_position_state states[3],
                                 const tc_position_input *input, int axis,
                                 tc_saturations *saturations) {
    tc_cascade_position_state *state = &states[axis];
    const int32_t change =
        tc_narrow_clip(16 * ((int64_t)input->velocity[axis] - state->last_velocity), 0, TC_ONE(30));
    state->velocity_change = tc_lag(state->velocity_change, change, settings->derivative_share);
    state->last_velocity = input->velocity[axis];

    int32_t miss = -input->velocity_error[axis] -
                   tc_multiply(settings->position_gain, input->error[axis], 22, saturations);
    const int32_t acceleration =
        tc_narrow_clip(tc_widen(input->acceleration[axis] + tc_round(state->integral, 4), 22) +
                           tc_wide(settings->proportional, miss) -
                           tc_wide(settings->derivative, state->velocity_change),
                       22, TC_ACCELERATION_LIMIT);

    /* Horizontally the unmet acceleration unwinds the integrator. Vertically it only stops it. */
    const int32_t shortfall = input->shortfall[axis];
    if (axis != TC_DOWN) {
        miss -= tc_narrow_clip(tc_wide(settings->unwinding, shortfall), 22, TC_ONE(29));
    } else if (shortfall != 0 && (shortfall > 0) == (miss > 0)) {
        miss = 0;
    }
    state->integral = tc_narrow_clip(
        tc_widen(state->integral, 23) + tc_wide(settings->integral, miss), 23, INTEGRAL_LIMIT);
    return acceleration;
}
