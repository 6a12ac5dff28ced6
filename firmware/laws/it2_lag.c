/* The fast half of it2-lag: steps 1 to 4, every tick. */
#include "laws/it2_lag.h"

#include "laws/it2_lag_learning.h"

enum { HISTORY = 32 }; /* ticks of past commands, for the dead time */

enum {
    Q_SURFACE = TC_Q_IT2_LAG_SURFACE,
    /* The surface's three products share a format, and so do the five of the feedback. */
    Q_SURFACE_TERM = TC_Q_ANGULAR_ACCELERATION + TC_Q_IT2_LAG_PER_AUTHORITY,
    Q_FEEDBACK_SUM = TC_Q_IT2_LAG_FEEDBACK + Q_SURFACE,
    DISTURBANCE_BITS = TC_Q_TORQUE + 1, /* the observed disturbance stays within 2 authorities */
};
_Static_assert(TC_Q_RATE + TC_Q_IT2_LAG_RATE_GAIN == Q_SURFACE_TERM &&
                   TC_Q_ANGLE + TC_Q_IT2_LAG_CLOSING_GAIN == Q_SURFACE_TERM,
               "the terms of the surface take one shift");
_Static_assert(TC_Q_IT2_LAG_LEAD + TC_Q_ANGULAR_JERK == Q_FEEDBACK_SUM,
               "the jerk's feed-forward is added to the feedback unshifted");

/* Beyond this error the vehicle is recovering from an upset, and learning pauses. */
#define UPSET_ERROR TC_MILLI(100, TC_Q_ANGLE)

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
    settings->rate_per_torque = tc_setup_fit(setup, tc_real_multiply(setup->period, authority),
                                             TC_Q_RATE, TC_AF_INERTIA + axis);
    settings->rate_correction = tc_setup_fit(setup, tc_setup_per_tick(setup, TC_LAG_L1 + axis),
                                             TC_Q_UNIT, TC_LAG_L1 + axis);
    settings->disturbance_gain =
        tc_setup_fit(setup, tc_real_divide(tc_setup_per_tick(setup, TC_LAG_L2 + axis), authority),
                     TC_Q_IT2_LAG_DISTURBANCE_GAIN, TC_LAG_L2 + axis);
}

static void configure_surface(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    const tc_real authority = setup->authority[axis];
    const tc_real lambda = tc_setup_get(setup, TC_LAG_LAMBDA + axis);
    /* Closing an error at the rate w takes a deceleration of lambda w, which must not exceed U. */
    const tc_real fastest =
        tc_real_min(tc_setup_get(setup, TC_ATT_RATE_MAX + axis), tc_real_divide(authority, lambda));
    settings->error_limit =
        tc_setup_fit(setup, tc_real_min(tc_real_divide(fastest, lambda), tc_real_whole(3)),
                     TC_Q_ANGLE, TC_LAG_LAMBDA + axis);
    settings->per_authority = tc_setup_fit(setup, tc_real_divide(tc_real_whole(1), authority),
                                           TC_Q_IT2_LAG_PER_AUTHORITY, TC_AF_INERTIA + axis);
    settings->layer = tc_setup_fixed(setup, TC_LAG_PHI + axis, Q_SURFACE);
}

void tc_it2_lag_configure(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    configure_observer(settings, setup, axis);
    configure_surface(settings, setup, axis);
    tc_it2_lag_learning_configure(settings, setup, axis);
}

void tc_it2_lag_reset(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                      const tc_axis_input *input) {
    const int32_t trim = tc_confine(input->vehicle->applied[input->axis], TC_IT2_LAG_SIGNAL_BITS);
    *state = (tc_it2_lag_state){
        .model = trim,
        .observed_rate = input->vehicle->gyro[input->axis],
        .wait = input->axis,
    };
    for (int i = 0; i < HISTORY; i++) {
        state->history[i] = trim;
    }
    tc_it2_lag_learning_reset(settings, state, input);
    /* In trim, the disturbance is what balances the applied torque. */
    state->disturbance = tc_confine(
        -tc_round(tc_wide(trim, state->per_inertia), TC_Q_IT2_LAG_PER_INERTIA), DISTURBANCE_BITS);
}

static int32_t add_to_mean(int32_t mean, int32_t sample, int32_t share) {
    return tc_confine(mean + tc_multiply_high(sample, share), TC_IT2_LAG_SIGNAL_BITS);
}

/* Step 1: the torque that the rotors give now, from what the mixer applied a delay ago. Also
 * accumulates the means for learning. Returns the acceleration due to that torque,
 * in TC_Q_TORQUE. */
static int32_t step_motor_model(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                                const tc_axis_input *input) {
    const tc_attitude_input *vehicle = input->vehicle;
    const int32_t gyro = vehicle->gyro[input->axis], share = settings->learning.mean_share;
    const uint32_t now = (uint32_t)vehicle->tick, then = now - (uint32_t)settings->delay_ticks;
    state->history[now % HISTORY] =
        tc_confine(vehicle->applied[input->axis], TC_IT2_LAG_SIGNAL_BITS) + state->network;
    const int32_t drive = state->history[then % HISTORY];
    const int32_t model =
        tc_confine(state->model + tc_round(tc_wide(drive - state->model, state->model_share),
                                           TC_Q_IT2_LAG_MODEL_SHARE),
                   TC_IT2_LAG_SIGNAL_BITS);
    state->model = model;
    state->drive_mean = add_to_mean(state->drive_mean, drive, share);
    state->gyro_mean = add_to_mean(state->gyro_mean, gyro, share);
    state->rate_mean = add_to_mean(state->rate_mean, input->rate, share);
    return tc_round(tc_wide(model, state->per_inertia), TC_Q_IT2_LAG_PER_INERTIA);
}

