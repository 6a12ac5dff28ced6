#include "laws/it2_lag_learning.h"

#include "laws/it2_network.h"

enum { STAGES = 4 };

#define LEAST_PACE TC_RATIO(3, 10, 30)
#define MOST_PACE TC_RATIO(115, 100, 30)
#define INERTIA_MIN TC_RATIO(6, 10, 29)
#define INERTIA_MAX TC_RATIO(15, 10, 29)
#define WEIGHT_SCALE_Q31 TC_RATIO(4, 10, 31) /* a weight of 1 is this much of the authority */

static int32_t share_of(tc_setup *setup, tc_real pole, tc_real period) {
    const tc_real step = tc_real_multiply(pole, period);
    return tc_setup_fit(setup, tc_real_divide(step, tc_real_add(step, tc_real_whole(1))), 32,
                        TC_LOOP_RATE);
}

void tc_it2_lag_learning_configure(tc_it2_lag_learning *settings, tc_setup *setup, int axis) {
    const tc_real period = tc_real_multiply(setup->period, tc_real_whole(TC_IT2_LAG_TURNS));
    const tc_real pole =
        tc_real_min(tc_real_whole(60), tc_real_divide(tc_real_ratio(9, 10), period));
    const tc_real slope = tc_real_divide(pole, setup->authority[axis]);
    const int32_t motor_lag = tc_setup_fixed(setup, TC_AF_MOTOR_LAG, 32);
    const tc_real learning_period =
        tc_real_divide(period, tc_setup_get(setup, TC_LAG_MEMORY + axis));
    const tc_real effort = tc_real_divide(
        tc_real_add(tc_setup_get(setup, TC_LAG_C + axis), tc_setup_get(setup, TC_LAG_K + axis)),
        tc_setup_get(setup, TC_LAG_CALM + axis));
    const int32_t memory_q32 = tc_setup_fit(
        setup, tc_real_min(learning_period, tc_real_ratio(3, 100)), 32, TC_LAG_MEMORY + axis);
    const int32_t period_q32 = tc_setup_fit(setup, period, 32, TC_LOOP_RATE);
    *settings = (tc_it2_lag_learning){
        .high_pass = share_of(setup, tc_real_min(tc_real_whole(25), pole), period),
        .low_pass = share_of(setup, pole, period),
        .slope = tc_setup_fit(setup, slope, 23, TC_AF_INERTIA + axis),
        .curvature = tc_setup_fit(setup, tc_real_multiply(slope, pole), 17, TC_AF_INERTIA + axis),
        .inertia_step = tc_round(tc_wide(memory_q32, TC_RATIO(5625, 40, 16)), 22),
        .lag_step = tc_round(tc_wide(memory_q32, TC_RATIO(5625, 15000, 16)), 22),
        .weight_step = 5 * period_q32 * tc_setup_fixed(setup, TC_LAG_NETWORK, 0),
        .hold_periods = (tc_setup_fixed(setup, TC_LOOP_RATE, 0) + 5) / 10, /* 0.3 s */
        .slow_share = share_of(
            setup,
            tc_real_min(tc_real_multiply(tc_setup_get(setup, TC_LAG_C + axis), tc_real_ratio(1, 3)),
                        pole),
            period),
        .pace_step = period_q32 / 5,
        .effort_gain = tc_setup_fit(setup, effort, 16, TC_LAG_CALM + axis),
        .first_inertia = tc_setup_fixed(setup, TC_LAG_T1 + axis, 29),
        .first_lag = tc_round(tc_wide(motor_lag, tc_setup_fixed(setup, TC_LAG_T2 + axis, 29)), 29),
        .first_confidence = {tc_setup_fixed(setup, TC_LAG_P1 + axis, 30),
                             tc_setup_fixed(setup, TC_LAG_P2 + axis, 30)},
        .lag_min = tc_round(tc_wide(motor_lag, TC_RATIO(6, 10, 29)), 29),
        .lag_max = tc_round(tc_wide(motor_lag, TC_RATIO(13, 6, 29)), 29),
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
    };
}

