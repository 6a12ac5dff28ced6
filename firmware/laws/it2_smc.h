/* it2-smc: the gain-adaptive sliding-mode law with an interval type-2 network of Chen and Li
 * (2013), with the repairs that docs/laws/it2-smc.md lists. U is the axis's authority. */
#ifndef TC_LAWS_IT2_SMC_H
#define TC_LAWS_IT2_SMC_H

#include "laws/attitude_law.h"
#include "math/filter.h"

typedef struct {
    tc_biquad gyro_filter;
    int32_t period;         /* s Q32 */
    int32_t per_authority;  /* Q29: 1 / U */
    int32_t feedback[3];    /* Q18, Q20, Q24: k1, k2, k3 over U */
    int32_t surface[2];     /* Q20: B^T P, scaled so that the rate error counts once */
    int32_t layer;          /* rad/s Q25: phi */
    int32_t per_layer;      /* Q20 */
    int32_t switching_rest; /* Q30: K0 / U */
    int32_t growth[2];      /* Q32, Q28: h G1 / U and h G2 U */
    int32_t drift_step;     /* Q32: h Gf over the weights' scale, U / 2 */
    int32_t effect_step;    /* Q32: h Gb U over the weights' scale, 0.6 */
    bool exact;
} tc_it2_smc_settings;

TC_DECLARE_ATTITUDE_LAW(it2_smc);

#endif
