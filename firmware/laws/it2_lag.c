#include "laws/it2_lag.h"

#include "laws/it2_lag_learning.h"

enum { HISTORY = 32 };

#define UPSET_ERROR TC_RATIO(1, 10, 29)

static void configure_observer(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const int32_t delay = tc_setup_fit(
        setup, tc_real_divide(tc_setup_get(setup, TC_AF_DELAY), setup->period), 0, TC_AF_DELAY);
    if (delay > HISTORY - 2) {
        tc_setup_refuse(setup, TC_AF_DELAY);
    }
    settings->delay_ticks = delay;
    settings->innovation_filter =
        tc_biquad_low_pass(tc_setup_per_tick(setup, TC_LAG_FILTER + axis));
    settings->rate_per_torque =
        tc_setup_fit(setup, tc_real_multiply(setup->period, authority), 25, TC_AF_INERTIA + axis);
    settings->rate_correction =
        tc_setup_fit(setup, tc_setup_per_tick(setup, TC_LAG_L1 + axis), 30, TC_LAG_L1 + axis);
    settings->disturbance_gain =
        tc_setup_fit(setup, tc_real_divide(tc_setup_per_tick(setup, TC_LAG_L2 + axis), authority),
                     23, TC_LAG_L2 + axis);
}

static void configure_surface(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real lambda = tc_setup_get(setup, TC_LAG_LAMBDA + axis);
    const tc_real rate_gain = tc_real_divide(tc_setup_get(setup, TC_LAG_C + axis), authority);
    settings->per_authority =
        tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), authority), 29, TC_AF_INERTIA + axis);
    settings->angle_gain = tc_setup_fixed(setup, TC_LAG_LAMBDA + axis, 24);
    settings->closing_limit = tc_setup_fit(
        setup,
        tc_real_min(tc_setup_get(setup, TC_ATT_RATE_MAX + axis), tc_real_divide(authority, lambda)),
        25, TC_ATT_RATE_MAX + axis);
    settings->rate_gain = tc_setup_fit(setup, rate_gain, 23, TC_LAG_C + axis);
    settings->closing_gain =
        tc_setup_fit(setup, tc_real_multiply(rate_gain, lambda), 19, TC_LAG_C + axis);
    settings->acceleration_gain = tc_setup_fixed(setup, TC_LAG_C + axis, 22);
    settings->reaching_gain = tc_setup_fixed(setup, TC_LAG_K + axis, 22);
}

static void configure_switching(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    const tc_real layer = tc_setup_get(setup, TC_LAG_PHI + axis);
    const tc_real reach = tc_real_multiply(tc_setup_get(setup, TC_LAG_K + axis), layer);
    settings->layer = tc_setup_fixed(setup, TC_LAG_PHI + axis, 22);
    settings->per_layer =
        tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), layer), 20, TC_LAG_PHI + axis);
    settings->switching_growth =
        tc_setup_fit(setup, tc_setup_per_tick(setup, TC_LAG_GK + axis), 27, TC_LAG_GK + axis);
    settings->switching_leak = tc_setup_fit(setup, setup->period, 33, TC_LOOP_RATE);
    settings->switching_max = tc_setup_fit(setup, reach, 26, TC_LAG_PHI + axis);
    settings->switching_rest = tc_multiply_high(settings->switching_max, TC_RATIO(3, 10, 32));
}

void tc_it2_lag_configure(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    configure_observer(settings, setup, axis);
    configure_surface(settings, setup, axis);
    configure_switching(settings, setup, axis);
    tc_it2_lag_learning_configure(&settings->learning, setup, axis);
}

void tc_it2_lag_reset(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                      const tc_axis_input *input) {
    const int32_t trim = input->vehicle->applied[input->axis];
    *state = (tc_it2_lag_state){
        .model = trim,
        .observed_rate = input->vehicle->gyro[input->axis],
    };
    for (int i = 0; i < HISTORY; i++) {
        state->history[i] = trim;
    }
    tc_it2_lag_learning_reset(&settings->learning, state, input);
    state->disturbance = -tc_round(tc_wide(trim, state->per_inertia), 29);
}

/* Step 1: the torque that the rotors give now, from what the mixer applied a delay ago. Also
 * gathers the means for learning. Returns the acceleration due to that torque, Q27. */
static int32_t follow_motors(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                             const tc_axis_input *input) {
    const tc_attitude_input *vehicle = input->vehicle;
    const uint32_t now = (uint32_t)vehicle->tick, then = now - (uint32_t)settings->delay_ticks;
    state->history[now % HISTORY] = vehicle->applied[input->axis] + state->network;
    state->model +=
        tc_round(tc_wide(state->history[then % HISTORY] - state->model, state->model_share), 29);

    /* Means of rates lag their differences by a tick, so the drive is taken a tick older. */
    state->drive_mean +=
        tc_multiply_high(state->history[(then - 1U) % HISTORY], TC_RATIO(1, 3, 32));
    state->gyro_mean +=
        tc_multiply_high(tc_it2_lag_limit_rate(vehicle->gyro[input->axis]), TC_RATIO(1, 3, 32));
    state->rate_mean += tc_multiply_high(tc_it2_lag_limit_rate(input->rate), TC_RATIO(1, 3, 32));
    return tc_round(tc_wide(state->model, state->per_inertia), 29);
}

