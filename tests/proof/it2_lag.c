/* Proves: laws/it2_lag.c laws/it2_lag_gains.c laws/it2_lag_learning.c */
/* Proves: grade tc_it2_fire_two normalise tc_it2_nie_tan tc_it2_output tc_it2_learn */
/* Proves: interpolate look_up grade_type_one tc_it2_fire_type_one */
/* Eva: -eva-min-loop-unroll=3 -eva-subdivide-non-linear-function=interpolate:200 */
#include "axis.h"

#include "laws/it2_lag.c"
#include "laws/it2_lag_gains.c"
#include "laws/it2_lag_learning.c"
#include "laws/it2_network.c"

static tc_it2_lag_settings settings;
static tc_it2_lag_state state;

/* The grades of a set are large only where those of the others are small. */
/* Eva: -eva-slevel-function=evaluate_basis:1000,tc_it2_nie_tan:10 */
CUTS void tc_it2_fire_two_by_cases(tc_it2_firing *firing, int32_t first, int32_t second) {
    first = pieces(first, 12);
    (tc_it2_fire_two)(firing, first, pieces(second, 12));
}

CUTS void tc_it2_fire_type_one_by_cases(tc_it2_firing *firing, int32_t first, int32_t second) {
    first = cut(pieces(first, 12), 0);
    (tc_it2_fire_type_one)(firing, first, cut(pieces(second, 12), 0));
}

static void normalise_by_cases(int32_t strengths[TC_IT2_RULES], int32_t total) {
    (normalise)(strengths, cut(cut(total, TC_ONE(29)), TC_ONE(30)));
}

static int32_t least_squares_step_by_cases(int32_t *confidence, int32_t regressor, int32_t step,
                                           int32_t error, int regressor_q, int gain_q, int error_q,
                                           tc_saturations *counter) {
    return (least_squares_step)(confidence, cut(regressor, 0), step, error, regressor_q, gain_q,
                                error_q, counter);
}

static int32_t motor_share_by_cases(int32_t step, int32_t lag) {
    return (motor_share)(binade(step), lag);
}

static void confined(use how, int32_t *values, int count, int bits) {
    //@ loop unroll count;
    for (int i = 0; i < count; i++) {
        RANGE(how, values[i], -(INT64_C(1) << bits), (INT64_C(1) << bits) - 1);
    }
}

static void fast_invariant(use how) {
    confined(how, &state.model, 1, 29);
    confined(how, &state.disturbance, 1, 28);
    confined(how, state.history, HISTORY, 30);
    confined(how, &state.drive_mean, 1, 29);
    confined(how, &state.gyro_mean, 1, 29);
    confined(how, &state.rate_mean, 1, 29);
    RANGE(how, state.wait, 0, 2);
}

static void gains_invariant(use how) {
    RANGE(how, state.pace, MIN_PACE, TC_IT2_LAG_MAX_PACE);
    RANGE(how, state.switching, 0, Frama_C_abstract_max(settings.gains.reaching_gain) / 2);
    confined(how, &state.slow_surface, 1, 27);
    RANGE(how, state.per_inertia, 0, TC_ONE(30));
    RANGE(how, state.model_share, 0, TC_ONE(29));
    confined(how, &state.lead, 1, 27);
    confined(how, state.feedback, 4, 30);
}

static void learning_invariant(use how) {
    RANGE(how, state.slice, FIND_ERROR, LEARN_NETWORK);
    RANGE(how, state.hold, 0, 1000);
    RANGE(how, state.inertia, INERTIA_MIN - 64, INERTIA_MAX);
    RANGE(how, state.lag, TC_RATIO(1, 1000, 32), TC_RATIO(434, 1000, 32));
    RANGE(how, state.inertia_confidence, TC_ONE(22), TC_ONE(30));
    RANGE(how, state.lag_confidence, TC_ONE(22), TC_ONE(30));
    RANGE(how, state.weight_confidence, FIRST_WEIGHT_CONFIDENCE, TC_ONE(30));
    RANGE(how, state.miss, -TC_RATIO(1, 10, 31), TC_RATIO(1, 10, 31));
    confined(how, &state.network, 1, 29);
    confined(how, state.weights, TC_IT2_RULES, 26);
    confined(how, state.basis, TC_IT2_RULES, 29);
    confined(how, state.basis_band, STAGES * TC_IT2_RULES, 29);
    confined(how, state.drive_band, STAGES, 29);
    confined(how, state.gyro_band, STAGES, 29);
    confined(how, state.rate_band, STAGES, 29);
}

static void invariant(use how) {
    fast_invariant(how);
    gains_invariant(how);
    learning_invariant(how);
}

APART void configure(void) {
    tc_setup setup = any_setup();
    tc_it2_lag_configure(&settings, &setup, each(0, 2));
}

static void prove_it2_lag(void) {
    int32_t signals[TC_LAW_SIGNALS];
    configure();
    choose_input();
    tc_it2_lag_reset(&settings, &state, &input);
    invariant(VERIFY);
    SCRAMBLE(state);
    invariant(CHOOSE);
    const int32_t torque = tc_it2_lag_step(&settings, &state, &input, &saturations);
    CHECK_WITHIN(torque, -TC_FULL_TORQUE, TC_FULL_TORQUE);
    invariant(VERIFY);
    tc_it2_lag_diagnose(&state, signals);
}
