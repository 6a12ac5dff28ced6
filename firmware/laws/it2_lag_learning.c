#include "laws/it2_lag_learning.h"

#include "laws/it2_lag_gains.h"
#include "laws/it2_network.h"

enum { AXES = 3, STAGES = 4 };

/* A period's work, in order. From SLICED_RATE Hz up, ticks are short and a turn does one slice. */
enum { LISTEN, LEARN_MOTORS, LEARN_NETWORK, SLICES };
enum { SLICED_RATE = 750 };

#define INERTIA_MIN TC_RATIO(6, 10, 29)
#define INERTIA_MAX TC_RATIO(15, 10, 29)
#define WEIGHT_SCALE_Q31 TC_RATIO(4, 10, 31) /* a weight of 1 is this much of the authority */

void tc_it2_lag_learning_configure(tc_it2_lag_settings *settings, tc_setup *setup, int axis) {
    const int32_t rate = tc_setup_fixed(setup, TC_LOOP_RATE, 0);
    const int32_t ticks = rate < SLICED_RATE ? AXES : AXES * SLICES;
    const tc_real period = tc_real_multiply(setup->period, tc_real_whole(ticks));
    const tc_real pole =
        tc_real_min(tc_real_whole(60), tc_real_divide(tc_real_ratio(9, 10), period));
    const tc_real slope = tc_real_divide(pole, setup->authority[axis]);
    const int32_t motor_lag = tc_setup_fixed(setup, TC_AF_MOTOR_LAG, 32);
    const tc_real learning_period =
        tc_real_divide(period, tc_setup_get(setup, TC_LAG_MEMORY + axis));
    const int32_t memory_q32 = tc_min(
        tc_setup_fit(setup, learning_period, 32, TC_LAG_MEMORY + axis), TC_RATIO(3, 100, 32));
    settings->learning = (tc_it2_lag_learning){
        .slices_per_turn = AXES * SLICES / ticks,
        .mean_share = ticks == AXES ? TC_RATIO(1, AXES, 32) : TC_RATIO(1, AXES * SLICES, 32),
        .high_pass = tc_it2_lag_share(setup, tc_real_min(tc_real_whole(25), pole), period),
        .low_pass = tc_it2_lag_share(setup, pole, period),
        .half_step = tc_setup_fit(setup, tc_real_multiply(pole, period), 31, TC_LOOP_RATE),
        .slope = tc_setup_fit(setup, slope, 23, TC_AF_INERTIA + axis),
        .curvature = tc_setup_fit(setup, tc_real_multiply(slope, pole), 17, TC_AF_INERTIA + axis),
        .inertia_step = tc_round(tc_wide(memory_q32, TC_RATIO(5625, 40, 16)), 22),
        .lag_step = tc_round(tc_wide(memory_q32, TC_RATIO(5625, 15000, 16)), 22),
        .weight_step = 5 * tc_setup_fit(setup, period, 32, TC_LOOP_RATE) *
                       tc_setup_fixed(setup, TC_LAG_NETWORK, 0),
        .hold_periods = (3 * rate + 5 * ticks) / (10 * ticks), /* 0.3 s */
        .first_inertia = tc_setup_fixed(setup, TC_LAG_T1 + axis, 29),
        .first_lag = tc_round(tc_wide(motor_lag, tc_setup_fixed(setup, TC_LAG_T2 + axis, 29)), 29),
        .first_confidence = {tc_setup_fixed(setup, TC_LAG_P1 + axis, 30),
                             tc_setup_fixed(setup, TC_LAG_P2 + axis, 30)},
        .lag_min = tc_round(tc_wide(motor_lag, TC_RATIO(6, 10, 29)), 29),
        .lag_max = tc_round(tc_wide(motor_lag, TC_RATIO(13, 6, 29)), 29),
    };
    tc_it2_lag_gains_configure(&settings->gains, setup, axis, period, pole);
}

/* Step 10. */
static void evaluate_basis(int32_t basis[TC_IT2_RULES], const tc_axis_input *input) {
    const int32_t thrust = tc_clamp(input->vehicle->thrust, 0, TC_ONE(28));
    tc_it2_firing firing;
    tc_it2_fire_two(
        &firing, 2 * (thrust - TC_ONE(27)),
        tc_narrow_confine(tc_wide(input->vehicle->airspeed[input->axis], TC_RATIO(1, 5, 32)), 27,
                          28));
    tc_it2_nie_tan(basis, &firing);
}

