#include "laws/it2_lag_gains.h"

#include "math/elementary.h"

#define LEAST_PACE TC_RATIO(3, 10, 30)

int32_t tc_it2_lag_share(tc_setup *setup, tc_real pole, tc_real period) {
    const tc_real step = tc_real_multiply(pole, period);
    return tc_setup_fit(setup, tc_real_divide(step, tc_real_add(step, tc_real_whole(1))), 32,
                        TC_LOOP_RATE);
}

void tc_it2_lag_gains_configure(tc_it2_lag_gains *gains, tc_setup *setup, int axis, tc_real period,
                                tc_real pole) {
    const tc_real authority = setup->authority[axis];
    const tc_real lambda = tc_setup_get(setup, TC_LAG_LAMBDA + axis);
    const tc_real c = tc_setup_get(setup, TC_LAG_C + axis);
    const tc_real rate_gain = tc_real_divide(c, authority);
    const tc_real growth =
        tc_real_divide(tc_real_multiply(period, tc_setup_get(setup, TC_LAG_GK + axis)),
                       tc_setup_get(setup, TC_LAG_PHI + axis));
    const tc_real effort = tc_real_divide(tc_real_add(c, tc_setup_get(setup, TC_LAG_K + axis)),
                                          tc_setup_get(setup, TC_LAG_CALM + axis));
    *gains = (tc_it2_lag_gains){
        .period = tc_setup_fit(setup, setup->period, 32, TC_LOOP_RATE),
        .angle_gain = tc_setup_fixed(setup, TC_LAG_LAMBDA + axis, 22),
        .acceleration_gain = tc_setup_fixed(setup, TC_LAG_C + axis, 22),
        .reaching_gain = tc_setup_fixed(setup, TC_LAG_K + axis, 22),
        .rate_gain = tc_setup_fit(setup, rate_gain, 24, TC_LAG_C + axis),
        .closing_gain =
            tc_setup_fit(setup, tc_real_multiply(rate_gain, lambda), 20, TC_LAG_C + axis),
        .layer = tc_setup_fixed(setup, TC_LAG_PHI + axis, 22),
        .switching_growth = tc_setup_fit(setup, growth, 15, TC_LAG_GK + axis),
        .switching_leak = tc_setup_fit(setup, period, 33, TC_LOOP_RATE),
        .slow_share = tc_it2_lag_share(
            setup, tc_real_min(tc_real_multiply(c, tc_real_ratio(1, 3)), pole), period),
        .pace_step = tc_setup_fit(setup, period, 32, TC_LOOP_RATE) / 5,
        .effort_gain = tc_setup_fit(setup, effort, 16, TC_LAG_CALM + axis),
    };
}

/* Step 7. Ringing or noise slows the surface until the feedback's RMS is the calm level. Only the
 * power of its quick part beyond that of its slow part counts, so that fighting a gust or an upset
 * never slows the law. The credit above 1 absorbs a lone jolt. The surface is Q22. */
static void adapt_pace(const tc_it2_lag_gains *gains, tc_it2_lag_state *state, int32_t surface) {
    state->slow_surface = tc_confine(
        state->slow_surface + tc_multiply_high(surface - state->slow_surface, gains->slow_share),
        27);
    const int32_t gain = /* Q16 */
        tc_multiply_high(tc_round(tc_wide(gains->effort_gain, tc_confine(state->pace, 30)), 30),
                         state->lag);
    const int32_t sum = tc_narrow_confine(tc_wide(gain, surface), 20, 29); /* Q18 */
    const int32_t difference =
        tc_narrow_confine(tc_wide(gain, surface - 2 * state->slow_surface), 20, 29);
    const int32_t spare =
        TC_ONE(26) - tc_narrow_clip(tc_wide(sum, difference), 10, 12 * TC_ONE(26));
    state->pace = tc_clamp(state->pace + tc_round(tc_wide(spare, gains->pace_step), 28), LEAST_PACE,
                           TC_IT2_LAG_MOST_PACE);
}

/* Step 8. `outside` is how far the surface is beyond its layer, Q22. */
static void adapt_switching(const tc_it2_lag_gains *gains, tc_it2_lag_state *state,
                            int32_t outside) {
    const int32_t rest = tc_multiply_high(gains->reaching_gain, TC_RATIO(15, 100, 32));
    int32_t switching =
        state->switching + tc_multiply_high(rest - state->switching, gains->switching_leak);
    if (state->hold == 0 && outside > 0) {
        switching += tc_narrow_confine(tc_wide(gains->switching_growth, outside), 15, 30);
    }
    state->switching = tc_clamp(switching, 0, gains->reaching_gain >> 1);
}

void tc_it2_lag_govern(const tc_it2_lag_gains *gains, tc_it2_lag_state *state) {
    const int32_t surface = 4 * tc_confine(state->surface, 25);
    adapt_pace(gains, state, surface);
    adapt_switching(gains, state, tc_abs(surface) - gains->layer);
}

/* How far a lag moves in a step, Q29. Both times are s Q32. */
static inline TC_ALWAYS_INLINE int32_t motor_share(int32_t step, int32_t lag) {
    return tc_min(tc_round(tc_wide(step, tc_inverse(lag + step / 2, 52)), 23), TC_ONE(29));
}

void tc_it2_lag_derive(const tc_it2_lag_gains *gains, tc_it2_lag_state *state) {
    const int32_t step = tc_round(tc_wide(gains->period, state->inertia), 29);
    state->per_inertia = tc_inverse(state->inertia, 58);
    state->model_share = motor_share(step, state->lag);

    const int32_t pace = tc_confine(state->pace, 30);
    state->rate_gain = tc_round(tc_wide(gains->rate_gain, pace), 30);
    state->closing_gain = tc_round(tc_wide(gains->closing_gain, pace), 30);

    const int32_t against = -tc_round(tc_wide(state->lag, pace), 30); /* -t2 p, Q32 */
    state->lead = (state->lag + 8) >> 4;
    state->feedback[0] = tc_multiply_high(gains->acceleration_gain, against);
    state->feedback[1] = tc_multiply_high(gains->angle_gain, against);
    state->feedback[2] = tc_multiply_high(gains->reaching_gain, against);
    state->feedback[3] = tc_multiply_high(state->switching, against);
}