/* Step 6. */
static void evaluate_basis(int32_t basis[TC_IT2_RULES], const tc_axis_input *input) {
    const int32_t thrust = tc_clamp(input->vehicle->thrust, 0, TC_ONE(28));
    tc_it2_firing firing;
    tc_it2_fire_two(
        &firing, 2 * (thrust - TC_ONE(27)),
        tc_narrow_clip(tc_wide(input->vehicle->airspeed[input->axis], TC_RATIO(1, 5, 32)), 27,
                       TC_ONE(28)));
    tc_it2_nie_tan(basis, &firing);
}

/* What the fast half needs of t1 and t2, so that it never divides. */
static inline TC_ALWAYS_INLINE void derive_model(const tc_it2_lag_learning *settings,
                                                 tc_it2_lag_state *state) {
    const int32_t step = tc_round(tc_wide(settings->period, state->inertia), 29);
    state->per_inertia = tc_inverse(state->inertia, 58);
    state->model_share =
        tc_min(tc_round(tc_wide(step, tc_inverse(state->lag + step / 2, 52)), 23), TC_ONE(29));
}

void tc_it2_lag_forget(const tc_it2_lag_learning *settings, tc_it2_lag_state *state) {
    state->inertia = settings->first_inertia;
    state->lag = settings->first_lag;
    state->inertia_confidence = settings->first_confidence[0];
    state->lag_confidence = settings->first_confidence[1];
    state->hold = settings->hold_periods; /* the filters hold nothing of the present vehicle yet */
    derive_model(settings, state);
}

void tc_it2_lag_learning_reset(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                               const tc_axis_input *input) {
    int32_t basis[TC_IT2_RULES];
    evaluate_basis(basis, input);
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        state->basis_band[STAGES * rule] = basis[rule];
    }
    state->drive_band[0] = state->model;
    state->gyro_band[0] = tc_it2_lag_limit_rate(input->vehicle->gyro[input->axis]);
    state->rate_band[0] = tc_it2_lag_limit_rate(input->rate);
    state->weight_confidence = TC_RATIO(1, 10, 30);
    state->pace = MOST_PACE;
    tc_it2_lag_forget(settings, state);
}

/* Step 7: one high-pass stage, then three low-pass ones. The input is within +-2^29. */
static inline TC_ALWAYS_INLINE void band_pass(int32_t stages[STAGES], int32_t input,
                                              int32_t high_pass, int32_t low_pass) {
    const int32_t slow = stages[0] + tc_multiply_high(input - stages[0], high_pass);
    const int32_t first = stages[1] + tc_multiply_high(input - slow - stages[1], low_pass);
    const int32_t second = stages[2] + tc_multiply_high(first - stages[2], low_pass);
    const int32_t third = stages[3] + tc_multiply_high(second - stages[3], low_pass);
    stages[0] = slow;
    stages[1] = first;
    stages[2] = second;
    stages[3] = third;
}

/* The first and second derivatives of a band-passed rate, over the authority, in Q24 and Q22. */
typedef struct {
    int32_t acceleration, jerk;
} motion;

static inline TC_ALWAYS_INLINE motion differentiate(const tc_it2_lag_learning *settings,
                                                    const int32_t stages[STAGES],
                                                    tc_saturations *saturations) {
    const int32_t slope = stages[2] - stages[3];
    return (motion){
        tc_multiply(slope, settings->slope, 24, saturations),
        tc_multiply(stages[1] - stages[2] - slope, settings->curvature, 20, saturations),
    };
}

/* Step 8 for one parameter: how far to move it, Q32. The error is Q31 and the regressor Qq.
 * `push` is the step times the error, in Qp; the lag's is so small that it needs 40 bits. */
static inline TC_ALWAYS_INLINE int32_t correlate(int32_t *confidence, int32_t regressor,
                                                 int32_t step, int q, int32_t error, int p,
                                                 tc_saturations *saturations) {
    const int32_t weighted = tc_multiply(regressor, step, q - 2, saturations); /* Q28 */
    *confidence += tc_narrow_clip(tc_wide(weighted, regressor), q - 2, TC_ONE(30) - *confidence);
    /* A large regressor has just raised the confidence, which bounds their ratio. */
    const int32_t gain =
        tc_multiply(regressor, tc_inverse(*confidence, 52), 47 - q, saturations); /* Q(2q - 25) */
    const int32_t push = tc_round(tc_wide(step, error), 57 - p);
    return tc_narrow_clip(tc_wide(gain, push), 2 * q + p - 57, TC_ONE(30) - 1);
}