/* Step 2. Only the observer's miss is filtered, so the filter adds no lag to known motion. */
static void observe(const tc_it2_lag_settings *settings, tc_it2_lag_state *state, int32_t gyro,
                    int32_t driven, tc_saturations *saturations) {
    const int32_t predicted =
        tc_add(state->observed_rate,
               tc_multiply(settings->rate_per_torque, driven + state->disturbance, 27, saturations),
               saturations);
    const int32_t miss = tc_biquad_step(&settings->innovation_filter, state->innovation,
                                        tc_subtract(gyro, predicted, saturations), saturations);

    state->observed_rate = tc_add(
        predicted, tc_multiply(settings->rate_correction, miss, 30, saturations), saturations);
    state->disturbance =
        tc_clip(state->disturbance + tc_narrow_clip(tc_wide(settings->disturbance_gain, miss), 21,
                                                    4 * TC_FULL_TORQUE),
                2 * TC_FULL_TORQUE);
}

static int32_t paced(int32_t value, int32_t pace) {
    return tc_round(tc_wide(value, pace), 31);
}

/* Steps 3 and 4: the rate of change of acceleration that drives the surface to zero, 1/s Q16. */
static int32_t slide(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                     const tc_axis_input *input, int32_t driven, tc_saturations *saturations) {
    const int32_t pace = 2 * tc_min(state->pace, TC_ONE(30) - 1); /* Q31 */
    const int32_t acceleration_error =                            /* Q22 */
        tc_subtract((driven + state->disturbance + 16) >> 5,
                    tc_multiply(input->acceleration, settings->per_authority, 27, saturations),
                    saturations);
    const int32_t rate_error = tc_subtract(state->observed_rate, input->rate, saturations);
    const int32_t closing = tc_narrow_clip(tc_wide(paced(input->error, pace), settings->angle_gain),
                                           28, settings->closing_limit);
    const int32_t surface =
        tc_add(acceleration_error,
               tc_multiply(paced(settings->rate_gain, pace),
                           tc_add(rate_error, closing, saturations), 26, saturations),
               saturations);
    state->surface = surface;

    const int32_t side = /* Q17 */
        tc_round(tc_wide(tc_clamp(surface, -settings->layer, settings->layer), settings->per_layer),
                 25);
    int64_t feedback = /* Q44 */
        tc_wide(settings->acceleration_gain, acceleration_error) +
        tc_wide(settings->reaching_gain, surface) + tc_wide(state->switching, side);
    if (!tc_exceeds(closing, settings->closing_limit - 1)) {
        feedback += tc_wide(paced(settings->closing_gain, pace), rate_error);
    }
    return tc_narrow(tc_wide(input->jerk, 2 * settings->per_authority) -
                         tc_wide(tc_narrow(feedback, 28, saturations), pace >> 3),
                     28, saturations);
}

/* Step 5. */
static void adapt_switching(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                            bool frozen) {
    int32_t switching =
        state->switching +
        tc_multiply_high(settings->switching_rest - state->switching, settings->switching_leak);
    if (!frozen && tc_exceeds(state->surface, settings->layer)) {
        const int32_t outside = (int32_t)(tc_magnitude(state->surface) - (uint32_t)settings->layer);
        switching += tc_narrow_clip(tc_wide(settings->switching_growth, outside), 22,
                                    settings->switching_max - switching);
    }
    state->switching = switching;
}

int32_t tc_it2_lag_step(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t driven = follow_motors(settings, state, input);
    if ((uint32_t)vehicle->tick % TC_IT2_LAG_TURNS == (uint32_t)input->axis) {
        tc_it2_lag_learn(&settings->learning, state, input, saturations);
    }
    if (TC_UNLIKELY(vehicle->payload_changed != 0)) {
        tc_it2_lag_forget(&settings->learning, state);
    }
    if (vehicle->airborne == 0) { /* the ground would pass for a torque without end */
        state->disturbance = 0;
    }
    observe(settings, state, vehicle->gyro[input->axis], driven, saturations);
    const int32_t jerk = slide(settings, state, input, driven, saturations);
    const int32_t torque =
        tc_clip(state->model - state->network +
                    tc_narrow_clip(tc_wide(state->lag, jerk), 21, 6 * TC_FULL_TORQUE),
                TC_FULL_TORQUE);

    const bool frozen = tc_exceeds(torque, TC_FULL_TORQUE - 1) ||
                        vehicle->shortfall[input->axis] != 0 || vehicle->airborne == 0;
    adapt_switching(settings, state, frozen);
    if (frozen || tc_exceeds(input->error, UPSET_ERROR)) {
        state->hold = settings->learning.hold_periods;
    }
    return torque;
}

void tc_it2_lag_diagnose(const tc_it2_lag_state *state, int32_t signals[TC_LAW_SIGNALS]) {
    signals[0] = state->surface;
    signals[1] = state->disturbance;
    signals[2] = state->network;
    signals[3] = state->inertia;
    signals[4] = state->lag;
    signals[5] = state->pace;
}
