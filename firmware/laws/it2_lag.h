/* it2-lag: sliding-mode control whose surface includes angular acceleration, so that motor lag is
 * inside the design. It learns inertia, lag and a type-2 fuzzy model of torques from its own
 * prediction error. Step numbers follow docs/laws/it2-lag.md; U is the axis's authority. */
#ifndef TC_LAWS_IT2_LAG_H
#define TC_LAWS_IT2_LAG_H

#include "laws/attitude_law.h"
#include "math/filter.h"

/* Learning runs for one axis per tick, so its period H is three ticks. */
typedef struct {
    int32_t high_pass, low_pass; /* Q32: filter shares for the period H */
    int32_t slope, curvature;    /* Q23, Q17: pole / U and pole^2 / U */
    int32_t inertia_step;        /* Q26: H over the most information kept, for t1 */
    int32_t lag_step;            /* Q26: the same for t2 */
    int32_t weight_step;         /* Q30: the same for the weights */
    int32_t slow_share;  /* Q32: of the lag that parts the surface's slow from its quick part */
    int32_t pace_step;   /* Q32: what a quiet period adds to the pace */
    int32_t effort_gain; /* 1/s Q16: (c + k) over the calm level */
    int32_t hold_periods;
    int32_t first_inertia;       /* Q29 */
    int32_t first_lag;           /* s Q32 */
    int32_t first_confidence[2]; /* Q30, in t1 and t2 */
    int32_t lag_min, lag_max;    /* s Q32 */
    int32_t period;              /* s Q32, of one tick */
} tc_it2_lag_learning;

typedef struct {
    tc_biquad innovation_filter;
    int32_t delay_ticks;
    int32_t rate_per_torque;   /* Q25: h U */
    int32_t rate_correction;   /* Q30: h l1 */
    int32_t disturbance_gain;  /* Q23: h l2 / U */
    int32_t per_authority;     /* Q29: 1 / U */
    int32_t angle_gain;        /* 1/s Q24: lambda */
    int32_t closing_limit;     /* rad/s Q25 */
    int32_t rate_gain;         /* Q23: c / U */
    int32_t closing_gain;      /* Q19: c lambda / U */
    int32_t acceleration_gain; /* 1/s Q22: c */
    int32_t reaching_gain;     /* 1/s Q22: k */
    int32_t layer, per_layer;  /* Q22, Q20: phi / U and its inverse */
    int32_t switching_growth;  /* Q27: h GK */
    int32_t switching_leak;    /* Q32: 2 h */
    int32_t switching_rest;    /* 1/s Q27 */
    int32_t switching_max;     /* 1/s Q27 */
    tc_it2_lag_learning learning;
} tc_it2_lag_settings;

TC_DECLARE_ATTITUDE_LAW(it2_lag);

#endif