/* Steps 8 and 9. Only commanded motion teaches t1 and t2: measured motion is correlated with the
 * disturbance in closed loop, and would bias them. */
static void adapt(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                  const int32_t gradient[TC_IT2_RULES], tc_saturations *saturations) {
    const motion measured = differentiate(settings, state->gyro_band, saturations);
    const motion commanded = differentiate(settings, state->rate_band, saturations);
    const int32_t error = tc_narrow_clip(tc_widen(state->drive_band[3], 26) -
                                             tc_wide(state->inertia, measured.acceleration) -
                                             tc_wide(state->lag >> 1, measured.jerk),
                                         22, TC_RATIO(1, 10, 31));

    const int32_t inertia_change = correlate(&state->inertia_confidence, commanded.acceleration,
                                             settings->inertia_step, 24, error, 32, saturations);
    const int32_t lag_change = correlate(&state->lag_confidence, commanded.jerk, settings->lag_step,
                                         22, error, 40, saturations);
    state->inertia =
        tc_clamp(state->inertia + tc_round(inertia_change, 3), INERTIA_MIN, INERTIA_MAX);
    state->lag +=
        tc_clamp(lag_change, settings->lag_min - state->lag, settings->lag_max - state->lag);
    derive_model(settings, state);

    const int32_t step = tc_round(tc_wide(error, settings->weight_step), 29); /* Q32 */
    tc_it2_learn(state->weights, gradient,
                 tc_multiply(-5 * step, tc_inverse(state->weight_confidence, 56), 29, saturations));
}

/* Step 10. Ringing or noise slows the surface until the feedback's RMS is the calm level. Only the
 * power of its quick part beyond that of its slow part counts, so that fighting a gust or an upset
 * never slows the law. The credit above 1 absorbs a lone jolt. */
static void govern(const tc_it2_lag_learning *settings, tc_it2_lag_state *state) {
    const int32_t surface = tc_clip(state->surface, 32 * TC_ONE(22));
    state->slow_surface += tc_multiply_high(surface - state->slow_surface, settings->slow_share);
    const int32_t gain = /* Q16 */
        tc_multiply_high(
            tc_round(tc_wide(settings->effort_gain, tc_min(state->pace, TC_ONE(30))), 30),
            state->lag);
    const int32_t sum = tc_narrow_clip(tc_wide(gain, surface), 20, TC_ONE(29)); /* Q18 */
    const int32_t difference =
        tc_narrow_clip(tc_wide(gain, surface - 2 * state->slow_surface), 20, TC_ONE(29));
    const int32_t spare =
        TC_ONE(26) - tc_narrow_clip(tc_wide(sum, difference), 10, 12 * TC_ONE(26));
    state->pace = tc_clamp(state->pace + tc_round(tc_wide(spare, settings->pace_step), 28),
                           LEAST_PACE, MOST_PACE);
}

void tc_it2_lag_learn(const tc_it2_lag_learning *settings, tc_it2_lag_state *state,
                      const tc_axis_input *input, tc_saturations *saturations) {
    const int32_t high_pass = settings->high_pass, low_pass = settings->low_pass;
    int32_t basis[TC_IT2_RULES], gradient[TC_IT2_RULES];
    int64_t excitation = 0;
    evaluate_basis(basis, input);
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        gradient[rule] = state->basis_band[STAGES * rule + 3];
        excitation += tc_wide(gradient[rule], gradient[rule]);
        band_pass(&state->basis_band[STAGES * rule], basis[rule], high_pass, low_pass);
    }
    const int32_t gained = tc_round(tc_wide(tc_round(excitation, 27), settings->weight_step), 29);
    state->weight_confidence += tc_min(gained, TC_ONE(30) - state->weight_confidence);
    if (state->hold > 0) {
        state->hold--;
    } else {
        adapt(settings, state, gradient, saturations);
    }
    state->network = tc_multiply_high(4 * tc_it2_output(state->weights, basis), WEIGHT_SCALE_Q31);

    govern(settings, state);

    band_pass(state->drive_band, state->drive_mean, high_pass, low_pass);
    band_pass(state->gyro_band, state->gyro_mean, high_pass, low_pass);
    band_pass(state->rate_band, state->rate_mean, high_pass, low_pass);
    state->drive_mean = state->gyro_mean = state->rate_mean = 0;
}
