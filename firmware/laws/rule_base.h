/* The self-organising interval type-2 network of Chen and Li (2013), on two inputs.
 *
 * Unlike it2_network.h, whose sets are fixed, each rule has means and widths of its own that
 * adapt, rules are added in flight, and each consequent is an interval. Weights and outputs are in
 * TC_Q_WEIGHT, within +-1. */
#ifndef TC_LAWS_RULE_BASE_H
#define TC_LAWS_RULE_BASE_H

#include "laws/it2_network.h"
#include "tables/records.h"

enum { TC_RULE_INPUTS = 2, TC_RULE_ENDS = 2 * TC_IT2_RULES };

enum {
    TC_Q_RULE_INPUT = TC_Q_RULE_BASE_MEANS, /* inputs, means and widths, within +-1.2 */
    TC_Q_RULE_END = 29,                     /* an end of the output's interval, within +-1 */
    TC_Q_RULE_STEP = 24,                    /* a learning step of the means and widths, below 128 */
};

#define TC_RULE_INPUT_LIMIT TC_PERCENT(120, TC_Q_RULE_INPUT)

typedef struct {
    int32_t spread; /* TC_Q_RULE_INPUT: how uncertain a mean is, either way; 0 for type-1 */
    bool exact;     /* Karnik-Mendel, or else Nie-Tan */
    bool grows;     /* rules are added in flight */
} tc_rule_settings;

typedef struct {
    int32_t basis[TC_RULE_ENDS]; /* TC_Q_BASIS: of the left end, then of the right */
    int32_t ends[2];             /* TC_Q_RULE_END */
    int32_t output;              /* midway between the ends */
} tc_rule_reduction;

/* One pass through the network. */
typedef struct {
    int32_t inputs[TC_RULE_INPUTS];
    tc_it2_firing firing;
    tc_rule_reduction drift, effect;
} tc_rule_pass;

/* Starts with one rule at the inputs if rules grow, else with a 3 x 3 grid. All weights are 0. */
void tc_rule_base_reset(const tc_rule_settings *settings, tc_rule_base *base,
                        const int32_t inputs[TC_RULE_INPUTS]);

/* Fills in the pass from its inputs. */
void tc_rule_base_evaluate(const tc_rule_settings *settings, const tc_rule_base *base,
                           tc_rule_pass *pass);

/* Moves one rule's means and widths by `step` times the gradient of the drift. */
void tc_rule_base_reshape(const tc_rule_settings *settings, tc_rule_base *base,
                          const tc_rule_pass *pass, int rule, int32_t step);

/* Adds a rule at the inputs, if there is room and none fired well. Its weights are the present
 * outputs, so that adding it makes no jump. */
void tc_rule_base_grow(const tc_rule_settings *settings, tc_rule_base *base,
                       const tc_rule_pass *pass);

#endif
