#include "laws/smoother.h"

#include "math/elementary.h"

enum {
    NOISE_SAMPLES = 8, /* over which the noise is averaged */
    /* A miss counts as at most this many times the noise and the tolerance. So one wild sample, or
     * a step there and back, is not taken for lasting noise. */
    WILD_MISS = 8,
    /* The result stays within this many times the noise of the sample, so that a real step is not
     * held back in a noisy stream. */
    WIDEST_GAP = 8,
    MAX_NOISE = 8 /* m, m/s or m/s^2 */
};

/* The noise that passes in full, in 1024ths of a m, a m/s and a m/s^2. Each gives a body rate of a
 * few degrees a second. With less, a bursty link would add lag to a companion's own loop. */
static const int16_t tolerances[TC_SMOOTHED_ORDERS] = {26, 31, 154};

void tc_smooth(tc_smoother *smoother, const tc_streamed_motion *motion, int order,
               const int32_t sample[3]) {
    const int q = order == TC_POSITION_ORDER ? TC_Q_POSITION : motion->q;
    const int32_t tolerance = tolerances[order] * TC_ONE(q - 10);
    const bool afresh = motion->elapsed >= motion->memory;
    const int32_t elapsed = afresh ? 0 : motion->elapsed;
    const int32_t noise = afresh ? 0 : smoother->noise[order];
    /* Shares of the miss, in TC_Q_UNIT: what the sample has earned, and what more the memory has
     * forgotten since the last one. */
    int32_t earned = TC_ONE(TC_Q_UNIT), unearned = 0;
    if (noise > tolerance) {
        earned = tc_round(tc_square(tc_fraction(tolerance, noise)), TC_Q_UNIT);
        unearned = tc_max(tc_fraction(elapsed, motion->memory) - earned, 0);
    }
    /* What is forgotten of a position or a velocity must come from the sample, however noisy, and
     * its derivative carries it forward. The vehicle can do without an acceleration, so that fades
     * toward zero instead. Either way the prediction adds `factor` times `source`. */
    int32_t *smoothed = motion->smoothed[order];
    const int32_t *source = smoothed;
    int32_t factor = -unearned, doubted = TC_ONE(TC_Q_UNIT) - earned;
    if (order != TC_ACCELERATION_ORDER) {
        source = motion->smoothed[order + 1];
        factor = elapsed * TC_ONE(TC_Q_UNIT - TC_Q_TIME) >> (motion->q - q);
        doubted -= unearned;
    }
    uint32_t sides = smoother->sides >> 3 * order & 7U;
    int32_t reversal = 0;
    tc_saturations ignored = {0};
    TC_NO_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int32_t predicted =
            smoothed[axis] + tc_round(tc_wide(source[axis], factor), TC_Q_UNIT);
        const int32_t miss = tc_subtract(sample[axis], predicted, &ignored);
        sides = sides << 1 | (uint32_t)miss >> 31;
        if (((sides ^ sides >> 3) & 1U) != 0U) {
            reversal = tc_max(reversal, tc_abs(miss));
        }
        smoothed[axis] =
            sample[axis] - tc_clip(tc_round(tc_wide(miss, doubted), TC_Q_UNIT), WIDEST_GAP * noise);
    }
    reversal = tc_min(reversal, tc_min(WILD_MISS * (noise + tolerance), MAX_NOISE * TC_ONE(q)));
    smoother->noise[order] = noise + (reversal - noise) / NOISE_SAMPLES;
    smoother->sides ^= ((sides ^ sides >> 3) & 7U) << 3 * order;
}
