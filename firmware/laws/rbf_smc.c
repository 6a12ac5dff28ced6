#include "laws/rbf_smc.h"

#include "math/elementary.h"

enum {
    Q_WIDTH = 24, /* of a node, at most 100 */
    Q_ROOT_HALF = 22,
};

#define ROOT_HALF INT32_C(2965821) /* sqrt(1/2) in Q_ROOT_HALF */

void tc_rbf_smc_channel_configure(tc_rbf_smc_channel_settings *settings, tc_setup *setup,
                                  tc_rbf_gains gains, int nodes, tc_real limit) {
    tc_saturations none = {0}; /* the range of the widths rules out any saturation */
    settings->sliding = tc_rbf_configure(setup, gains, limit);
    for (int node = 0; node < TC_RBF_NODES; node++) {
        int index = nodes + node;
        for (int input = 0; input < TC_RBF_SMC_INPUTS; input++, index += TC_RBF_NODES) {
            settings->centres[node][input] = tc_setup_fixed(setup, index, TC_Q_RBF_INPUT);
        }
        settings->inverse_width[node] =
            tc_divide(ROOT_HALF, tc_setup_fixed(setup, index, Q_WIDTH),
                      TC_Q_RBF_INVERSE_WIDTH + Q_WIDTH - Q_ROOT_HALF, &none);
    }
}

static void activate(int32_t nodes[TC_RBF_NODES], const tc_rbf_smc_channel_settings *settings,
                     const tc_tracking *tracking) {
    const int32_t inputs[] = {tc_rbf_input(tracking->error), tc_rbf_input(tracking->rate_error),
                              tracking->reference[0], tracking->reference[1],
                              tracking->reference[2]};
    for (int node = 0; node < TC_RBF_NODES; node++) {
        nodes[node] = tc_rbf_node(inputs, settings->centres[node], TC_RBF_SMC_INPUTS,
                                  settings->inverse_width[node]);
    }
}

void tc_rbf_smc_channel_reset(const tc_rbf_smc_channel_settings *settings,
                              tc_rbf_smc_channel *state, const tc_tracking *tracking,
                              int32_t trim) {
    tc_saturations none = {0};
    int32_t nodes[TC_RBF_NODES], total = 0;
    activate(nodes, settings, tracking);
    for (int node = 0; node < TC_RBF_NODES; node++) {
        total += nodes[node];
    }
    /* Equal weights give the trim. Far from every node they would be huge, hence the floor. */
    const int32_t weight = tc_divide(-trim, tc_max(total, TC_ONE(TC_Q_BASIS)),
                                     TC_Q_WEIGHT + TC_Q_BASIS - TC_Q_RBF_DEMAND, &none);
    *state = (tc_rbf_smc_channel){0};
    for (int node = 0; node < TC_RBF_NODES; node++) {
        state->weights[node] = tc_clip(weight, TC_WEIGHT_LIMIT);
    }
}

int32_t tc_rbf_smc_channel_step(const tc_rbf_smc_channel_settings *settings,
                                tc_rbf_smc_channel *state, const tc_tracking *tracking,
                                tc_saturations *saturations) {
    const tc_rbf_settings *sliding = &settings->sliding;
    int32_t nodes[TC_RBF_NODES];
    activate(nodes, settings, tracking);
    state->network = tc_rbf_output(state->weights, nodes);
    state->surface = tc_rbf_surface(sliding, tracking, saturations);
    const int32_t demand = tc_rbf_demand(sliding, state->surface,
                                         -tc_widen(state->network, TC_Q_RBF_SUM - TC_Q_RBF_OUTPUT));
    const int32_t step =
        tc_rbf_learning_step(sliding->learning, state->surface, demand, tracking->held);
    tc_learn_leaky(state->weights, nodes, TC_RBF_NODES, step, sliding->leak);
    return demand;
}

void tc_rbf_smc_configure(tc_rbf_smc_settings *settings, tc_setup *setup, int axis) {
    const tc_rbf_gains gains = {TC_RBF_C + axis, TC_RBF_TAU + axis, TC_RBF_XI + axis,
                                TC_RBF_PHI + axis, TC_RBF_G + axis};
    tc_rbf_smc_channel_configure(&settings->channel, setup, gains, TC_RBF_AT_E,
                                 setup->authority[axis]);
    settings->gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_RBF_FILTER + axis));
}

void tc_rbf_smc_reset(const tc_rbf_smc_settings *settings, tc_rbf_smc_state *state,
                      const tc_axis_input *input) {
    const int32_t gyro = input->vehicle->gyro[input->axis];
    const tc_tracking tracking = tc_axis_tracking(input, gyro);
    tc_biquad_settle(state->gyro_filter, gyro);
    tc_rbf_smc_channel_reset(&settings->channel, &state->channel, &tracking,
                             input->vehicle->applied[input->axis]);
}

int32_t tc_rbf_smc_step(const tc_rbf_smc_settings *settings, tc_rbf_smc_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    const int32_t rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter,
                                        input->vehicle->gyro[input->axis], saturations);
    const tc_tracking tracking = tc_axis_tracking(input, rate);
    return tc_rbf_smc_channel_step(&settings->channel, &state->channel, &tracking, saturations);
}

void tc_rbf_smc_diagnose(const tc_rbf_smc_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->channel.surface;
    signals[1] = state->channel.network;
}
