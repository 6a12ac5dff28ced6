#include "laws/cascade.h"

enum {
    Q_INTEGRAL = TC_Q_CASCADE_INTEGRAL,
    Q_PER_FADE_RATE = 32,
    /* The formats of products. The terms of the torque are brought to the coarsest, Q_SUM. */
    Q_PROPORTIONAL_TERM = TC_Q_CASCADE_P + TC_Q_RATE,
    Q_JERK_TERM = TC_Q_CASCADE_FF_JERK + TC_Q_ANGULAR_JERK,
    Q_SUM = TC_Q_CASCADE_D + TC_Q_RATE,
    Q_INTEGRAL_STEP = TC_Q_CASCADE_I + TC_Q_RATE,
};
_Static_assert(TC_Q_CASCADE_FF_ACCEL + TC_Q_ANGULAR_ACCELERATION == Q_PROPORTIONAL_TERM,
               "the acceleration's feed-forward is added to the proportional term unshifted");

#define INTEGRAL_LIMIT TC_PERCENT(50, Q_INTEGRAL) /* of the authority */
#define FADE_RATE TC_DEGREES(400, TC_Q_RATE)
#define PER_FADE_RATE TC_RECIPROCAL(FADE_RATE, TC_Q_RATE, Q_PER_FADE_RATE)

void tc_cascade_configure(tc_cascade_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    *settings = (tc_cascade_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_CAS_FILTER + axis)),
        .derivative_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_CAS_D_FILTER + axis)),
        .angle_gain = tc_setup_fixed(setup, TC_CAS_ANGLE + axis, TC_Q_ANGLE_GAIN),
        .rate_limit = tc_setup_fixed(setup, TC_ATT_RATE_MAX + axis, TC_Q_RATE),
        .proportional = tc_setup_per_authority(setup, TC_CAS_P + axis, axis, TC_Q_CASCADE_P),
        .integral = tc_setup_fit(
            setup, tc_real_divide(tc_setup_per_tick(setup, TC_CAS_I + axis), authority),
            TC_Q_CASCADE_I, TC_CAS_I + axis),
        .derivative = tc_setup_fit(setup,
                                   tc_real_divide(tc_setup_get(setup, TC_CAS_D + axis),
                                                  tc_real_multiply(setup->period, authority)),
                                   TC_Q_CASCADE_D, TC_CAS_D + axis),
        .acceleration_gain =
            tc_setup_per_authority(setup, TC_CAS_FF_ACCEL + axis, axis, TC_Q_CASCADE_FF_ACCEL),
        .jerk_gain =
            tc_setup_per_authority(setup, TC_CAS_FF_JERK + axis, axis, TC_Q_CASCADE_FF_JERK),
    };
}

/* The integrator starts at the torque that holds the vehicle in trim, so taking over is smooth. */
void tc_cascade_reset(const tc_cascade_settings *settings, tc_cascade_state *state,
                      const tc_axis_input *input) {
    (void)settings;
    const int32_t scale = TC_ONE(Q_INTEGRAL - TC_Q_TORQUE);
    *state = (tc_cascade_state){
        .integral = scale * tc_clip(input->vehicle->applied[input->axis], INTEGRAL_LIMIT / scale),
    };
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
}

/* Integrates the rate error, with two guards against wind-up. `saturated` has the sign of any
 * torque that could not be given, and the integrator does not grow in that direction. A large rate
 * error comes from a fast manoeuvre rather than from a steady disturbance, and integrating it would
 * cause an overshoot afterwards, so the gain fades by 1 - (error / FADE_RATE)^2. */
static void integrate(const tc_cascade_settings *settings, tc_cascade_state *state,
                      int32_t saturated) {
    if (saturated != 0 && (saturated > 0) == (state->rate_error > 0)) {
        return;
    }
    const int32_t error = tc_clip(state->rate_error, FADE_RATE);
    const int32_t ratio =
        tc_round(tc_wide(error, PER_FADE_RATE), TC_Q_RATE + Q_PER_FADE_RATE - TC_Q_UNIT);
    const int32_t fade = TC_ONE(TC_Q_UNIT) - tc_round(tc_square(ratio), TC_Q_UNIT);
    state->integral =
        tc_narrow_clip(tc_widen(state->integral, Q_INTEGRAL_STEP - Q_INTEGRAL) +
                           tc_wide(settings->integral, tc_round(tc_wide(error, fade), TC_Q_UNIT)),
                       Q_INTEGRAL_STEP - Q_INTEGRAL, INTEGRAL_LIMIT);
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

    const int64_t proportional = tc_wide(settings->proportional, state->rate_error) +
                                 tc_wide(settings->acceleration_gain, input->acceleration);
    const int64_t sum =
        tc_round_wide(proportional, Q_PROPORTIONAL_TERM - Q_SUM) +
        tc_round_wide(tc_wide(settings->jerk_gain, input->jerk), Q_JERK_TERM - Q_SUM) -
        tc_wide(settings->derivative, rate_change) + tc_widen(state->integral, Q_SUM - Q_INTEGRAL);
    const int32_t torque = tc_narrow_clip(sum, Q_SUM - TC_Q_TORQUE, TC_FULL_TORQUE);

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
