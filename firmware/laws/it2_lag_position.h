/* it2-lag's position loop: feed-forward through jerk, a disturbance observer with learned drag, and
 * damping of a load's swing from that observer alone. Steps follow docs/laws/it2-lag.md; H is the
 * stage's period. */
#ifndef TC_LAWS_IT2_LAG_POSITION_H
#define TC_LAWS_IT2_LAG_POSITION_H

#include "laws/position_law.h"

typedef struct {
    int32_t period;             /* s Q32 */
    int32_t observer_stiffness; /* 1/s Q24: H w^2 */
    int32_t observer_damping;   /* Q30: 2 zeta H w */
    int32_t position_gain;      /* 1/s Q22 */
    int32_t velocity_gain;      /* 1/s Q22 */
    int32_t acceleration_gain;  /* Q22 */
    int32_t integral;           /* 1/s^2 Q29: H I */
    int32_t lead;               /* s Q26, on the reference's jerk */
    int32_t observer_lead;      /* s Q24, on the disturbance's rate */
    int32_t steady_share;       /* Q31 */
    int32_t swing_gain;         /* m/s per rad, Q22 */
    int32_t swing_leak;         /* 1/s Q22 */
} tc_it2_lag_position_settings;

TC_DECLARE_POSITION_LAW(it2_lag_position);

#endif
