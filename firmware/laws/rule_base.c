#include "laws/rule_base.h"

enum {
    Q_PER_WIDTH = TC_Q_RULE_BASE_PER_WIDTH,
    Q_DISTANCE = 27, /* from a mean to an input, in widths: at most 2.6 / 0.3 */
    Q_STRENGTH = 26, /* a firing strength, with room for the sum of all eighteen */
    Q_GRADIENT = 30, /* a derivative of the drift, within +-2 */
};

#define FIRST_WIDTH TC_PERCENT(60, TC_Q_RULE_INPUT)
#define MIN_WIDTH TC_PERCENT(30, TC_Q_RULE_INPUT)
#define MAX_WIDTH TC_PERCENT(120, TC_Q_RULE_INPUT)
/* Of a mean or a width, so that no sum overflows. */
#define MAX_CHANGE TC_WHOLE(4, TC_Q_RULE_INPUT)
/* A rule whose mean firing strength is above this covers the input, and no new rule is needed. */
#define COVERED TC_PERCENT(30, Q_STRENGTH)
/* Every rule fires at least this much, so that the bases are defined far from all of them. */
#define MIN_FIRING TC_RATIO(1, 4096, Q_STRENGTH)

static void set_width(tc_rule_base *base, int set, int32_t width) {
    base->widths[set] = width;
    base->per_width[set] = tc_inverse(width, TC_Q_RULE_INPUT + Q_PER_WIDTH);
}

static void add_rule(tc_rule_base *base, const int32_t means[TC_RULE_INPUTS]) {
    const int first = TC_RULE_INPUTS * (int)base->rules++;
    for (int input = 0; input < TC_RULE_INPUTS; input++) {
        base->means[first + input] = means[input];
        set_width(base, first + input, FIRST_WIDTH);
    }
}

void tc_rule_base_reset(const tc_rule_settings *settings, tc_rule_base *base,
                        const int32_t inputs[TC_RULE_INPUTS]) {
    *base = (tc_rule_base){0};
    if (settings->grows) {
        add_rule(base, inputs);
        return;
    }
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        const int32_t means[] = {(rule / 3 - 1) * TC_ONE(TC_Q_RULE_INPUT),
                                 (rule % 3 - 1) * TC_ONE(TC_Q_RULE_INPUT)};
        add_rule(base, means);
    }
}

/* One value for each end of a set's uncertain mean. The end that is far from the input gives the
 * lower firing strength, and the near end gives the upper. */
typedef struct {
    int32_t far, near;
} far_and_near;

/* The far_and_near from the ends to the input, in Q_DISTANCE. */
static inline TC_ALWAYS_INLINE far_and_near distances(const tc_rule_settings *settings,
                                                      const tc_rule_base *base, int set,
                                                      int32_t input) {
    const int32_t gap = tc_abs(input - base->means[set]), per_width = base->per_width[set];
    const int shift = TC_Q_RULE_INPUT + Q_PER_WIDTH - Q_DISTANCE;
    return (far_and_near){tc_round(tc_wide(gap + settings->spread, per_width), shift),
                          tc_round(tc_wide(tc_max(gap - settings->spread, 0), per_width), shift)};
}

/* exp(-(a^2 + b^2) / 2) in Q_STRENGTH. The + 1 is the halving. */
static int32_t strength(int32_t a, int32_t b) {
    const int32_t exponent =
        tc_round(tc_wide(a, a) + tc_wide(b, b), 2 * Q_DISTANCE - TC_Q_EXPONENT + 1);
    return tc_round(tc_exp_negative(exponent), TC_Q_UNIT - Q_STRENGTH) + MIN_FIRING;
}

static void reduce(tc_rule_reduction *result, const tc_it2_firing *firing,
                   const int32_t weights[TC_RULE_ENDS], bool exact) {
    int32_t *left = result->basis, *right = &result->basis[TC_IT2_RULES];
    if (exact) {
        tc_it2_one_end(left, firing, weights, false);
        tc_it2_one_end(right, firing, &weights[TC_IT2_RULES], true);
    } else {
        tc_it2_nie_tan(left, firing);
        for (int rule = 0; rule < TC_IT2_RULES; rule++) {
            right[rule] = left[rule];
        }
    }
    int64_t sums[2] = {0, 0};
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        sums[0] += tc_wide(weights[rule], left[rule]);
        sums[1] += tc_wide(weights[TC_IT2_RULES + rule], right[rule]);
    }
    result->ends[0] = tc_round(sums[0], TC_Q_WEIGHT + TC_Q_BASIS - TC_Q_RULE_END);
    result->ends[1] = tc_round(sums[1], TC_Q_WEIGHT + TC_Q_BASIS - TC_Q_RULE_END);
    result->output = tc_round(sums[0] + sums[1], TC_Q_BASIS + 1); /* the mean of the two */
}

