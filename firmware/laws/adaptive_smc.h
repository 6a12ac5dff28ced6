/* adaptive-smc: the gain-adaptive sliding-mode law of Chen and Li (2013), with the repairs that
 * docs/laws/adaptive-smc.md lists. With E = (integral of e, e, e') and U the axis's authority:
 *
 *   uc = (yd'' - f + k . E) / b      u = uc + (K1 + K2 |uc|) sat(sigma / phi) / b
 *
 * On its own it takes f = 0 and b = 1; t1-smc and it2-smc learn them. */
#ifndef TC_LAWS_ADAPTIVE_SMC_H
#define TC_LAWS_ADAPTIVE_SMC_H

#include "laws/sliding.h"
#include "math/filter.h"

typedef struct {
    tc_biquad gyro_filter;
    int32_t period;         /* s Q32 */
    int32_t per_authority;  /* Q29: 1 / U */
    int32_t feedback[3];    /* Q18, Q20, Q24: k1, k2, k3 over U */
    int32_t surface[2];     /* Q20: B^T P, scaled so that the rate error counts once */
    tc_layer layer;         /* rad/s Q25 */
    int32_t switching_rest; /* Q30: K0 / U */
    int32_t growth[2];      /* Q32, Q28: h G1 / U and h G2 U */
} tc_adaptive_smc_settings;

/* What the law takes the vehicle to be doing, and to be like. */
typedef struct {
    int32_t rate;   /* rad/s Q25: the filtered gyro */
    int32_t drift;  /* authority Q27: f */
    int32_t effect; /* Q26: b */
} tc_smc_model;

typedef struct {
    int32_t torque;  /* authority Q27 */
    int32_t teacher; /* rad/s Q25: sigma, or 0 while nothing may learn */
} tc_smc_result;

/* Filters the gyro. The rest of the model is nominal. */
tc_smc_model tc_adaptive_smc_sense(const tc_adaptive_smc_settings *settings,
                                   tc_adaptive_smc_state *state, const tc_axis_input *input,
                                   tc_saturations *saturations);

tc_smc_result tc_adaptive_smc_control(const tc_adaptive_smc_settings *settings,
                                      tc_adaptive_smc_state *state, const tc_axis_input *input,
                                      const tc_smc_model *model, tc_saturations *saturations);

TC_DECLARE_ATTITUDE_LAW(adaptive_smc);

#endif
