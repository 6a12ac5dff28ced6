/* The interval type-2 fuzzy network of Chen and Li (2013), with constant consequents.
 *
 * Each input has three Gaussian sets of width 0.6, whose means lie within 0.2 of -1, 0 and 1. A
 * type reduction turns the rules' firing intervals into a basis that sums to 1; the output is the
 * basis times the weights, and the basis is also the output's gradient.
 *
 * Inputs are Q27 and clipped to +-1.2; firing strengths and bases Q28; weights Q26 and within +-1
 * of a scale that the caller chooses. */
#ifndef TC_LAWS_IT2_NETWORK_H
#define TC_LAWS_IT2_NETWORK_H

#include "math/elementary.h"

enum { TC_IT2_RULES = 9, TC_IT2_OUTPUTS = 3 };

/* The lower strengths sum to more than 0, and lower and upper together to less than 8. */
typedef struct {
    int32_t lower[TC_IT2_RULES], upper[TC_IT2_RULES];
} tc_it2_firing;

/* Rule 3 a + b joins set a of the first input and set b of the second. Grades err by under 4e-5. */
void tc_it2_fire_two(tc_it2_firing *firing, int32_t first, int32_t second);

/* The same, with set (a + b) mod 3 of a third input: a Latin square, a third of the full grid. */
void tc_it2_fire_three(tc_it2_firing *firing, const int32_t inputs[3]);

/* Nie and Tan's closed form: each rule counts by the middle of its firing interval. */
void tc_it2_nie_tan(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing);

/* The exact Karnik-Mendel ends, by EIASC: the bases that give the least and the greatest output. */
void tc_it2_karnik_mendel(int32_t least[TC_IT2_RULES], int32_t greatest[TC_IT2_RULES],
                          const tc_it2_firing *firing, const int32_t weights[TC_IT2_RULES]);

/* One of those ends, for consequents that are intervals: each end then has weights of its own. */
void tc_it2_one_end(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing,
                    const int32_t weights[TC_IT2_RULES], bool greatest);

/* The basis of the middle between those ends if `exact`, else Nie and Tan's. */
void tc_it2_reduce(int32_t basis[TC_IT2_RULES], const tc_it2_firing *firing,
                   const int32_t weights[TC_IT2_RULES], bool exact);

/* Q26. */
TC_INLINE int32_t tc_it2_output(const int32_t weights[TC_IT2_RULES],
                                const int32_t basis[TC_IT2_RULES]) {
    int64_t sum = 0;
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        sum += tc_wide(weights[rule], basis[rule]);
    }
    return tc_round(sum, 28);
}

/* Adds step (Q30) times the gradient (Q28) to the weights, and projects them onto +-1. */
TC_INLINE void tc_it2_learn(int32_t weights[TC_IT2_RULES], const int32_t gradient[TC_IT2_RULES],
                            int32_t step) {
    TC_UNROLL
    for (int rule = 0; rule < TC_IT2_RULES; rule++) {
        weights[rule] = tc_clamp(weights[rule] + tc_multiply_high(step, gradient[rule]),
                                 -TC_ONE(26), TC_ONE(26) - 1);
    }
}

/* A whole network with three inputs and three outputs. All zeros is a valid start. */
typedef struct {
    int32_t weights[TC_IT2_OUTPUTS][TC_IT2_RULES];
    int32_t learning_rate; /* Q30, at most 1 */
    bool exact;
} tc_it2_network;

/* Writes the outputs, then takes one gradient step toward the targets. Both are Q26. */
void tc_it2_network_step(tc_it2_network *network, const int32_t inputs[3],
                         const int32_t targets[TC_IT2_OUTPUTS], int32_t outputs[TC_IT2_OUTPUTS]);

#endif
