#include "laws/rbf_channel.h"

#include "math/elementary.h"

tc_rbf_settings tc_rbf_configure(tc_setup *setup, tc_rbf_gains gains, tc_real limit) {
    const tc_real per_limit = tc_real_divide(tc_real_whole(1), limit);
    const tc_real reach = tc_real_multiply(tc_setup_get(setup, gains.reach), per_limit);
    return (tc_rbf_settings){
        .slope = tc_setup_fixed(setup, gains.slope, 24),
        .reach = tc_setup_fit(setup, reach, 24, gains.reach),
        .switching = tc_setup_fixed(setup, gains.switching, 27),
        .layer = tc_layer_configure(setup, gains.layer, 20),
        .learning = tc_step_gain(setup, gains.learning, per_limit, 30),
        .leak = tc_weight_leak(setup),
    };
}

tc_tracking tc_axis_tracking(const tc_axis_input *input, int32_t rate) {
    /* No heading is special, so yaw's reference angle counts as 0. */
    const int64_t angle = input->vehicle->tilt[input->axis] - 2 * (int64_t)input->error;
    return (tc_tracking){
        .error = tc_round(input->error, 5),
        .rate_error = (int32_t)(((int64_t)rate - input->rate) / 2),
        .goal = {input->axis < 2 ? tc_round(angle, 10) : 0, tc_round(input->rate, 5),
                 input->acceleration},
        .held = tc_axis_held(input),
    };
}

tc_tracking tc_position_tracking(const tc_position_input *input, int axis, int32_t origin) {
    const int64_t way = (int64_t)input->reference_position[axis] - origin;
    return (tc_tracking){
        .error = 4 * input->error[axis],
        .rate_error = 4 * tc_clip(input->velocity_error[axis], TC_ONE(28)),
        .goal = {16 * tc_narrow_clip(way, 0, 5 * TC_ONE(16)),
                 tc_round(input->reference_velocity[axis], 2),
                 tc_round(input->acceleration[axis], 2)},
        .held = input->shortfall[axis] != 0,
    };
}

int32_t tc_rbf_surface(const tc_rbf_settings *settings, const tc_tracking *tracking,
                       tc_saturations *saturations) {
    return tc_narrow(tc_wide(settings->slope, tracking->error) + tc_widen(tracking->rate_error, 24),
                     28, saturations);
}

int32_t tc_rbf_node(const int32_t *inputs, const int32_t *centre, int count, int32_t sharpness) {
    int64_t exponent = 0;
    for (int i = 0; i < count; i++) {
        /* Beyond 8 the node is 0 in any case. */
        const int32_t distance = tc_narrow_clip(
            tc_wide(inputs[i], sharpness) - tc_wide(centre[i], sharpness), 24, TC_ONE(27));
        exponent += tc_wide(distance, distance);
    }
    return tc_round(tc_exp_negative(tc_narrow_clip(exponent, 24, TC_ONE(30))), 2);
}

int32_t tc_rbf_output(const int32_t weights[TC_RBF_NODES], const int32_t nodes[TC_RBF_NODES]) {
    int64_t sum = 0;
    for (int node = 0; node < TC_RBF_NODES; node++) {
        sum += tc_wide(weights[node], nodes[node]);
    }
    return tc_round(sum, 30);
}

int32_t tc_rbf_demand(const tc_rbf_settings *settings, int32_t surface, int64_t known) {
    const int32_t side = tc_layer_side(&settings->layer, surface, 20);
    const int64_t switching = tc_round_wide(tc_wide(settings->switching, side), 12);
    return tc_narrow_clip(known - tc_wide(settings->reach, surface) - switching, 17, TC_ONE(27));
}

int32_t tc_rbf_step(int32_t learning, int32_t surface, int32_t demand, bool held) {
    const bool frozen = held || tc_abs(demand) == TC_ONE(27);
    return frozen ? 0 : tc_narrow_clip(tc_wide(learning, surface), 20, INT32_MAX);
}
