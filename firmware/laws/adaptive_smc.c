#include "laws/adaptive_smc.h"

#include "math/elementary.h"

#define SWITCHING_MAX TC_RATIO(3, 10, 30)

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
    settings->surface[0] = tc_setup_fit(setup, tc_real_divide(first, third), 20, TC_SMC_K1 + axis);
    settings->surface[1] = tc_setup_fit(setup, tc_real_divide(second, third), 20, TC_SMC_K2 + axis);
}

void tc_adaptive_smc_configure(tc_adaptive_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real per_authority = tc_real_divide(tc_real_whole(1), authority);
    *settings = (tc_adaptive_smc_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_SMC_FILTER + axis)),
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .per_authority = tc_setup_fit(setup, per_authority, 29, TC_AF_INERTIA + axis),
        .feedback = {tc_setup_per_authority(setup, TC_SMC_K1 + axis, axis, 18),
                     tc_setup_per_authority(setup, TC_SMC_K2 + axis, axis, 20),
                     tc_setup_per_authority(setup, TC_SMC_K3 + axis, axis, 24)},
        .layer = tc_layer_configure(setup, TC_SMC_PHI + axis, 25),
        .switching_rest = tc_setup_fixed(setup, TC_SMC_K0 + axis, 30),
        .growth = {tc_step_gain(setup, TC_SMC_G1 + axis, per_authority, 32),
                   tc_step_gain(setup, TC_SMC_G2 + axis, authority, 28)},
    };
    configure_surface(settings, setup, axis);
}

void tc_adaptive_smc_reset(const tc_adaptive_smc_settings *settings, tc_adaptive_smc_state *state,
                           const tc_axis_input *input) {
    tc_saturations clipped = {0};
    *state = (tc_adaptive_smc_state){
        .integral = tc_clip(
            tc_divide(input->vehicle->applied[input->axis], settings->feedback[0], 22, &clipped),
            TC_ONE(30)),
        .switching = settings->switching_rest,
    };
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
}

/* K1 and K2 grow outside the boundary layer and leak at 1/s. */
static void adapt_switching(const tc_adaptive_smc_settings *settings, tc_adaptive_smc_state *state,
                            int32_t surface, int32_t control) {
    const int32_t outside = tc_max(tc_abs(surface) - settings->layer.width, 0);
    const int32_t effort = tc_round(tc_wide(outside, tc_min(tc_abs(control), TC_ONE(24))), 24);
    state->switching = tc_narrow_clip(
        tc_widen(state->switching - tc_multiply_high(state->switching - settings->switching_rest,
                                                     settings->period),
                 27) +
            tc_wide(settings->growth[0], outside),
        27, tc_max(SWITCHING_MAX, settings->switching_rest));
    state->relative_switching =
        tc_narrow_clip(tc_widen(state->relative_switching -
                                    tc_multiply_high(state->relative_switching, settings->period),
                                23) +
                           tc_wide(settings->growth[1], effort),
                       23, SWITCHING_MAX);
}

tc_smc_model tc_adaptive_smc_sense(const tc_adaptive_smc_settings *settings,
                                   tc_adaptive_smc_state *state, const tc_axis_input *input,
                                   tc_saturations *saturations) {
    const int32_t gyro = input->vehicle->gyro[input->axis];
    return (tc_smc_model){
        .rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter, gyro, saturations),
        .effect = TC_ONE(26),
    };
}

tc_smc_result tc_adaptive_smc_control(const tc_adaptive_smc_settings *settings,
                                      tc_adaptive_smc_state *state, const tc_axis_input *input,
                                      const tc_smc_model *model, tc_saturations *saturations) {
    const int32_t error = -input->error; /* the paper's sign */
    const int32_t rate_error = tc_subtract(input->rate, model->rate, saturations);
    state->surface = tc_narrow(tc_widen(rate_error, 24) + tc_wide(settings->surface[1], error) +
                                   tc_round_wide(tc_wide(settings->surface[0], state->integral), 2),
                               24, saturations);
    const int32_t demand =
        tc_narrow(/* Q20 */
                  tc_wide(input->acceleration, settings->per_authority) -
                      tc_widen(model->drift, 22) + tc_wide(settings->feedback[0], state->integral) +
                      tc_wide(settings->feedback[1], error) +
                      tc_wide(settings->feedback[2], rate_error),
                  29, saturations);
    const int32_t per_effect = tc_inverse(model->effect, 55); /* Q29 */
    const int32_t control = tc_multiply(demand, per_effect, 29, saturations);
    const int32_t side = tc_layer_side(&settings->layer, state->surface, 25);
    const int32_t push = tc_round(
        tc_widen(state->switching, 20) + tc_wide(state->relative_switching, tc_abs(control)), 30);
    const int32_t command = tc_narrow_clip(
        tc_widen(control, 29) + tc_wide(tc_round(tc_wide(push, side), 29), per_effect), 22,
        2 * TC_FULL_TORQUE);
    const int32_t torque = tc_clip(command, TC_FULL_TORQUE);

    /* Adapting fades out as the torque that is not given grows to 1/32 of the authority. Q22. */
    const int32_t unmet = tc_abs(command - torque) + tc_abs(input->vehicle->shortfall[input->axis]);
    const int32_t following = input->vehicle->airborne != 0 ? tc_max(TC_ONE(22) - unmet, 0) : 0;
    const int32_t teacher = tc_round(tc_wide(state->surface, following), 22);
    const int32_t taught_error = tc_round(tc_wide(error, following), 22);
    state->integral = tc_narrow_clip(
        tc_widen(state->integral, 30) + tc_wide(taught_error, settings->period), 30, TC_ONE(30));
    adapt_switching(settings, state, teacher, tc_clip(control, TC_ONE(20)) * 16);
    return (tc_smc_result){torque, teacher};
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
