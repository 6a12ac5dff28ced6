#include "laws/adaptive_smc.h"

#include "math/elementary.h"

enum {
    Q_INTEGRAL = TC_Q_ADAPTIVE_SMC_INTEGRAL,
    Q_SWITCHING = TC_Q_ADAPTIVE_SMC_SWITCHING, /* K1 and K2 */
    Q_CONTROL = 20,    /* uc, in authorities. Before it is limited, it may be hundreds. */
    Q_EFFORT = 24,     /* uc within +-1, as it drives K2 */
    Q_PER_EFFECT = 29, /* 1 / b, below 1.7 */
    /* The formats of sums of products. */
    Q_SURFACE_SUM = TC_Q_SMC_SURFACE_GAIN + TC_Q_ANGLE,
    Q_DEMAND_SUM = TC_Q_SMC_K2 + TC_Q_ANGLE,
    Q_K1_STEP = TC_Q_SMC_G1 + TC_Q_RATE,
    Q_K2_STEP = TC_Q_SMC_G2 + TC_Q_RATE,
    /* Adapting stops at an unmet torque of 1/32. In this format, that torque reads as 1. */
    Q_FADE = TC_Q_TORQUE - 5,
};
_Static_assert(TC_Q_SMC_K1 + Q_INTEGRAL == Q_DEMAND_SUM &&
                   TC_Q_SMC_K3 + TC_Q_RATE == Q_DEMAND_SUM &&
                   TC_Q_SMC_PER_AUTHORITY + TC_Q_ANGULAR_ACCELERATION == Q_DEMAND_SUM,
               "the terms of the demand are added unshifted");

#define SWITCHING_MAX TC_PERCENT(30, Q_SWITCHING)
#define INTEGRAL_LIMIT TC_RATIO(1, 2, Q_INTEGRAL) /* rad s */

/* B^T P from A^T P + P A = -I, in closed form for the companion matrix of k. */
static void configure_surface(tc_adaptive_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real k1 = tc_setup_get(setup, TC_SMC_K1 + axis);
    const tc_real k2 = tc_setup_get(setup, TC_SMC_K2 + axis);
    const tc_real k3 = tc_setup_get(setup, TC_SMC_K3 + axis);
    const tc_real one = tc_real_whole(1);
    const tc_real margin = tc_real_subtract(tc_real_multiply(k2, k3), k1);
    if (margin.mantissa <= 0) { /* A is not stable */
        tc_setup_refuse(setup, TC_SMC_K1 + axis);
    }
    const tc_real first = tc_real_divide(one, k1);
    const tc_real second = tc_real_divide(
        tc_real_add(tc_real_add(k1, k3), tc_real_multiply(first, tc_real_multiply(k3, k3))),
        margin);
    const tc_real third = tc_real_divide(tc_real_add(second, one), k3);
    settings->surface[0] =
        tc_setup_fit(setup, tc_real_divide(first, third), TC_Q_SMC_SURFACE_GAIN, TC_SMC_K1 + axis);
    settings->surface[1] =
        tc_setup_fit(setup, tc_real_divide(second, third), TC_Q_SMC_SURFACE_GAIN, TC_SMC_K2 + axis);
}

void tc_adaptive_smc_configure(tc_adaptive_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real per_authority = tc_real_divide(tc_real_whole(1), authority);
    *settings = (tc_adaptive_smc_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_SMC_FILTER + axis)),
        .period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE),
        .per_authority =
            tc_setup_fit(setup, per_authority, TC_Q_SMC_PER_AUTHORITY, TC_AF_INERTIA + axis),
        .feedback = {tc_setup_per_authority(setup, TC_SMC_K1 + axis, axis, TC_Q_SMC_K1),
                     tc_setup_per_authority(setup, TC_SMC_K2 + axis, axis, TC_Q_SMC_K2),
                     tc_setup_per_authority(setup, TC_SMC_K3 + axis, axis, TC_Q_SMC_K3)},
        .layer = tc_layer_configure(setup, TC_SMC_PHI + axis, TC_Q_RATE),
        .switching_rest = tc_setup_fixed(setup, TC_SMC_K0 + axis, Q_SWITCHING),
        .growth = {tc_step_gain(setup, TC_SMC_G1 + axis, per_authority, TC_Q_SMC_G1),
                   tc_step_gain(setup, TC_SMC_G2 + axis, authority, TC_Q_SMC_G2)},
    };
    configure_surface(settings, setup, axis);
}

/* The integral starts where k1 times it is the torque that holds the vehicle in trim. */
void tc_adaptive_smc_reset(const tc_adaptive_smc_settings *settings, tc_adaptive_smc_state *state,
                           const tc_axis_input *input) {
    tc_saturations clipped = {0};
    *state = (tc_adaptive_smc_state){
        .integral = tc_clip(tc_divide(input->vehicle->applied[input->axis], settings->feedback[0],
                                      Q_INTEGRAL + TC_Q_SMC_K1 - TC_Q_TORQUE, &clipped),
                            INTEGRAL_LIMIT),
        .switching = settings->switching_rest,
    };
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
}

/* K1 and K2 grow only outside the boundary layer, and leak at 1/s. The paper's only grow, so sensor
 * noise would drive them up without end. `control` is in Q_EFFORT. */
