#include "laws/it2_smc.h"

/* The network gives f in halves of the authority, and b - 1 in units of EFFECT_SCALE. */
_Static_assert(TC_Q_WEIGHT + 1 == TC_Q_TORQUE, "the network's output is the drift with no shift");
#define EFFECT_SCALE TC_PERCENT(60, TC_Q_UNIT)
#define MIN_EFFECT TC_PERCENT(60, TC_Q_SMC_EFFECT) /* the law divides by b */

/* What scales each input to about +-1: 1 / 0.35 for the sine of the tilt, and 1 / (1.5 rad/s). */
#define PER_TILT TC_RATIO(100, 35, TC_Q_RULE_INPUT + TC_Q_HIGH - TC_Q_UNIT)
#define PER_RATE TC_RATIO(10, 15, TC_Q_RULE_INPUT + TC_Q_HIGH - TC_Q_RATE)

/* To save instructions, one axis runs its network in each tick, and moves the means and widths of
 * one rule. The product of the two counts must divide TC_TICK_CYCLE. */
enum { AXIS_TURNS = 3, RULE_TURNS = 16 };

void tc_it2_smc_configure(tc_it2_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    tc_adaptive_smc_configure(&settings->sliding, setup, axis);
    settings->network = (tc_rule_settings){
        .spread = TC_PERCENT(20, TC_Q_RULE_INPUT),
        .exact = tc_setup_fixed(setup, TC_SMC_EXACT, 0) != 0,
        .grows = tc_setup_fixed(setup, TC_SMC_GROW, 0) != 0,
    };
    settings->leak = AXIS_TURNS * tc_weight_leak(setup);
    const tc_real per_drift = tc_real_divide(tc_real_whole(2 * AXIS_TURNS), authority);
    const tc_real per_effect = tc_real_multiply(authority, tc_real_ratio(10 * AXIS_TURNS, 6));
    settings->drift_step = tc_step_gain(setup, TC_SMC_GF + axis, per_drift, TC_Q_LEARNING_STEP);
    settings->effect_step = tc_step_gain(setup, TC_SMC_GB + axis, per_effect, TC_Q_LEARNING_STEP);
    settings->shape_step = tc_step_gain(setup, TC_SMC_GP + axis,
                                        tc_real_whole(AXIS_TURNS * RULE_TURNS), TC_Q_RULE_STEP);
}

static void scale_inputs(int32_t inputs[TC_RULE_INPUTS], const tc_axis_input *input, int32_t rate) {
    const int32_t tilt = input->vehicle->tilt[input->axis];
    inputs[0] = tc_narrow_clip(tc_wide(tilt, PER_TILT), TC_Q_HIGH, TC_RULE_INPUT_LIMIT);
    inputs[1] = tc_narrow_clip(tc_wide(rate, PER_RATE), TC_Q_HIGH, TC_RULE_INPUT_LIMIT);
}

void tc_it2_smc_reset(const tc_it2_smc_settings *settings, tc_it2_smc_state *state,
                      const tc_axis_input *input) {
    int32_t inputs[TC_RULE_INPUTS];
    scale_inputs(inputs, input, input->vehicle->gyro[input->axis]);
    tc_adaptive_smc_reset(&settings->sliding, &state->sliding, input);
    tc_rule_base_reset(&settings->network, &state->network, inputs);
    state->drift = 0;
    state->effect = TC_ONE(TC_Q_SMC_EFFECT);
}

static void learn(const tc_it2_smc_settings *settings, tc_rule_base *network,
                  const tc_rule_pass *pass, tc_smc_result result, tc_saturations *saturations) {
    const int32_t drift_step =
        tc_multiply(-settings->drift_step, result.learning_error, TC_Q_RATE, saturations);
    const int32_t effort = tc_round(tc_wide(result.learning_error, result.torque), TC_Q_TORQUE);
    const int32_t effect_step = tc_multiply(-settings->effect_step, effort, TC_Q_RATE, saturations);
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
        state->effect =
            tc_max(TC_ONE(TC_Q_SMC_EFFECT) + tc_round(tc_wide(pass.effect.output, EFFECT_SCALE),
                                                      TC_Q_WEIGHT + TC_Q_UNIT - TC_Q_SMC_EFFECT),
                   MIN_EFFECT);
    }
    model.drift = state->drift;
    model.effect = state->effect;
    const tc_smc_result result =
        tc_adaptive_smc_control(&settings->sliding, &state->sliding, input, &model, saturations);
    if (has_turn) {
        tc_rule_base_reshape(
            &settings->network, &state->network, &pass, tick / AXIS_TURNS % RULE_TURNS,
            tc_multiply(-settings->shape_step, result.learning_error, TC_Q_RATE, saturations));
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
