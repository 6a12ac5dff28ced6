#include "laws/it2_smc.h"

#include "laws/it2_network.h"

#define SWITCHING_MAX TC_RATIO(3, 10, 30)
#define EFFECT_SCALE_Q29 TC_RATIO(6, 10, 29)

/* B^T P from A^T P + P A = -I, in closed form for the companion matrix of k. */
static void configure_surface(tc_it2_smc_settings *settings, tc_setup *setup, int axis) {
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

static int32_t step_gain(tc_setup *setup, int index, tc_real scale, int q) {
    return tc_setup_fit(setup, tc_real_multiply(tc_setup_per_tick(setup, index), scale), q, index);
}

void tc_it2_smc_configure(tc_it2_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real per_authority = tc_real_divide(tc_real_whole(1), authority);
    const tc_real per_layer =
        tc_real_divide(tc_real_whole(1), tc_setup_get(setup, TC_SMC_PHI + axis));
    *settings = (tc_it2_smc_settings){
        .gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_SMC_FILTER + axis)),
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .per_authority = tc_setup_fit(setup, per_authority, 29, TC_AF_INERTIA + axis),
        .feedback = {tc_setup_per_authority(setup, TC_SMC_K1 + axis, axis, 18),
                     tc_setup_per_authority(setup, TC_SMC_K2 + axis, axis, 20),
                     tc_setup_per_authority(setup, TC_SMC_K3 + axis, axis, 24)},
        .layer = tc_setup_fixed(setup, TC_SMC_PHI + axis, 25),
        .per_layer = tc_setup_fit(setup, per_layer, 20, TC_SMC_PHI + axis),
        .switching_rest = tc_setup_fixed(setup, TC_SMC_K0 + axis, 30),
        .growth = {step_gain(setup, TC_SMC_G1 + axis, per_authority, 32),
                   step_gain(setup, TC_SMC_G2 + axis, authority, 28)},
        .drift_step =
            step_gain(setup, TC_SMC_GF + axis, tc_real_add(per_authority, per_authority), 32),
        .effect_step = step_gain(setup, TC_SMC_GB + axis,
                                 tc_real_multiply(authority, tc_real_ratio(10, 6)), 32),
        .exact = tc_setup_fixed(setup, TC_SMC_EXACT, 0) != 0,
    };
    configure_surface(settings, setup, axis);
}

void tc_it2_smc_reset(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                      const tc_axis_input *input) {
    tc_saturations clipped = {0};
    *state = (tc_it2_smc_state){
        .integral = tc_clip(
            tc_divide(input->vehicle->applied[input->axis], settings->feedback[0], 22, &clipped),
            TC_ONE(30)),
        .switching = settings->switching_rest,
    };
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
}

/* A gradient step (Q30) and a leak of 0.05/s, rounded together so that a small leak is not lost. */
static void learn(const tc_it2_smc_settings *settings, int32_t weights[TC_IT2_RULES],
                  const int32_t basis[TC_IT2_RULES], int32_t step) {
    const int32_t leak = -settings->period / 20;
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        const int32_t change =
            tc_round(tc_wide(step, basis[rule]) + tc_wide(leak, weights[rule]), 32);
        weights[rule] = tc_clip(weights[rule] + change, TC_ONE(26) - 1);
    }
}

/* K1 and K2 grow outside the boundary layer and leak at 1/s. */
static void adapt_switching(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                            int32_t surface, int32_t control) {
    const int32_t outside = tc_max(tc_abs(surface) - settings->layer, 0);
    const int32_t effort = tc_round(tc_wide(outside, tc_min(tc_abs(control), TC_ONE(24))), 24);
    state->switching = tc_narrow_clip(
        tc_widen(state->switching - tc_multiply_high(state->switching - settings->switching_rest,
                                                     settings->period),
                 27) +
            tc_wide(settings->growth[0], outside),
        27, SWITCHING_MAX);
    state->relative_switching =
        tc_narrow_clip(tc_widen(state->relative_switching -
                                    tc_multiply_high(state->relative_switching, settings->period),
                                23) +
                           tc_wide(settings->growth[1], effort),
                       23, SWITCHING_MAX);
}

int32_t tc_it2_smc_step(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter,
                                        vehicle->gyro[input->axis], saturations);
    const int32_t error = -input->error; /* the paper's sign */
    const int32_t rate_error = tc_subtract(input->rate, rate, saturations);

    tc_it2_firing firing;
    int32_t drift_basis[TC_IT2_RULES], effect_basis[TC_IT2_RULES];
    tc_it2_fire_two(&firing,
                    tc_round(tc_wide(vehicle->tilt[input->axis], TC_RATIO(100, 35, 28)), 31),
                    tc_narrow_clip(tc_wide(rate, TC_RATIO(2, 3, 31)), 29, TC_ONE(28)));
    tc_it2_reduce(drift_basis, &firing, state->drift_weights, settings->exact);
    tc_it2_reduce(effect_basis, &firing, state->effect_weights, settings->exact);
    state->drift = tc_it2_output(state->drift_weights, drift_basis);
    state->effect =
        tc_max(TC_ONE(29) + tc_round(tc_wide(tc_it2_output(state->effect_weights, effect_basis),
                                             EFFECT_SCALE_Q29),
                                     26),
               TC_RATIO(6, 10, 29));

    state->surface = tc_narrow(tc_widen(rate_error, 24) + tc_wide(settings->surface[1], error) +
                                   tc_round_wide(tc_wide(settings->surface[0], state->integral), 2),
                               24, saturations);
    const int32_t demand =
        tc_narrow(/* Q20 */
                  tc_wide(input->acceleration, settings->per_authority) -
                      tc_widen(state->drift, 22) + tc_wide(settings->feedback[0], state->integral) +
                      tc_wide(settings->feedback[1], error) +
                      tc_wide(settings->feedback[2], rate_error),
                  29, saturations);
    const int32_t control = tc_divide(demand, state->effect, 29, saturations);
    const int32_t side =
        tc_round(tc_wide(tc_clip(state->surface, settings->layer), settings->per_layer), 16);
    const int32_t push = tc_round(
        tc_widen(state->switching, 20) + tc_wide(state->relative_switching, tc_abs(control)), 30);
    const int32_t torque = tc_narrow_clip(
        (int64_t)control * 128 +
            tc_widen(tc_divide(tc_round(tc_wide(push, side), 29), state->effect, 29, saturations),
                     7),
        0, TC_FULL_TORQUE);

    const bool frozen = tc_abs(torque) == TC_FULL_TORQUE || vehicle->shortfall[input->axis] != 0 ||
                        vehicle->airborne == 0;
    const int32_t teacher = frozen ? 0 : state->surface;
    if (!frozen) {
        state->integral = tc_narrow_clip(
            tc_widen(state->integral, 30) + tc_wide(error, settings->period), 30, TC_ONE(30));
    }
    adapt_switching(settings, state, teacher, tc_clip(control, TC_ONE(20)) * 16);
    learn(settings, state->drift_weights, drift_basis,
          tc_multiply(-settings->drift_step, teacher, 27, saturations));
    learn(settings, state->effect_weights, effect_basis,
          tc_multiply(-settings->effect_step, tc_multiply(teacher, torque, 27, saturations), 27,
                      saturations));
    return torque;
}

void tc_it2_smc_diagnose(const tc_it2_smc_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->surface;
    signals[1] = state->drift;
    signals[2] = state->effect;
    signals[3] = state->switching;
    signals[4] = state->relative_switching;
}
