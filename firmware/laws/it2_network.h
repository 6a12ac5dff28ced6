/* The interval type-2 fuzzy network of Chen and Li (2013), with constant consequents.
 *
 * Each input has three Gaussian sets of width 0.6, whose means lie within 0.2 of -1, 0 and 1. A
 * type reduction turns the rules' firing intervals into a basis that sums to 1; the output is the
 * basis times the weights, and the basis is also the output's gradient.
 *
 * Firing strengths and bases are in TC_Q_BASIS. Weights and outputs are in TC_Q_WEIGHT, within +-1
 * of a scale that the caller chooses. */
#ifndef TC_LAWS_IT2_NETWORK_H
#define TC_LAWS_IT2_NETWORK_H

#include "math/elementary.h"

enum { TC_IT2_RULES = 9 };

enum {
    TC_Q_IT2_INPUT = 27, /* the network clips its inputs to +-1.2 */
    TC_Q_IT2_STEP = TC_Q_WEIGHT + TC_Q_HIGH - TC_Q_BASIS, /* a learning step, within +-2 */
};

/* The lower strengths sum to more than 0, and lower and upper together to less than 8. */
typedef struct {
    int32_t lower[TC_IT2_RULES], upper[TC_IT2_RULES];
} tc_it2_firing;

/* Rule 3 a + b joins set a of the first input and set b of the second. Grades err by under 4e-5. */
void tc_it2_fire_two(tc_it2_firing *firing, int32_t first, int32_t second);

/* The same with type-1 sets, whose means are certain: a rule's two strengths are equal. */
void tc_it2_fire_type_one(tc_it2_firing *firing, int32_t first, int32_t second);

/* Nie and Tan's closed form: each rule counts by the middle of its firing interval. */
void tc_it2_nie_tan(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing);

/* One exact Karnik-Mendel end, by EIASC: the basis that gives the least or the greatest output.
 * Where consequents are intervals, each end has weights of its own. */
void tc_it2_one_end(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing,
                    const int32_t weights[TC_IT2_RULES], bool greatest);

TC_INLINE int32_t tc_it2_output(const int32_t weights[TC_IT2_RULES],
                                const int32_t basis[TC_IT2_RULES]) {
    int64_t sum = 0;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        sum += tc_wide(weights[rule], basis[rule]);
    }
    return tc_round(sum, TC_Q_BASIS);
}

/* Adds `step` times the gradient, which is a basis, to the weights, and projects them onto +-1. */
TC_INLINE void tc_it2_learn(int32_t weights[TC_IT2_RULES], const int32_t gradient[TC_IT2_RULES],
                            int32_t step) {
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        weights[rule] = tc_clamp(weights[rule] + tc_multiply_high(step, gradient[rule]),
                                 -TC_ONE(TC_Q_WEIGHT), TC_ONE(TC_Q_WEIGHT) - 1);
    }
}

#endif