void tc_it2_lag_forget(const tc_it2_lag_settings *settings, tc_it2_lag_state *state) {
    const tc_it2_lag_learning *learning = &settings->learning;
    state->inertia = learning->first_inertia;
    state->lag = learning->first_lag;
    state->inertia_confidence = learning->first_confidence[0];
    state->lag_confidence = learning->first_confidence[1];
    state->hold = learning->hold_periods; /* the filters hold nothing of the present vehicle yet */
    tc_it2_lag_derive(&settings->gains, state);
}

void tc_it2_lag_learning_reset(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                               const tc_axis_input *input) {
    evaluate_basis(state->basis, input);
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        state->basis_band[STAGES * rule] = state->basis[rule];
    }
    state->drive_band[0] = state->model;
    state->gyro_band[0] = tc_confine(input->vehicle->gyro[input->axis], TC_IT2_LAG_SIGNAL_BITS);
    state->rate_band[0] = tc_confine(input->rate, TC_IT2_LAG_SIGNAL_BITS);
    state->weight_confidence = TC_RATIO(1, 10, 30);
    state->pace = TC_IT2_LAG_MOST_PACE;
    tc_it2_lag_forget(settings, state);
}

static inline TC_ALWAYS_INLINE int32_t lag(int32_t stage, int32_t input, int32_t share) {
    return tc_confine(stage + tc_multiply_high(input - stage, share), TC_IT2_LAG_SIGNAL_BITS);
}

/* One high-pass stage, then three low-pass ones. */
static inline TC_ALWAYS_INLINE void band_pass(int32_t stages[STAGES], int32_t input,
                                              int32_t high_pass, int32_t low_pass) {
    const int32_t slow = lag(stages[0], input, high_pass);
    const int32_t first = lag(stages[1], input - slow, low_pass);
    const int32_t second = lag(stages[2], first, low_pass);
    const int32_t third = lag(stages[3], second, low_pass);
    stages[0] = slow;
    stages[1] = first;
    stages[2] = second;
    stages[3] = third;
}

/* The first and second derivatives of a band-passed rate, over the authority, in Q24 and Q22. Both
 * are centred a period ago. */
typedef struct {
    int32_t acceleration, jerk;
} motion;

static inline TC_ALWAYS_INLINE motion differentiate(const tc_it2_lag_learning *settings,
                                                    const int32_t stages[STAGES],
                                                    tc_saturations *saturations) {
    const int32_t slope = stages[2] - stages[3], bend = stages[1] - stages[2] - slope;
    return (motion){
        tc_multiply(slope - tc_multiply_high(bend, settings->half_step), settings->slope, 24,
                    saturations),
        tc_multiply(bend, settings->curvature, 20, saturations),
    };
}

/* Step 5. */
static void listen(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                   tc_saturations *saturations) {
    const int32_t high_pass = settings->high_pass, low_pass = settings->low_pass;
    int64_t excitation = 0;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        int32_t *stages = &state->basis_band[STAGES * rule];
        band_pass(stages, state->basis[rule], high_pass, low_pass);
        excitation += tc_square(stages[3]);
    }
    const int32_t gained =
        tc_round(tc_wide(tc_narrow_confine(excitation, 27, 29), settings->weight_step), 29);
    state->weight_confidence = tc_confine(state->weight_confidence + gained, 30);

    const int32_t drive = state->drive_band[3]; /* of a period ago, like the derivatives */
    band_pass(state->drive_band, state->drive_mean, high_pass, low_pass);
    band_pass(state->gyro_band, state->gyro_mean, high_pass, low_pass);
    band_pass(state->rate_band, state->rate_mean, high_pass, low_pass);
    state->drive_mean = state->gyro_mean = state->rate_mean = 0;
    const motion measured = differentiate(settings, state->gyro_band, saturations);
    state->miss =
        tc_narrow_clip(tc_widen(drive, 26) - tc_wide(state->inertia, measured.acceleration) -
                           tc_wide(state->lag >> 1, measured.jerk),
                       22, TC_RATIO(1, 10, 31));
}

/* Step 6 for one parameter: how far to move it, Q32. The error is Q31 and the regressor Qq.
 * `push` is the step times the error, in Qp; the lag's is so small that it needs 40 bits. */
