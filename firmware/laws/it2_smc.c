#include "laws/it2_smc.h"

#define EFFECT_SCALE TC_RATIO(6, 10, 30)
#define LEAST_EFFECT TC_RATIO(6, 10, 26)

/* The axes take turns to run their networks, and in those turns the rules take turns to move their
 * means and widths. The product divides the tick's cycle. */
enum { AXIS_TURNS = 3, RULE_TURNS = 16 };

void tc_it2_smc_configure(tc_it2_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    tc_adaptive_smc_configure(&settings->sliding, setup, axis);
    settings->network = (tc_rule_settings){
        .spread = TC_RATIO(2, 10, 24),
        .exact = tc_setup_fixed(setup, TC_SMC_EXACT, 0) != 0,
        .grows = tc_setup_fixed(setup, TC_SMC_GROW, 0) != 0,
    };
    settings->leak = AXIS_TURNS * tc_weight_leak(setup);
    const tc_real per_drift = tc_real_divide(tc_real_whole(2 * AXIS_TURNS), authority);
    const tc_real per_effect = tc_real_multiply(authority, tc_real_ratio(10 * AXIS_TURNS, 6));
    settings->drift_step = tc_step_gain(setup, TC_SMC_GF + axis, per_drift, 30);
    settings->effect_step = tc_step_gain(setup, TC_SMC_GB + axis, per_effect, 30);
    settings->shape_step =
        tc_step_gain(setup, TC_SMC_GP + axis, tc_real_whole(AXIS_TURNS * RULE_TURNS), 24);
}

/* The angle over 0.35 rad and the rate over 1.5 rad/s. */
static void scale_inputs(int32_t inputs[TC_RULE_INPUTS], const tc_axis_input *input, int32_t rate) {
    const int32_t tilt = input->vehicle->tilt[input->axis];
    inputs[0] = tc_narrow_clip(tc_wide(tilt, TC_RATIO(100, 35, 26)), 32, TC_RULE_INPUT_LIMIT);
    inputs[1] = tc_narrow_clip(tc_wide(rate, TC_RATIO(2, 3, 31)), 32, TC_RULE_INPUT_LIMIT);
}

void tc_it2_smc_reset(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                      const tc_axis_input *input) {
    int32_t inputs[TC_RULE_INPUTS];
    scale_inputs(inputs, input, input->vehicle->gyro[input->axis]);
    tc_adaptive_smc_reset(&settings->sliding, &state->sliding, input);
    tc_rule_base_reset(&settings->network, &state->network, inputs);
    state->drift = 0;
    state->effect = TC_ONE(26);
}

static void learn(const tc_it2_smc_settings *settings, tc_rule_base *network,
                  const tc_rule_pass *pass, tc_smc_result result, tc_saturations *saturations) {
    const int32_t drift_step = tc_multiply(-settings->drift_step, result.teacher, 25, saturations);
    const int32_t effort = tc_round(tc_wide(result.teacher, result.torque), 27);
    const int32_t effect_step = tc_multiply(-settings->effect_step, effort, 25, saturations);
    for (int first = 0; first < TC_RULE_ENDS; first += TC_IT2_RULES) {
        tc_learn_leaky(&network->drift_weights[first], &pass->drift.basis[first],
                       (int)network->rules, drift_step, settings->leak);
        tc_learn_leaky(&network->effect_weights[first], &pass->effect.basis[first],
                       (int)network->rules, effect_step, settings->leak);
    }
}

int32_t tc_it2_smc_step(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    tc_smc_model model =
        tc_adaptive_smc_sense(&settings->sliding, &state->sliding, input, saturations);
    const int tick = (int)input->vehicle->tick;
    const bool has_turn = tick % AXIS_TURNS == input->axis;
    tc_rule_pass pass;
    if (has_turn) {
        scale_inputs(pass.inputs, input, model.rate);
        tc_rule_base_evaluate(&settings->network, &state->network, &pass);
        state->drift = pass.drift.output;
        state->effect = tc_max(TC_ONE(26) + tc_round(tc_wide(pass.effect.output, EFFECT_SCALE), 30),
                               LEAST_EFFECT);
    }
    model.drift = state->drift;
    model.effect = state->effect;
    const tc_smc_result result =
        tc_adaptive_smc_control(&settings->sliding, &state->sliding, input, &model, saturations);
    if (has_turn) {
        tc_rule_base_reshape(&settings->network, &state->network, &pass,
                             tick / AXIS_TURNS % RULE_TURNS,
                             tc_multiply(-settings->shape_step, result.teacher, 25, saturations));
        learn(settings, &state->network, &pass, result, saturations);
        if (!tc_axis_held(input)) {
            tc_rule_base_grow(&settings->network, &state->network, &pass);
        }
    }
    return result.torque;
}

void tc_it2_smc_diagnose(const tc_it2_smc_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->sliding.surface;
    signals[1] = state->drift;
    signals[2] = state->effect;
    signals[3] = state->sliding.switching;
    signals[4] = state->sliding.relative_switching;
    signals[5] = state->network.rules;
}
