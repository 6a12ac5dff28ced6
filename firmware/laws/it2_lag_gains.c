#include "laws/it2_lag_gains.h"

#include "math/elementary.h"

enum {
    Q_SLOW_SURFACE = TC_Q_IT2_LAG_SLOW_SURFACE,
    Q_EFFORT = 18,  /* the feedback torque over LAG_CALM, within +-2048 */
    Q_RINGING = 26, /* E, the square of such an effort, within +-12 */
    Q_PER_LAG = 20, /* 1 / t2, in 1/s and below 2048 */
};

#define MIN_PACE TC_PERCENT(30, TC_Q_UNIT)
#define MAX_RINGING TC_WHOLE(12, Q_RINGING)

int32_t tc_it2_lag_share(tc_setup *setup, tc_real pole, tc_real period) {
    const tc_real step = tc_real_multiply(pole, period);
    return tc_setup_fit(setup, tc_real_divide(step, tc_real_add(step, tc_real_whole(1))), TC_Q_HIGH,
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
        .period = tc_setup_fit(setup, setup->period, TC_Q_PERIOD, TC_LOOP_RATE),
        .angle_gain = tc_setup_fixed(setup, TC_LAG_LAMBDA + axis, TC_Q_IT2_LAG_GAIN),
        .acceleration_gain = tc_setup_fixed(setup, TC_LAG_C + axis, TC_Q_IT2_LAG_GAIN),
        .reaching_gain = tc_setup_fixed(setup, TC_LAG_K + axis, TC_Q_IT2_LAG_GAIN),
        .rate_gain = tc_setup_fit(setup, rate_gain, TC_Q_IT2_LAG_RATE_GAIN, TC_LAG_C + axis),
        .closing_gain = tc_setup_fit(setup, tc_real_multiply(rate_gain, lambda),
                                     TC_Q_IT2_LAG_CLOSING_GAIN, TC_LAG_C + axis),
        .layer = tc_setup_fixed(setup, TC_LAG_PHI + axis, Q_SLOW_SURFACE),
        .switching_growth = tc_setup_fit(setup, growth, TC_Q_IT2_LAG_GROWTH, TC_LAG_GK + axis),
        .switching_leak = tc_setup_fit(setup, period, TC_Q_HIGH + 1, TC_LOOP_RATE), /* doubled */
        .slow_share = tc_it2_lag_share(
            setup, tc_real_min(tc_real_multiply(c, tc_real_ratio(1, 3)), pole), period),
        .pace_step = tc_setup_fit(setup, period, TC_Q_HIGH, TC_LOOP_RATE) / 5,
        .effort_gain = tc_setup_fit(setup, effort, TC_Q_IT2_LAG_EFFORT_GAIN, TC_LAG_CALM + axis),
    };
}

/* Step 7, the governor. Ringing or noise lowers the pace until the RMS of the feedback torque is
 * LAG_CALM. Only the power of the surface's quick part beyond that of its slow part counts, so that
 * resisting a gust or an upset never slows the law. The surface is in Q_SLOW_SURFACE. */
static void adapt_pace(const tc_it2_lag_gains *gains, tc_it2_lag_state *state, int32_t surface) {
    state->slow_surface = tc_confine(
        state->slow_surface + tc_multiply_high(surface - state->slow_surface, gains->slow_share),
        Q_SLOW_SURFACE + 5);
    const int32_t paced =
        tc_round(tc_wide(gains->effort_gain, tc_confine(state->pace, TC_Q_UNIT)), TC_Q_UNIT);
    const int32_t gain = tc_multiply_high(paced, state->lag);

    /* quick^2 - slow^2 = (quick + slow) (quick - slow), where quick + slow is the surface. */
    const int shift = TC_Q_IT2_LAG_EFFORT_GAIN + Q_SLOW_SURFACE - Q_EFFORT;
    const int32_t sum = tc_narrow_confine(tc_wide(gain, surface), shift, Q_EFFORT + 11);
    const int32_t difference =
        tc_narrow_confine(tc_wide(gain, surface - 2 * state->slow_surface), shift, Q_EFFORT + 11);
    const int32_t margin =
        TC_ONE(Q_RINGING) -
        tc_narrow_clip(tc_wide(sum, difference), 2 * Q_EFFORT - Q_RINGING, MAX_RINGING);
    state->pace = tc_clamp(state->pace + tc_round(tc_wide(margin, gains->pace_step),
                                                  Q_RINGING + TC_Q_HIGH - TC_Q_UNIT),
                           MIN_PACE, TC_IT2_LAG_MAX_PACE);
}