void tc_rule_base_evaluate(const tc_rule_settings *settings, const tc_rule_base *base,
                           tc_rule_pass *pass) {
    tc_it2_firing *firing = &pass->firing;
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        firing->lower[rule] = firing->upper[rule] = 0;
        if (rule < base->rules) {
            const far_and_near a = distances(settings, base, 2 * rule, pass->inputs[0]);
            const far_and_near b = distances(settings, base, 2 * rule + 1, pass->inputs[1]);
            firing->lower[rule] = strength(a.far, b.far);
            firing->upper[rule] =
                settings->spread == 0 ? firing->lower[rule] : strength(a.near, b.near);
        }
    }
    reduce(&pass->drift, firing, base->drift_weights, settings->exact);
    reduce(&pass->effect, firing, base->effect_weights, settings->exact);
}

/* The drift's derivative by the logarithm of a rule's lower strength, and of its upper, in
 * Q_GRADIENT. The drift is the mean of the two ends, and a format of one bit more halves them. */
static far_and_near drift_gradient(const tc_rule_settings *settings, const tc_rule_base *base,
                                   const tc_rule_pass *pass, int rule) {
    const int32_t lower = pass->firing.lower[rule], upper = pass->firing.upper[rule];
    far_and_near gradient = {0, 0};
    for (int end = 0; end < 2; end++) {
        const int index = end * TC_IT2_RULES + rule;
        const int32_t above_end = TC_ONE(TC_Q_RULE_END - TC_Q_WEIGHT) * base->drift_weights[index] -
                                  pass->drift.ends[end];
        const int32_t whole = tc_round(tc_wide(above_end, pass->drift.basis[index]), TC_Q_BASIS);
        /* Karnik-Mendel takes either the lower or the upper strength of a rule. Nie-Tan
         * takes both. */
        int32_t of_upper = (above_end > 0) == (end == 1) ? whole : 0;
        if (!settings->exact) {
            tc_saturations none = {0};
            of_upper = tc_round(tc_wide(whole, tc_divide(upper, lower + upper, TC_Q_UNIT, &none)),
                                TC_Q_UNIT);
        }
        gradient.near += of_upper;
        gradient.far += whole - of_upper;
    }
    return gradient;
}

void tc_rule_base_reshape(const tc_rule_settings *settings, tc_rule_base *base,
                          const tc_rule_pass *pass, int rule, int32_t step) {
    if (rule >= base->rules) {
        return;
    }
    const far_and_near gradient = drift_gradient(settings, base, pass, rule);
    for (int input = 0; input < TC_RULE_INPUTS; input++) {
        const int set = TC_RULE_INPUTS * rule + input;
        const far_and_near at = distances(settings, base, set, pass->inputs[input]);
        /* ln F = -d^2 / 2 gives d / width by the mean, and d^2 / width by the width. */
        const int32_t far =
            tc_narrow_clip(tc_wide(gradient.far, at.far), Q_DISTANCE, TC_ONE(Q_GRADIENT) - 1);
        const int32_t near =
            tc_narrow_clip(tc_wide(gradient.near, at.near), Q_DISTANCE, TC_ONE(Q_GRADIENT) - 1);
        const int32_t squared =
            tc_narrow_clip(tc_wide(far, at.far) + tc_wide(near, at.near), Q_DISTANCE, INT32_MAX);
        const int32_t gain =
            tc_narrow_clip(tc_wide(step, base->per_width[set]), Q_PER_WIDTH, INT32_MAX);
        const int32_t move = tc_narrow_clip(
            tc_wide(gain, far + near), TC_Q_RULE_STEP + Q_GRADIENT - TC_Q_RULE_INPUT, MAX_CHANGE);
        const int32_t widening = tc_narrow_clip(
            tc_wide(gain, squared), TC_Q_RULE_STEP + Q_GRADIENT - TC_Q_RULE_INPUT, MAX_CHANGE);
        const int32_t mean = base->means[set];
        base->means[set] =
            tc_clip(pass->inputs[input] > mean ? mean + move : mean - move, TC_RULE_INPUT_LIMIT);
        set_width(base, set, tc_clamp(base->widths[set] + widening, MIN_WIDTH, MAX_WIDTH));
    }
}

void tc_rule_base_grow(const tc_rule_settings *settings, tc_rule_base *base,
                       const tc_rule_pass *pass) {
    const int count = (int)base->rules;
    if (!settings->grows || count == TC_IT2_RULES) {
        return;
    }
    for (int rule = 0; rule < count; rule++) {
        if (pass->firing.lower[rule] + pass->firing.upper[rule] > 2 * COVERED) {
            return;
        }
    }
    for (int end = 0; end < 2; end++) {
        base->drift_weights[end * TC_IT2_RULES + count] =
            tc_round(pass->drift.ends[end], TC_Q_RULE_END - TC_Q_WEIGHT);
        base->effect_weights[end * TC_IT2_RULES + count] =
            tc_round(pass->effect.ends[end], TC_Q_RULE_END - TC_Q_WEIGHT);
    }
    add_rule(base, pass->inputs);
}