static inline TC_ALWAYS_INLINE int32_t correlate(int32_t *confidence, int32_t regressor,
                                                 int32_t step, int q, int32_t error, int p,
                                                 tc_saturations *saturations) {
    const int32_t weighted = tc_multiply(regressor, step, q - 2, saturations); /* Q28 */
    *confidence =
        tc_confine(*confidence + tc_narrow_confine(tc_wide(weighted, regressor), q - 2, 30), 30);
    /* A large regressor has just raised the confidence, which bounds their ratio. */
    const int32_t gain =
        tc_multiply(regressor, tc_inverse(*confidence, 52), 47 - q, saturations); /* Q(2q - 25) */
    const int32_t push = tc_round(tc_wide(step, error), 57 - p);
    return tc_narrow_confine(tc_wide(gain, push), 2 * q + p - 57, 28);
}

/* Step 6. Only commanded motion teaches t1 and t2: measured motion is correlated with the
 * disturbance in closed loop, and would bias them. */
static void learn_motors(const tc_it2_lag_learning *settings, tc_it2_lag_state *state, int32_t miss,
                         tc_saturations *saturations) {
    const motion commanded = differentiate(settings, state->rate_band, saturations);
    const int32_t inertia_change = correlate(&state->inertia_confidence, commanded.acceleration,
                                             settings->inertia_step, 24, miss, 32, saturations);
    const int32_t lag_change = correlate(&state->lag_confidence, commanded.jerk, settings->lag_step,
                                         22, miss, 40, saturations);
    state->inertia =
        tc_clamp(state->inertia + tc_round(inertia_change, 3), INERTIA_MIN, INERTIA_MAX);
    state->lag = tc_clamp(state->lag + lag_change, settings->lag_min, settings->lag_max);
}

/* Neighbouring rules fire together, so some blends of their weights hardly show in the output.
 * Nothing else would stop those from creeping. They fade in some 20 minutes. */
static void fade_weights(tc_it2_lag_state *state) {
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        const int32_t weight = state->weights[rule];
        state->weights[rule] = tc_confine(weight - ((weight + TC_ONE(16)) >> 17), 26);
    }
}

/* Step 9. */
static void learn_weights(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                          int32_t miss, tc_saturations *saturations) {
    int32_t gradient[TC_IT2_RULES];
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        gradient[rule] = state->basis_band[STAGES * rule + 3];
    }
    const int32_t step = tc_round(tc_wide(miss, settings->weight_step), 29); /* Q32 */
    tc_it2_learn(state->weights, gradient,
                 tc_multiply(-5 * step, tc_inverse(state->weight_confidence, 56), 29, saturations));
}

static inline TC_ALWAYS_INLINE void take_slice(const tc_it2_lag_settings *settings,
                                               tc_it2_lag_state *state, const tc_axis_input *input,
                                               tc_saturations *saturations) {
    const tc_it2_lag_learning *learning = &settings->learning;
    switch (state->slice) {
    case LISTEN:
        listen(learning, state, saturations);
        state->slice = LEARN_MOTORS;
        break;
    case LEARN_MOTORS:
        fade_weights(state);
        state->slice = LEARN_NETWORK;
        if (input->vehicle->shaken != 0) { /* the governor would take it for ringing */
            state->hold = learning->hold_periods;
            break;
        }
        if (state->hold == 0) {
            learn_motors(learning, state, state->miss, saturations);
        }
        tc_it2_lag_govern(&settings->gains, state);
        tc_it2_lag_derive(&settings->gains, state);
        break;
    default:
        learn_weights(learning, state, state->hold == 0 ? state->miss : 0, saturations);
        evaluate_basis(state->basis, input);
        state->network =
            tc_multiply_high(4 * tc_it2_output(state->weights, state->basis), WEIGHT_SCALE_Q31);
        state->hold = tc_max(state->hold - 1, 0);
        state->slice = LISTEN;
        break;
    }
}

void tc_it2_lag_take_turn(const tc_it2_lag_settings *settings, tc_it2_lag_state *state,
                          const tc_axis_input *input, tc_saturations *saturations) {
    state->wait = AXES - 1;
    TC_NO_UNROLL
    for (int32_t left = settings->learning.slices_per_turn; left > 0; left--) {
        take_slice(settings, state, input, saturations);
    }
}