static void adapt_switching(const tc_adaptive_smc_settings *settings, tc_adaptive_smc_state *state,
                            int32_t surface, int32_t control) {
    const int32_t outside = tc_max(tc_abs(surface) - settings->layer.width, 0);
    const int32_t effort =
        tc_round(tc_wide(outside, tc_min(tc_abs(control), TC_ONE(Q_EFFORT))), Q_EFFORT);
    const int32_t k1 =
        state->switching -
        tc_multiply_high(state->switching - settings->switching_rest, settings->period);
    state->switching = tc_narrow_clip(
        tc_widen(k1, Q_K1_STEP - Q_SWITCHING) + tc_wide(settings->growth[0], outside),
        Q_K1_STEP - Q_SWITCHING, tc_max(SWITCHING_MAX, settings->switching_rest));
    const int32_t k2 =
        state->relative_switching - tc_multiply_high(state->relative_switching, settings->period);
    state->relative_switching =
        tc_narrow_clip(tc_widen(k2, Q_K2_STEP - Q_SWITCHING) + tc_wide(settings->growth[1], effort),
                       Q_K2_STEP - Q_SWITCHING, SWITCHING_MAX);
}

tc_smc_model tc_adaptive_smc_sense(const tc_adaptive_smc_settings *settings,
                                   tc_adaptive_smc_state *state, const tc_axis_input *input,
                                   tc_saturations *saturations) {
    const int32_t gyro = input->vehicle->gyro[input->axis];
    return (tc_smc_model){
        .rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter, gyro, saturations),
        .effect = TC_ONE(TC_Q_SMC_EFFECT),
    };
}

tc_smc_result tc_adaptive_smc_control(const tc_adaptive_smc_settings *settings,
                                      tc_adaptive_smc_state *state, const tc_axis_input *input,
                                      const tc_smc_model *model, tc_saturations *saturations) {
    const int32_t error = -input->error; /* the paper's sign */
    const int32_t rate_error = tc_subtract(input->rate, model->rate, saturations);
    const int64_t surface =
        tc_widen(rate_error, Q_SURFACE_SUM - TC_Q_RATE) + tc_wide(settings->surface[1], error) +
        tc_round_wide(tc_wide(settings->surface[0], state->integral), Q_INTEGRAL - TC_Q_ANGLE);
    state->surface = tc_narrow(surface, Q_SURFACE_SUM - TC_Q_RATE, saturations);

    /* uc = (yd'' - f + k . E) / b */
    const int64_t demand_sum = tc_wide(input->acceleration, settings->per_authority) -
                               tc_widen(model->drift, Q_DEMAND_SUM - TC_Q_TORQUE) +
                               tc_wide(settings->feedback[0], state->integral) +
                               tc_wide(settings->feedback[1], error) +
                               tc_wide(settings->feedback[2], rate_error);
    const int32_t demand = tc_narrow(demand_sum, Q_DEMAND_SUM - Q_CONTROL, saturations);
    const int32_t per_effect = tc_inverse(model->effect, TC_Q_SMC_EFFECT + Q_PER_EFFECT);
    const int32_t control = tc_multiply(demand, per_effect, Q_PER_EFFECT, saturations);

    /* u = uc + (K1 + K2 |uc|) sat(sigma / phi) / b */
    const int32_t side = tc_layer_side(&settings->layer, state->surface, TC_Q_RATE);
    const int32_t gain = tc_round(tc_widen(state->switching, Q_CONTROL) +
                                      tc_wide(state->relative_switching, tc_abs(control)),
                                  Q_SWITCHING);
    const int64_t sum = tc_widen(control, Q_PER_EFFECT) +
                        tc_wide(tc_round(tc_wide(gain, side), TC_Q_LAYER_SIDE), per_effect);
    const int32_t command =
        tc_narrow_clip(sum, Q_CONTROL + Q_PER_EFFECT - TC_Q_TORQUE, 2 * TC_FULL_TORQUE);
    const int32_t torque = tc_clip(command, TC_FULL_TORQUE);

    /* Against wind-up, integrating and adapting fade out as the torque that is not given grows. */
    const int32_t unmet = tc_abs(command - torque) + tc_abs(input->vehicle->shortfall[input->axis]);
    const int32_t fade = input->vehicle->airborne != 0 ? tc_max(TC_ONE(Q_FADE) - unmet, 0) : 0;
    const int32_t learning_error = tc_round(tc_wide(state->surface, fade), Q_FADE);
    const int32_t faded_error = tc_round(tc_wide(error, fade), Q_FADE);
    const int shift = TC_Q_ANGLE + TC_Q_PERIOD - Q_INTEGRAL;
    state->integral =
        tc_narrow_clip(tc_widen(state->integral, shift) + tc_wide(faded_error, settings->period),
                       shift, INTEGRAL_LIMIT);
    adapt_switching(settings, state, learning_error,
                    tc_clip(control, TC_ONE(Q_CONTROL)) * TC_ONE(Q_EFFORT - Q_CONTROL));
    return (tc_smc_result){torque, learning_error};
}

int32_t tc_adaptive_smc_step(const tc_adaptive_smc_settings *settings, tc_adaptive_smc_state *state,
                             const tc_axis_input *input, tc_saturations *saturations) {
    const tc_smc_model model = tc_adaptive_smc_sense(settings, state, input, saturations);
    return tc_adaptive_smc_control(settings, state, input, &model, saturations).torque;
}

void tc_adaptive_smc_diagnose(const tc_adaptive_smc_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->surface;
    signals[1] = state->switching;
    signals[2] = state->relative_switching;
}
