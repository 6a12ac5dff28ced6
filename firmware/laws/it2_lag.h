/* it2-lag: sliding-mode control whose surface includes angular acceleration, so that motor lag is
 * inside the design. It learns inertia, lag and a type-2 fuzzy model of torques from its own
 * prediction error. Step numbers follow docs/laws/it2-lag.md; U is the axis's authority. */
#ifndef TC_LAWS_IT2_LAG_H
#define TC_LAWS_IT2_LAG_H

#include "laws/attitude_law.h"
#include "math/filter.h"

/* The slow half runs once in a period H of three or nine ticks. */
typedef struct {
    int32_t slices_per_turn;     /* 1 or 3 of the period's 3 */
    int32_t mean_share;          /* Q32: h / H */
    int32_t high_pass, low_pass; /* Q32: filter shares for the period H */
    int32_t half_step;           /* Q32: pole H / 2 */
    int32_t slope, curvature;    /* Q23, Q17: pole / U and pole^2 / U */
    int32_t inertia_step;        /* Q26: H over the most information kept, for t1 */
    int32_t lag_step;            /* Q26: the same for t2 */
    int32_t weight_step;         /* Q30: the same for the weights */
    int32_t hold_periods;
    int32_t first_inertia;       /* Q29 */
    int32_t first_lag;           /* s Q32 */
    int32_t first_confidence[2]; /* Q30, in t1 and t2 */
    int32_t lag_min, lag_max;    /* s Q32 */
} tc_it2_lag_learning;

/* The surface's gains at full pace, and what adapts them. */
typedef struct {
    int32_t period;            /* s Q32, of one tick */
    int32_t angle_gain;        /* 1/s Q22: lambda */
    int32_t acceleration_gain; /* 1/s Q22: c */
    int32_t reaching_gain;     /* 1/s Q22: k */
    int32_t rate_gain;         /* Q24: c / U */
    int32_t closing_gain;      /* Q20: c lambda / U */
    int32_t layer;             /* Q22: phi / U */
    int32_t switching_growth;  /* Q15: H GK U / phi */
    int32_t switching_leak;    /* Q32: 2 H */
    int32_t slow_share;  /* Q32: of the lag that parts the surface's slow from its quick part */
    int32_t pace_step;   /* Q32: what a quiet period adds to the pace */
    int32_t effort_gain; /* 1/s Q16: (c + k) over the calm level */
} tc_it2_lag_gains;

typedef struct {
    tc_biquad innovation_filter;
    int32_t delay_ticks;
    int32_t rate_per_torque;  /* Q25: h U */
    int32_t rate_correction;  /* Q30: h l1 */
    int32_t disturbance_gain; /* Q23: h l2 / U */
    int32_t per_authority;    /* Q29: 1 / U */
    int32_t error_limit;      /* rad Q29: the fastest closing rate, over lambda */
    int32_t layer;            /* Q20: phi / U */
    tc_it2_lag_learning learning;
    tc_it2_lag_gains gains;
} tc_it2_lag_settings;

TC_DECLARE_ATTITUDE_LAW(it2_lag);

#endif
