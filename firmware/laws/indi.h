/* indi: incremental nonlinear dynamic inversion, after Smeur, Chu and de Croon (2016). It commands
 * the torque that it believes is acting, plus what the measured acceleration lacks. U is the axis's
 * authority. See docs/laws/indi.md. */
#ifndef TC_LAWS_INDI_H
#define TC_LAWS_INDI_H

#include "laws/attitude_law.h"
#include "math/filter.h"

typedef struct {
    tc_biquad gyro_filter, derivative_filter;
    int32_t motor_share;       /* Q31 */
    int32_t angle_gain;        /* 1/s Q24 */
    int32_t rate_limit;        /* rad/s Q25 */
    int32_t rate_gain;         /* Q23: G K / U */
    int32_t change_gain;       /* Q19: G / (h U) */
    int32_t acceleration_gain; /* Q28: G / U */
    int32_t jerk_gain;         /* Q32: over U */
} tc_indi_settings;

TC_DECLARE_ATTITUDE_LAW(indi);

#endif
