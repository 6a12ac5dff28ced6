/* it2-smc: adaptive-smc with the interval type-2 network of Chen and Li (2013), which learns the
 * drift f and the control's effect b. See docs/reference/paper-laws.md. U is the axis's authority,
 * and h the tick's period.
 *
 *   wf' = -Gf sigma xi      wb' = -Gb sigma u xi      p' = -Gp sigma df/dp */
#ifndef TC_LAWS_IT2_SMC_H
#define TC_LAWS_IT2_SMC_H

#include "laws/adaptive_smc.h"
#include "laws/rule_base.h"

typedef struct {
    tc_adaptive_smc_settings sliding;
    tc_rule_settings network;
    int32_t leak;        /* TC_Q_HIGH: for the time between an axis's turns, 3 h */
    int32_t drift_step;  /* TC_Q_LEARNING_STEP: 3 h Gf over the weights' scale, U / 2 */
    int32_t effect_step; /* TC_Q_LEARNING_STEP: 3 h Gb U over the weights' scale, 0.6 */
    int32_t shape_step;  /* TC_Q_RULE_STEP: Gp times the time between a rule's turns */
} tc_it2_smc_settings;

TC_DECLARE_ATTITUDE_LAW(it2_smc);

#endif