/* Step 2: an observer of the rate and the disturbance. Only its innovation is low-pass filtered,
 * not the gyro, so the filter adds no lag to the motion that the model predicts. */
static void observe(const tc_it2_lag_settings *settings, tc_it2_lag_state *state, int32_t gyro,
                    int32_t acceleration, tc_saturations *saturations) {
    const int32_t predicted =
        tc_add(state->observed_rate,
               tc_multiply(settings->rate_per_torque, acceleration + state->disturbance,
                           TC_Q_TORQUE, saturations),
               saturations);
    const int32_t innovation =
        tc_biquad_step(&settings->innovation_filter, state->innovation,
                       tc_subtract(gyro, predicted, saturations), saturations);

    state->observed_rate = tc_add(
        predicted, tc_multiply(settings->rate_correction, innovation, TC_Q_UNIT, saturations),
        saturations);
    const int shift = TC_Q_IT2_LAG_DISTURBANCE_GAIN + TC_Q_RATE - TC_Q_TORQUE;
    state->disturbance = tc_confine(
        state->disturbance + tc_narrow_confine(tc_wide(settings->disturbance_gain, innovation),
                                               shift, DISTURBANCE_BITS + 1),
        DISTURBANCE_BITS);
}

/* A term of the surface, within +-512 authorities so that three cannot overflow their sum. */
static inline TC_ALWAYS_INLINE int32_t term(int32_t a, int32_t b) {
    return tc_narrow_confine(tc_wide(a, b), Q_SURFACE_TERM - Q_SURFACE, Q_SURFACE + 9);
}

/* Steps 3 and 4: the torque, beyond the model's, that drives the surface to zero. It is in
 * TC_Q_TORQUE and within +-8. The slow half has already multiplied the gains by the pace and t2. */
static int32_t sliding_control(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                               const tc_axis_input *input, int32_t acceleration,
                               tc_saturations *saturations) {
    const int32_t by_acceleration =
        TC_IT2_LAG_ROUND(acceleration + state->disturbance, TC_Q_TORQUE - Q_SURFACE) -
        term(input->acceleration, settings->per_authority);
    const int32_t by_rate =
        term(tc_subtract(state->observed_rate, input->rate, saturations), state->rate_gain);
    int32_t error = tc_round(tc_wide(input->error, tc_confine(state->pace, TC_Q_UNIT)), TC_Q_UNIT);
    int32_t closing_rate = by_rate;
    if (TC_UNLIKELY(tc_exceeds(error, settings->error_limit))) {
        error = error < 0 ? -settings->error_limit : settings->error_limit;
        closing_rate = 0; /* a limited error is constant, so it adds nothing to the derivative */
    }
    const int32_t by_angle = term(error, state->closing_gain);
    const int32_t surface = by_acceleration + by_rate + by_angle;
    state->surface = surface;

    const int32_t side = tc_clamp(surface, -settings->layer, settings->layer);
    const int32_t jerk = term(input->jerk, settings->per_authority); /* TC_Q_ANGULAR_JERK */
    return tc_narrow_confine(
        tc_wide(state->lead, jerk) + tc_wide(state->feedback[0], by_acceleration) +
            tc_wide(state->feedback[1], closing_rate) + tc_wide(state->feedback[2], surface) +
            tc_wide(state->feedback[3], side),
        Q_FEEDBACK_SUM - TC_Q_TORQUE, TC_Q_TORQUE + 3);
}

int32_t tc_it2_lag_step(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                        const tc_axis_input *input, tc_saturations *saturations) {
    if (--state->wait < 0) {
        tc_it2_lag_slow_step(settings, state, input, saturations);
    }
    const tc_attitude_input *vehicle = input->vehicle;
    if (TC_UNLIKELY(vehicle->payload_changed != 0)) {
        tc_it2_lag_reset_estimates(settings, state);
    }
    if (TC_UNLIKELY(vehicle->airborne == 0)) {
        /* The ground resists any torque, which the observer would take for a
         * growing disturbance. */
        state->disturbance = 0;
        state->hold = settings->learning.hold_periods;
    }
    if (vehicle->shortfall[input->axis] != 0 || tc_exceeds(input->error, UPSET_ERROR)) {
        state->hold = settings->learning.hold_periods;
    }
    const int32_t acceleration = step_motor_model(settings, state, input);
    observe(settings, state, vehicle->gyro[input->axis], acceleration, saturations);
    const int32_t command = state->model - state->network +
                            sliding_control(settings, state, input, acceleration, saturations);
    const int32_t torque = tc_confine(command, TC_Q_TORQUE);
    if (torque != command) {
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
