#include "laws/rule_base.h"

#define FIRST_WIDTH TC_RATIO(6, 10, 24)
#define LEAST_WIDTH TC_RATIO(3, 10, 24)
#define MOST_WIDTH TC_RATIO(12, 10, 24)
#define COVERED TC_RATIO(3, 10, 26)
/* Every rule fires at least this much, so that the bases are defined far from all of them. */
#define LEAST_FIRING TC_ONE(14)

static void set_width(tc_rule_base *base, int set, int32_t width) {
    base->widths[set] = width;
    base->per_width[set] = tc_inverse(width, 52);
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
        const int32_t means[] = {(rule / 3 - 1) * TC_ONE(24), (rule % 3 - 1) * TC_ONE(24)};
        add_rule(base, means);
    }
}

/* From the far end of a set's mean to the input, and from the near end, in widths. Q27. */
typedef struct {
    int32_t far, near;
} distances;

static inline TC_ALWAYS_INLINE distances measure(const tc_rule_settings *settings,
                                                 const tc_rule_base *base, int set, int32_t input) {
    const int32_t gap = tc_abs(input - base->means[set]), per_width = base->per_width[set];
    return (distances){tc_round(tc_wide(gap + settings->spread, per_width), 25),
                       tc_round(tc_wide(tc_max(gap - settings->spread, 0), per_width), 25)};
}

/* exp(-(a^2 + b^2) / 2) in Q26, so that all eighteen strengths can be summed. */
static int32_t strength(int32_t a, int32_t b) {
    const int32_t exponent = tc_round(tc_wide(a, a) + tc_wide(b, b), 31);
    return tc_round(tc_exp_negative(exponent), 4) + LEAST_FIRING;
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
    result->ends[0] = tc_round(sums[0], 25);
    result->ends[1] = tc_round(sums[1], 25);
    result->output = tc_round(sums[0] + sums[1], 29);
}

void tc_rule_base_evaluate(const tc_rule_settings *settings, const tc_rule_base *base,
                           tc_rule_pass *pass) {
    tc_it2_firing *firing = &pass->firing;
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        firing->lower[rule] = firing->upper[rule] = 0;
        if (rule < base->rules) {
            const distances a = measure(settings, base, 2 * rule, pass->inputs[0]);
            const distances b = measure(settings, base, 2 * rule + 1, pass->inputs[1]);
            firing->lower[rule] = strength(a.far, b.far);
            firing->upper[rule] =
                settings->spread == 0 ? firing->lower[rule] : strength(a.near, b.near);
        }
    }
    reduce(&pass->drift, firing, base->drift_weights, settings->exact);
    reduce(&pass->effect, firing, base->effect_weights, settings->exact);
}

/* The drift's derivative by the logarithm of a rule's lower strength, and of its upper. Q30. */
static distances pulls(const tc_rule_settings *settings, const tc_rule_base *base,
                       const tc_rule_pass *pass, int rule) {
    const int32_t lower = pass->firing.lower[rule], upper = pass->firing.upper[rule];
    distances pull = {0, 0};
    for (int end = 0; end < 2; end++) {
        const int index = end * TC_IT2_RULES + rule;
        const int32_t lead = 8 * base->drift_weights[index] - pass->drift.ends[end];
        const int32_t whole = tc_round(tc_wide(lead, pass->drift.basis[index]), 28);
        int32_t of_upper = (lead > 0) == (end == 1) ? whole : 0;
        if (!settings->exact) {
            tc_saturations none = {0};
            of_upper = tc_round(tc_wide(whole, tc_divide(upper, lower + upper, 30, &none)), 30);
        }
        pull.near += of_upper;
        pull.far += whole - of_upper;
    }
    return pull;
}

void tc_rule_base_reshape(const tc_rule_settings *settings, tc_rule_base *base,
                          const tc_rule_pass *pass, int rule, int32_t step) {
    if (rule >= base->rules) {
        return;
    }
    const distances pull = pulls(settings, base, pass, rule);
    for (int input = 0; input < TC_RULE_INPUTS; input++) {
        const int set = TC_RULE_INPUTS * rule + input;
        const distances at = measure(settings, base, set, pass->inputs[input]);
        /* ln F = -d^2 / 2 gives d / width by the mean, and d^2 / width by the width. */
        const int32_t far = tc_narrow_clip(tc_wide(pull.far, at.far), 27, TC_ONE(30) - 1);
        const int32_t near = tc_narrow_clip(tc_wide(pull.near, at.near), 27, TC_ONE(30) - 1);
        const int32_t squared =
            tc_narrow_clip(tc_wide(far, at.far) + tc_wide(near, at.near), 27, INT32_MAX);
        const int32_t gain = tc_narrow_clip(tc_wide(step, base->per_width[set]), 28, INT32_MAX);
        const int32_t shift = tc_narrow_clip(tc_wide(gain, far + near), 30, TC_ONE(26));
        const int32_t widening = tc_narrow_clip(tc_wide(gain, squared), 30, TC_ONE(26));
        const int32_t mean = base->means[set];
        base->means[set] =
            tc_clip(pass->inputs[input] > mean ? mean + shift : mean - shift, TC_RULE_INPUT_LIMIT);
        set_width(base, set, tc_clamp(base->widths[set] + widening, LEAST_WIDTH, MOST_WIDTH));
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
        base->drift_weights[end * TC_IT2_RULES + count] = tc_round(pass->drift.ends[end], 3);
        base->effect_weights[end * TC_IT2_RULES + count] = tc_round(pass->effect.ends[end], 3);
    }
    add_rule(base, pass->inputs);
}
