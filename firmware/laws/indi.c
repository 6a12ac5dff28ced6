#include "laws/indi.h"

/* The formats of products. The terms of the torque are brought to the coarsest, Q_SUM. */
enum {
    Q_WANTED = TC_Q_INDI_RATE + TC_Q_RATE,
    Q_JERK_TERM = TC_Q_INDI_JERK + TC_Q_ANGULAR_JERK,
    Q_SUM = TC_Q_INDI_CHANGE + TC_Q_RATE,
};
_Static_assert(TC_Q_INDI_ACCELERATION + TC_Q_ANGULAR_ACCELERATION == Q_WANTED,
               "the acceleration's feed-forward is added to the rate's term unshifted");

void tc_indi_configure(tc_indi_settings *settings, tc_setup *setup, int axis) {
    const tc_real gain =
        tc_real_divide(tc_setup_get(setup, TC_IND_GAIN + axis), setup->authority[axis]);
    const tc_real lag = tc_real_multiply(tc_setup_get(setup, TC_IND_LAG + axis),
                                         tc_setup_get(setup, TC_AF_MOTOR_LAG));
    *settings = (tc_indi_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_IND_FILTER + axis)),
        .derivative_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_IND_D_FILTER + axis)),
        .motor_share = tc_lag_share(lag, setup->period),
        .angle_gain = tc_setup_fixed(setup, TC_IND_ANGLE + axis, TC_Q_ANGLE_GAIN),
        .rate_limit = tc_setup_fixed(setup, TC_ATT_RATE_MAX + axis, TC_Q_RATE),
        .rate_gain =
            tc_setup_fit(setup, tc_real_multiply(gain, tc_setup_get(setup, TC_IND_RATE + axis)),
                         TC_Q_INDI_RATE, TC_IND_RATE + axis),
        .change_gain = tc_setup_fit(setup, tc_real_divide(gain, setup->period), TC_Q_INDI_CHANGE,
                                    TC_IND_GAIN + axis),
        .acceleration_gain = tc_setup_fit(setup, gain, TC_Q_INDI_ACCELERATION, TC_IND_GAIN + axis),
        .jerk_gain = tc_setup_per_authority(setup, TC_IND_FF_JERK + axis, axis, TC_Q_INDI_JERK),
    };
}

void tc_indi_reset(const tc_indi_settings *settings, tc_indi_state *state,
                   const tc_axis_input *input) {
    (void)settings;
    *state = (tc_indi_state){.model = input->vehicle->applied[input->axis]};
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
    tc_biquad_settle(state->model_filter, state->model);
    tc_biquad_settle(state->acting_filter, state->model);
}

int32_t tc_indi_step(const tc_indi_settings *settings, tc_indi_state *state,
                     const tc_axis_input *input, tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter,
                                        vehicle->gyro[input->axis], saturations);
    const int32_t rate_change = tc_biquad_step_change(
        &settings->derivative_filter, state->derivative_filter, state->gyro_filter, saturations);

    /* The motor model passes through the same two filters, so that it has the same delay as the
     * measured acceleration. On
     * the ground it stays at 0, or the increments would wind up. */
    state->model = vehicle->airborne != 0
                       ? tc_lag(state->model, vehicle->applied[input->axis], settings->motor_share)
                       : 0;
    state->acting = tc_biquad_step(
        &settings->derivative_filter, state->acting_filter,
        tc_biquad_step(&settings->gyro_filter, state->model_filter, state->model, saturations),
        saturations);

    state->rate_error =
        tc_axis_rate_error(input, rate, settings->angle_gain, settings->rate_limit, saturations);
    const int64_t wanted = tc_wide(settings->rate_gain, state->rate_error) +
                           tc_wide(settings->acceleration_gain, input->acceleration);
    const int64_t sum =
        tc_round_wide(wanted, Q_WANTED - Q_SUM) +
        tc_round_wide(tc_wide(settings->jerk_gain, input->jerk), Q_JERK_TERM - Q_SUM) -
        tc_wide(settings->change_gain, rate_change) + tc_widen(state->acting, Q_SUM - TC_Q_TORQUE);
    return tc_narrow_clip(sum, Q_SUM - TC_Q_TORQUE, TC_FULL_TORQUE);
}

void tc_indi_diagnose(const tc_indi_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->rate_error;
    signals[1] = state->acting;
}
