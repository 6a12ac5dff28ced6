#include "laws/backstepping.h"

enum { Q_NOMINAL = TC_Q_RBF_GAIN + TC_Q_RBF_ERROR };
_Static_assert(TC_Q_RBF_INPUT + TC_Q_BACKSTEPPING_PER_LIMIT == Q_NOMINAL,
               "the nominal terms are added unshifted");

#define INVERSE_WIDTH TC_RATIO(1, 5, TC_Q_RBF_INVERSE_WIDTH) /* the paper's width is 5 */

void tc_backstepping_channel_configure(tc_backstepping_channel_settings *settings, tc_setup *setup,
                                       tc_rbf_gains gains, int compensation, tc_real limit) {
    const tc_real per_limit = tc_real_divide(tc_real_whole(1), limit);
    const tc_real damping = tc_real_multiply(tc_setup_get(setup, gains.slope), per_limit);
    *settings = (tc_backstepping_channel_settings){
        .sliding = tc_rbf_configure(setup, gains, limit),
        .per_limit = tc_setup_fit(setup, per_limit, TC_Q_BACKSTEPPING_PER_LIMIT, gains.slope),
        .damping = tc_setup_fit(setup, damping, TC_Q_RBF_GAIN, gains.slope),
        .compensation = tc_step_gain(setup, compensation, per_limit, TC_Q_LEARNING_STEP),
    };
}

void tc_backstepping_channel_reset(tc_backstepping_channel *state, int32_t trim) {
    const int32_t compensator = -trim / TC_ONE(TC_Q_RBF_DEMAND - TC_Q_WEIGHT);
    *state = (tc_backstepping_channel){.compensator = tc_clip(compensator, TC_WEIGHT_LIMIT)};
}

int32_t tc_backstepping_channel_step(const tc_backstepping_channel_settings *settings,
                                     tc_backstepping_channel *state, const tc_tracking *tracking,
                                     tc_saturations *saturations) {
    const tc_rbf_settings *sliding = &settings->sliding;
    const int32_t inputs[] = {tc_rbf_input(tracking->error), tc_rbf_input(tracking->rate_error)};
    int32_t nodes[TC_RBF_NODES];
    for (int node = 0; node < TC_RBF_NODES; node++) {
        /* The centres lie on the diagonal, from (-2, -2) to (2, 2). */
        const int32_t place = (node - 2) * TC_ONE(TC_Q_RBF_INPUT);
        const int32_t centre[] = {place, place};
        nodes[node] = tc_rbf_node(inputs, centre, 2, INVERSE_WIDTH);
    }
    state->network = tc_rbf_output(state->weights, nodes);
    state->surface = tc_rbf_surface(sliding, tracking, saturations);

    const int64_t nominal = tc_wide(tracking->reference[2], settings->per_limit) -
                            tc_wide(settings->damping, tracking->rate_error);
    const int64_t learned = tc_widen(state->network, TC_Q_RBF_SUM - TC_Q_RBF_OUTPUT) +
                            tc_widen(state->compensator, TC_Q_RBF_SUM - TC_Q_WEIGHT);
    const int32_t demand = tc_rbf_demand(
        sliding, state->surface, tc_round_wide(nominal, Q_NOMINAL - TC_Q_RBF_SUM) - learned);

    /* The compensator learns like the weight of a node that is always fully active. */
    const int32_t always = TC_ONE(TC_Q_BASIS);
    tc_learn_leaky(state->weights, nodes, TC_RBF_NODES,
                   tc_rbf_learning_step(sliding->learning, state->surface, demand, tracking->held),
                   sliding->leak);
    tc_learn_leaky(
        &state->compensator, &always, 1,
        tc_rbf_learning_step(settings->compensation, state->surface, demand, tracking->held),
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