/* Step 8. The switching gain grows while the surface is outside its boundary layer, up to half of
 * k, and leaks back to 15 % of k. `outside` is how far outside, in Q_SLOW_SURFACE. */
static void adapt_switching(const tc_it2_lag_gains *gains, tc_it2_lag_state *state,
                            int32_t outside) {
    const int32_t rest = tc_multiply_high(gains->reaching_gain, TC_PERCENT(15, TC_Q_HIGH));
    int32_t switching =
        state->switching + tc_multiply_high(rest - state->switching, gains->switching_leak);
    if (state->hold == 0 && outside > 0) {
        const int shift = TC_Q_IT2_LAG_GROWTH + Q_SLOW_SURFACE - TC_Q_IT2_LAG_SWITCHING;
        switching += tc_narrow_confine(tc_wide(gains->switching_growth, outside), shift,
                                       TC_Q_IT2_LAG_SWITCHING + 8);
    }
    state->switching = tc_clamp(switching, 0, gains->reaching_gain >> 1);
}

void tc_it2_lag_govern(const tc_it2_lag_gains *gains, tc_it2_lag_state *state) {
    /* Within +-32 authorities, which leaves the governor's sums room. */
    const int32_t surface = TC_ONE(Q_SLOW_SURFACE - TC_Q_IT2_LAG_SURFACE) *
                            tc_confine(state->surface, TC_Q_IT2_LAG_SURFACE + 5);
    adapt_pace(gains, state, surface);
    adapt_switching(gains, state, tc_abs(surface) - gains->layer);
}

/* How far a first-order lag moves in a step: step / (lag + step / 2), and 1 at most. Both times are
 * in TC_Q_PERIOD. */
static inline TC_ALWAYS_INLINE int32_t motor_share(int32_t step, int32_t lag) {
    const int32_t per_lag = tc_inverse(lag + step / 2, TC_Q_PERIOD + Q_PER_LAG);
    const int32_t share =
        tc_round(tc_wide(step, per_lag), TC_Q_PERIOD + Q_PER_LAG - TC_Q_IT2_LAG_MODEL_SHARE);
    return tc_min(share, TC_ONE(TC_Q_IT2_LAG_MODEL_SHARE));
}

void tc_it2_lag_derive(const tc_it2_lag_gains *gains, tc_it2_lag_state *state) {
    /* The motor's lag is t2 / t1. Scaling the step by t1 instead saves a division. */
    const int32_t step = tc_round(tc_wide(gains->period, state->inertia), TC_Q_IT2_LAG_INERTIA);
    state->per_inertia =
        tc_inverse(state->inertia, TC_Q_IT2_LAG_INERTIA + TC_Q_IT2_LAG_PER_INERTIA);
    state->model_share = motor_share(step, state->lag);

    const int32_t pace = tc_confine(state->pace, TC_Q_UNIT);
    state->rate_gain = tc_round(tc_wide(gains->rate_gain, pace), TC_Q_UNIT);
    state->closing_gain = tc_round(tc_wide(gains->closing_gain, pace), TC_Q_UNIT);

    const int32_t scale = -tc_round(tc_wide(state->lag, pace), TC_Q_UNIT); /* -t2 p, in TC_Q_HIGH */
    state->lead = TC_IT2_LAG_ROUND(state->lag, TC_Q_IT2_LAG_LAG - TC_Q_IT2_LAG_LEAD);
    state->feedback[0] = tc_multiply_high(gains->acceleration_gain, scale);
    state->feedback[1] = tc_multiply_high(gains->angle_gain, scale);
    state->feedback[2] = tc_multiply_high(gains->reaching_gain, scale);
    state->feedback[3] = tc_multiply_high(state->switching, scale);
}
