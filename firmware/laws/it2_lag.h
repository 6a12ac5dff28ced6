/* it2-lag: sliding-mode control whose surface includes angular acceleration, so that motor lag is
 * inside the design. It learns inertia, lag and a type-2 fuzzy model of torques from its own
 * prediction error. The model of an axis, with angular acceleration a, is
 *
 *   t1 a + t2 a' = u + g(x) + disturbance
 *
 * where t1 is the true over the nominal inertia, t2 is t1 times the motor lag, and g is the
 * network.
 *
 * The fast half (it2_lag.c) runs in every tick, of length h. The slow half (it2_lag_learning.c and
 * it2_lag_gains.c) runs once in a period H of three or nine ticks. U is the axis's authority. Step
 * numbers and the other symbols follow docs/reference/laws.md. */
#ifndef TC_LAWS_IT2_LAG_H
#define TC_LAWS_IT2_LAG_H

#include "laws/attitude_law.h"
#include "math/filter.h"

/* The formats of the settings. Those of the state are in generate/tables/it2_lag.toml. */
enum {
    TC_Q_IT2_LAG_PER_AUTHORITY = 29,           /* 1 / U, at most 2 */
    TC_Q_IT2_LAG_DISTURBANCE_GAIN = 23,        /* h l2 / U, below 256 */
    TC_Q_IT2_LAG_GAIN = TC_Q_IT2_LAG_FEEDBACK, /* lambda, c and k, in 1/s and at most 300 */
    TC_Q_IT2_LAG_GROWTH = 15,                  /* H GK U / phi, below 65536 */
    TC_Q_IT2_LAG_EFFORT_GAIN = 16,             /* (c + k) / LAG_CALM, in 1/s and below 32768 */
    TC_Q_IT2_LAG_SLOPE = 23,                   /* pole / U, at most 120 */
    TC_Q_IT2_LAG_CURVATURE = 17,               /* pole^2 / U, at most 7200 */
    TC_Q_IT2_LAG_STEP = 26,        /* H over the most information kept on t1 or t2, below 32 */
    TC_Q_IT2_LAG_WEIGHT_STEP = 28, /* the same for the weights, at most 6 */
};

/* The settings of learning. `pole` is that of the band-pass filter's low-pass stages. */
typedef struct {
    int32_t slices_per_turn;     /* 1 or 3 of the period's 3 */
    int32_t mean_share;          /* TC_Q_HIGH: h / H, one tick's weight in a period's mean */
    int32_t high_pass, low_pass; /* TC_Q_HIGH: the band-pass filter's shares for the period H */
    int32_t half_step;           /* TC_Q_HIGH: pole H / 2 */
    int32_t slope;               /* TC_Q_IT2_LAG_SLOPE */
    int32_t curvature;           /* TC_Q_IT2_LAG_CURVATURE */
    int32_t inertia_step;        /* TC_Q_IT2_LAG_STEP, for t1 */
    int32_t lag_step;            /* TC_Q_IT2_LAG_STEP, for t2 */
    int32_t weight_step;         /* TC_Q_IT2_LAG_WEIGHT_STEP; 0 if the weights do not learn */
    int32_t fuzzy_type;          /* 1 or 2 */
    int32_t hold_periods;        /* how long learning pauses after a saturation or an upset */
    int32_t first_inertia;       /* TC_Q_IT2_LAG_INERTIA */
    int32_t first_lag;           /* TC_Q_IT2_LAG_LAG */
    int32_t first_confidence[2]; /* TC_Q_UNIT, in t1 and t2 */
    int32_t lag_min, lag_max;    /* TC_Q_IT2_LAG_LAG */
} tc_it2_lag_learning;

/* The surface's gains at their full values, and what adapts them. The state's `pace`, p, is the
 * factor by which the governor scales them down when the vehicle rings. */
typedef struct {
    int32_t period;            /* TC_Q_PERIOD: h */
    int32_t angle_gain;        /* TC_Q_IT2_LAG_GAIN: lambda */
    int32_t acceleration_gain; /* TC_Q_IT2_LAG_GAIN: c */
    int32_t reaching_gain;     /* TC_Q_IT2_LAG_GAIN: k */
    int32_t rate_gain;         /* TC_Q_IT2_LAG_RATE_GAIN: c / U */
    int32_t closing_gain;      /* TC_Q_IT2_LAG_CLOSING_GAIN: c lambda / U */
    int32_t layer;             /* TC_Q_IT2_LAG_SLOW_SURFACE: phi / U */
    int32_t switching_growth;  /* TC_Q_IT2_LAG_GROWTH */
    int32_t switching_leak;    /* TC_Q_HIGH: 2 H */
    int32_t slow_share;        /* TC_Q_HIGH: the low-pass that gives the surface's slow part */
    int32_t pace_step;         /* TC_Q_HIGH: what a period with no ringing adds to the pace */
    int32_t effort_gain;       /* TC_Q_IT2_LAG_EFFORT_GAIN */
} tc_it2_lag_gains;

typedef struct {
    tc_biquad innovation_filter;
    int32_t delay_ticks;      /* the dead time from a command to the rotors */
    int32_t rate_per_torque;  /* TC_Q_RATE: h U, the rate that full torque adds in a tick */
    int32_t rate_correction;  /* TC_Q_UNIT: h l1 */
    int32_t disturbance_gain; /* TC_Q_IT2_LAG_DISTURBANCE_GAIN */
    int32_t per_authority;    /* TC_Q_IT2_LAG_PER_AUTHORITY */
    int32_t error_limit;      /* TC_Q_ANGLE: the fastest closing rate, over lambda */
    int32_t layer;            /* TC_Q_IT2_LAG_SURFACE: phi / U */
    tc_it2_lag_learning learning;
    tc_it2_lag_gains gains;
} tc_it2_lag_settings;

/* As tc_round(), in 32 bits and so at less cost, for an x with room for the half that is added. */
#define TC_IT2_LAG_ROUND(x, shift) (((x) + TC_ONE((shift) - 1)) >> (shift))

TC_DECLARE_ATTITUDE_LAW(it2_lag);

#endif
