#include "laws/backstepping.h"

#define SHARPNESS TC_RATIO(1, 5, 28)

void tc_backstepping_channel_configure(tc_backstepping_channel_settings *settings, tc_setup *setup,
                                       tc_rbf_gains gains, int compensation, tc_real limit) {
    const tc_real per_limit = tc_real_divide(tc_real_whole(1), limit);
    const tc_real damping = tc_real_multiply(tc_setup_get(setup, gains.slope), per_limit);
    *settings = (tc_backstepping_channel_settings){
        .sliding = tc_rbf_configure(setup, gains, limit),
        .per_limit = tc_setup_fit(setup, per_limit, 28, gains.slope),
        .damping = tc_setup_fit(setup, damping, 24, gains.slope),
        .compensation = tc_step_gain(setup, compensation, per_limit, 30),
    };
}

void tc_backstepping_channel_reset(tc_backstepping_channel *state, int32_t trim) {
    *state = (tc_backstepping_channel){.compensator = tc_clip(-trim / 2, TC_WEIGHT_LIMIT)};
}

int32_t tc_backstepping_channel_step(const tc_backstepping_channel_settings *settings,
                                     tc_backstepping_channel *state, const tc_tracking *tracking,
                                     tc_saturations *saturations) {
    const tc_rbf_settings *sliding = &settings->sliding;
    const int32_t inputs[] = {tc_round(tracking->error, 4), tc_round(tracking->rate_error, 4)};
    int32_t nodes[TC_RBF_NODES];
    for (int node = 0; node < TC_RBF_NODES; node++) {
        const int32_t centre[] = {(node - 2) * TC_ONE(20), (node - 2) * TC_ONE(20)};
        nodes[node] = tc_rbf_node(inputs, centre, 2, SHARPNESS);
    }
    state->network = tc_rbf_output(state->weights, nodes);
    state->surface = tc_rbf_surface(sliding, tracking, saturations);

    const int64_t nominal = tc_wide(tracking->goal[2], settings->per_limit) -
                            tc_wide(settings->damping, tracking->rate_error); /* Q48 */
    const int64_t learned = tc_widen(state->network, 20) + tc_widen(state->compensator, 18);
    const int32_t demand =
        tc_rbf_demand(sliding, state->surface, tc_round_wide(nominal, 4) - learned);

    const int32_t always = TC_ONE(28);
    tc_learn_leaky(state->weights, nodes, TC_RBF_NODES,
                   tc_rbf_step(sliding->learning, state->surface, demand, tracking->held),
                   sliding->leak);
    tc_learn_leaky(&state->compensator, &always, 1,
                   tc_rbf_step(settings->compensation, state->surface, demand, tracking->held),
                   sliding->leak);
    return demand;
}

void tc_backstepping_configure(tc_backstepping_settings *settings, tc_setup *setup, int axis) {
    const tc_rbf_gains gains = {TC_BS_ALPHA + axis, TC_BS_GAMMA + axis, TC_BS_H + axis,
                                TC_BS_PHI + axis, TC_BS_ETA1 + axis};
    tc_backstepping_channel_configure(&settings->channel, setup, gains, TC_BS_ETA2 + axis,
                                      setup->authority[axis]);
    settings->gyro_filter = tc_biquad_low_pass(tc_setup_per_tick(setup, TC_BS_FILTER + axis));
}

void tc_backstepping_reset(const tc_backstepping_settings *settings, tc_backstepping_state *state,
                           const tc_axis_input *input) {
    (void)settings;
    tc_biquad_settle(state->gyro_filter, input->vehicle->gyro[input->axis]);
    tc_backstepping_channel_reset(&state->channel, input->vehicle->applied[input->axis]);
}

int32_t tc_backstepping_step(const tc_backstepping_settings *settings, tc_backstepping_state *state,
                             const tc_axis_input *input, tc_saturations *saturations) {
    const int32_t rate = tc_biquad_step(&settings->gyro_filter, state->gyro_filter,
                                        input->vehicle->gyro[input->axis], saturations);
    const tc_tracking tracking = tc_axis_tracking(input, rate);
    return tc_backstepping_channel_step(&settings->channel, &state->channel, &tracking,
                                        saturations);
}

void tc_backstepping_diagnose(const tc_backstepping_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->channel.surface;
    signals[1] = state->channel.network;
    signals[2] = state->channel.compensator;
}
