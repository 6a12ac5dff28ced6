#include "laws/rbf_channel.h"

#include "math/elementary.h"

enum { Q_DISTANCE = 24 }; /* from a node's centre, in widths */

#define FARTHEST_REFERENCE TC_WHOLE(5, TC_Q_POSITION)

tc_rbf_settings tc_rbf_configure(tc_setup *setup, tc_rbf_gains gains, tc_real limit) {
    const tc_real per_limit = tc_real_divide(tc_real_whole(1), limit);
    const tc_real reach = tc_real_multiply(tc_setup_get(setup, gains.reach), per_limit);
    return (tc_rbf_settings){
        .slope = tc_setup_fixed(setup, gains.slope, TC_Q_RBF_GAIN),
        .reach = tc_setup_fit(setup, reach, TC_Q_RBF_GAIN, gains.reach),
        .switching = tc_setup_fixed(setup, gains.switching, TC_Q_RBF_DEMAND),
        .layer = tc_layer_configure(setup, gains.layer, TC_Q_RBF_SURFACE),
        .learning = tc_step_gain(setup, gains.learning, per_limit, TC_Q_LEARNING_STEP),
        .leak = tc_weight_leak(setup),
    };
}

tc_tracking tc_axis_tracking(const tc_axis_input *input, int32_t rate) {
    /* The reference's angle is the vehicle's less the error. No heading is special, so for yaw it
     * counts as 0. */
    const int64_t angle =
        input->vehicle->tilt[input->axis] - TC_ONE(TC_Q_UNIT - TC_Q_ANGLE) * (int64_t)input->error;
    return (tc_tracking){
        .error = tc_round(input->error, TC_Q_ANGLE - TC_Q_RBF_ERROR),
        .rate_error = (int32_t)(((int64_t)rate - input->rate) / TC_ONE(TC_Q_RATE - TC_Q_RBF_ERROR)),
        .reference = {input->axis < 2 ? tc_round(angle, TC_Q_UNIT - TC_Q_RBF_INPUT) : 0,
                      tc_round(input->rate, TC_Q_RATE - TC_Q_RBF_INPUT), input->acceleration},
        .held = tc_axis_held(input),
    };
}

tc_tracking tc_position_tracking(const tc_position_input *input, int axis, int32_t origin) {
    const int64_t travelled = (int64_t)input->reference_position[axis] - origin;
    return (tc_tracking){
        .error = TC_ONE(TC_Q_RBF_ERROR - TC_Q_POSITION_ERROR) * input->error[axis],
        .rate_error = TC_ONE(TC_Q_RBF_ERROR - TC_Q_VELOCITY) *
                      tc_clip(input->velocity_error[axis], TC_WHOLE(64, TC_Q_VELOCITY)),
        .reference = {TC_ONE(TC_Q_RBF_INPUT - TC_Q_POSITION) *
                          tc_narrow_clip(travelled, 0, FARTHEST_REFERENCE),
                      tc_round(input->reference_velocity[axis], TC_Q_VELOCITY - TC_Q_RBF_INPUT),
                      tc_round(input->acceleration[axis], TC_Q_ACCELERATION - TC_Q_RBF_INPUT)},
        .held = input->shortfall[axis] != 0,
    };
}

int32_t tc_rbf_surface(const tc_rbf_settings *settings, const tc_tracking *tracking,
                       tc_saturations *saturations) {
    return tc_narrow(tc_wide(settings->slope, tracking->error) +
                         tc_widen(tracking->rate_error, TC_Q_RBF_GAIN),
                     TC_Q_RBF_GAIN + TC_Q_RBF_ERROR - TC_Q_RBF_SURFACE, saturations);
}

int32_t tc_rbf_node(const int32_t *inputs, const int32_t *centre, int count,
                    int32_t inverse_width) {
    int64_t exponent = 0;
    for (int i = 0; i < count; i++) {
        /* Beyond 8 widths the node is 0 in any case. */
        const int32_t distance = tc_narrow_clip(
            tc_wide(inputs[i], inverse_width) - tc_wide(centre[i], inverse_width),
            TC_Q_RBF_INPUT + TC_Q_RBF_INVERSE_WIDTH - Q_DISTANCE, TC_WHOLE(8, Q_DISTANCE));
        exponent += tc_wide(distance, distance);
    }
    const int32_t limited =
        tc_narrow_clip(exponent, 2 * Q_DISTANCE - TC_Q_EXPONENT, TC_WHOLE(64, TC_Q_EXPONENT));
    return tc_round(tc_exp_negative(limited), TC_Q_UNIT - TC_Q_BASIS);
}

int32_t tc_rbf_output(const int32_t weights[TC_RBF_NODES], const int32_t nodes[TC_RBF_NODES]) {
    int64_t sum = 0;
    for (int node = 0; node < TC_RBF_NODES; node++) {
        sum += tc_wide(weights[node], nodes[node]);
    }
    return tc_round(sum, TC_Q_WEIGHT + TC_Q_BASIS - TC_Q_RBF_OUTPUT);
}

int32_t tc_rbf_demand(const tc_rbf_settings *settings, int32_t surface, int64_t other_terms) {
    const int32_t side = tc_layer_side(&settings->layer, surface, TC_Q_RBF_SURFACE);
    const int64_t switching = tc_round_wide(tc_wide(settings->switching, side),
                                            TC_Q_RBF_DEMAND + TC_Q_LAYER_SIDE - TC_Q_RBF_SUM);
    return tc_narrow_clip(other_terms - tc_wide(settings->reach, surface) - switching,
                          TC_Q_RBF_SUM - TC_Q_RBF_DEMAND, TC_ONE(TC_Q_RBF_DEMAND));
}

int32_t tc_rbf_learning_step(int32_t learning, int32_t surface, int32_t demand, bool held) {
    const bool frozen = held || tc_abs(demand) == TC_ONE(TC_Q_RBF_DEMAND);
    return frozen ? 0 : tc_narrow_clip(tc_wide(learning, surface), TC_Q_RBF_SURFACE, INT32_MAX);
}
