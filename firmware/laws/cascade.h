/* cascade: PX4's design. A proportional attitude loop with rate feed-forward drives a rate PID
 * whose derivative acts on the filtered gyro. U is the axis's authority. See docs/laws/cascade.md.
 */
#ifndef TC_LAWS_CASCADE_H
#define TC_LAWS_CASCADE_H

#include "laws/attitude_law.h"
#include "math/filter.h"

typedef struct {
    tc_biquad gyro_filter, derivative_filter;
    int32_t angle_gain;        /* 1/s Q24 */
    int32_t rate_limit;        /* rad/s Q25 */
    int32_t proportional;      /* Q23: P / U */
    int32_t integral;          /* Q28: h I / U */
    int32_t derivative;        /* Q19: D / (h U) */
    int32_t acceleration_gain; /* Q28: over U */
    int32_t jerk_gain;         /* Q32: over U */
} tc_cascade_settings;

TC_DECLARE_ATTITUDE_LAW(cascade);

#endif
