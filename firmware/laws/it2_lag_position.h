/* it2-lag's position loop: feed-forward through jerk, a disturbance observer with learned drag, and
 * damping of a load's swing from that observer alone. Steps follow docs/reference/laws.md; H is the
 * stage's period. */
#ifndef TC_LAWS_IT2_LAG_POSITION_H
#define TC_LAWS_IT2_LAG_POSITION_H

#include "laws/position_law.h"

enum {
    TC_Q_IT2_LAG_STIFFNESS = 24, /* H w^2 for the observer's bandwidth w, in 1/s and below 128 */
    TC_Q_IT2_LAG_OBSERVER_LEAD = 24, /* s, at most 1 */
};

typedef struct {
    int32_t period;             /* TC_Q_PERIOD: H */
    int32_t observer_stiffness; /* TC_Q_IT2_LAG_STIFFNESS */
    int32_t observer_damping;   /* TC_Q_UNIT: 2 zeta H w, with zeta = 0.75 */
    int32_t position_gain;      /* TC_Q_POSITION_GAIN, 1/s */
    int32_t velocity_gain;      /* TC_Q_POSITION_GAIN, 1/s */
    int32_t acceleration_gain;  /* TC_Q_POSITION_GAIN */
    int32_t integral;           /* TC_Q_BIAS_GAIN: H I */
    int32_t jerk_gain;          /* TC_Q_JERK_GAIN */
    int32_t observer_lead;      /* TC_Q_IT2_LAG_OBSERVER_LEAD: the gain on the disturbance's rate */
    int32_t steady_share;       /* TC_Q_SHARE: the low-pass that gives a signal's steady part */
    int32_t swing_gain;         /* TC_Q_POSITION_GAIN: m/s toward a load, per radian of its swing */
    int32_t swing_leak; /* TC_Q_POSITION_GAIN, 1/s: how fast the vehicle returns from that */
} tc_it2_lag_position_settings;

TC_DECLARE_POSITION_LAW(it2_lag_position);

#endif
