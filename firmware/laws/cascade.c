#include "laws/cascade.h"

#define INTEGRAL_LIMIT TC_RATIO(1, 2, 30)
/* The integrator fades out toward a rate error of 400 degrees a second. */
#define FADE_RATE_Q25 INT32_C(234254127)
#define PER_FADE_RATE_Q32 INT32_C(615208748)

void tc_cascade_configure(tc_cascade_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    *settings = (tc_cascade_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_CAS_FILTER + axis)),
        .derivative_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_CAS_D_FILTER + axis)),
        .angle_gain = tc_setup_fixed(setup, TC_CAS_ANGLE + axis, 24),
        .rate_limit = tc_setup_fixed(setup, TC_ATT_RATE_MAX + axis, 25),
        .proportional = tc_setup_per_authority(setup, TC_CAS_P + axis, axis, 23),
        .integral = tc_setup_fit(
            setup, tc_real_divide(tc_setup_per_tick(setup, TC_CAS_I + axis), authority), 28,
            TC_CAS_I + axis),
        .derivative = tc_setup_fit(setup,
                                   tc_real_divide(tc_setup_get(setup, TC_CAS_D + axis),
                                                  tc_real_multiply(setup->period, authority)),
                                   19, TC_CAS_D + axis),
        .acceleration_gain = tc_setup_per_authority(setup, TC_CAS_FF_ACCEL + axis, axis, 28),
        .jerk_gain = tc_setup_per_authority(setup, TC_CAS_FF_JERK + axis, axis, 32),
    };
}

void tc_cascade_reset(const tc_cascade_settings *settings, tc_cascade_state *state,
                      const tc_axis_input *input) {
    (void)settings;
    *state = (tc_cascade_state){
        .integral = 8 * tc_clip(input->vehicle->applied[input->axis], INTEGRAL_LIMIT / 8),
    };
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
}

/* It never pushes further the way that the mixer already cannot go. */
static void integrate(const tc_cascade_settings *settings, tc_cascade_state *state,
                      int32_t blocked) {
    if (blocked != 0 && (blocked > 0) == (state->rate_error > 0)) {
        return;
    }
    const int32_t error = tc_clip(state->rate_error, FADE_RATE_Q25);
    const int32_t share = tc_round(tc_wide(error, PER_FADE_RATE_Q32), 27); /* Q30 */
    const int32_t fade = TC_ONE(30) - tc_round(tc_square(share), 30);
    state->integral =
        tc_narrow_clip(tc_widen(state->integral, 23) +
                           tc_wide(settings->integral, tc_round(tc_wide(error, fade), 30)),
                       23, INTEGRAL_LIMIT);
}

int32_t tc_cascade_step(const tc_cascade_settings *settings, tc_cascade_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter,
                                        vehicle->gyro[input->axis], saturations);
    const int32_t rate_change = tc_biquad_step_change(
        &settings->derivative_filter, state->derivative_filter, state->gyro_filter, saturations);
    state->rate_error =
        tc_axis_rate_error(input, rate, settings->angle_gain, settings->rate_limit, saturations);

    const int64_t fast = tc_wide(settings->proportional, state->rate_error) +
                         tc_wide(settings->acceleration_gain, input->acceleration); /* Q48 */
    const int64_t sum =
        tc_round_wide(fast, 4) + tc_round_wide(tc_wide(settings->jerk_gain, input->jerk), 2) -
        tc_wide(settings->derivative, rate_change) + tc_widen(state->integral, 14); /* Q44 */
    const int32_t torque = tc_narrow_clip(sum, 17, TC_FULL_TORQUE);

    if (vehicle->airborne == 0) {
        state->integral = 0;
    } else {
        integrate(settings, state,
                  tc_abs(torque) == TC_FULL_TORQUE ? torque : vehicle->shortfall[input->axis]);
    }
    return torque;
}

void tc_cascade_diagnose(const tc_cascade_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->rate_error;
    signals[1] = state->integral;
}
