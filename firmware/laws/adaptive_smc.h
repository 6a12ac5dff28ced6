/* adaptive-smc: the gain-adaptive sliding-mode law of Chen and Li (2013), with the repairs that
 * docs/reference/paper-laws.md lists. With E = (integral of e, e, e') and U the axis's authority:
 *
 *   uc = (yd'' - f + k . E) / b      u = uc + (K1 + K2 |uc|) sat(sigma / phi) / b
 *
 * On its own it takes f = 0 and b = 1; t1-smc and it2-smc learn them. */
#ifndef TC_LAWS_ADAPTIVE_SMC_H
#define TC_LAWS_ADAPTIVE_SMC_H

#include "laws/sliding.h"
#include "math/filter.h"

/* The formats of the settings. h is the tick's period. */
enum {
    TC_Q_SMC_PER_AUTHORITY = 29,           /* 1 / U, at most 2 */
    TC_Q_SMC_K1 = 18,                      /* k1 / U, below 8192 */
    TC_Q_SMC_K2 = 20,                      /* k2 / U, below 2048 */
    TC_Q_SMC_K3 = 24,                      /* k3 / U, below 128 */
    TC_Q_SMC_SURFACE_GAIN = 20,            /* the surface's coefficients, below 2048 */
    TC_Q_SMC_G1 = 32,                      /* h G1 / U, below 0.5 */
    TC_Q_SMC_G2 = 28,                      /* h G2 U, below 8 */
    TC_Q_SMC_EFFECT = TC_Q_IT2_SMC_EFFECT, /* b, from 0.6 to 1.6 */
};

typedef struct {
    tc_biquad gyro_filter;
    int32_t period;        /* TC_Q_PERIOD */
    int32_t per_authority; /* TC_Q_SMC_PER_AUTHORITY */
    int32_t feedback[3];   /* TC_Q_SMC_K1, _K2 and _K3 */
    int32_t surface[2]; /* TC_Q_SMC_SURFACE_GAIN: B^T P, over its coefficient of the rate error */
    tc_layer layer;     /* TC_Q_RATE */
    int32_t switching_rest; /* TC_Q_ADAPTIVE_SMC_SWITCHING: K0 / U, toward which K1 leaks */
    int32_t growth[2];      /* TC_Q_SMC_G1 and _G2 */
} tc_adaptive_smc_settings;

/* The law's model of the axis, y'' = f + b u, and its measured rate. */
typedef struct {
    int32_t rate;   /* TC_Q_RATE: the filtered gyro */
    int32_t drift;  /* TC_Q_TORQUE: f */
    int32_t effect; /* TC_Q_SMC_EFFECT: the control effectiveness b */
} tc_smc_model;

typedef struct {
    int32_t torque;         /* TC_Q_TORQUE */
    int32_t learning_error; /* TC_Q_RATE: sigma, faded to 0 while the vehicle cannot follow */
} tc_smc_result;

/* A step has two halves, so that a network can replace f and b between them. The first filters the
 * gyro, and gives the nominal f and b. */
tc_smc_model tc_adaptive_smc_sense(const tc_adaptive_smc_settings *settings,
                                   tc_adaptive_smc_state *state, const tc_axis_input *input,
                                   tc_saturations *saturations);

tc_smc_result tc_adaptive_smc_control(const tc_adaptive_smc_settings *settings,
                                      tc_adaptive_smc_state *state, const tc_axis_input *input,
                                      const tc_smc_model *model, tc_saturations *saturations);

TC_DECLARE_ATTITUDE_LAW(adaptive_smc);

#endif
