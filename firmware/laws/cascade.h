/* cascade: PX4's design. A proportional attitude loop with rate feed-forward drives a rate PID
 * whose derivative acts on the filtered gyro. U is the axis's authority in rad/s^2, and h is the
 * tick's period. See docs/reference/laws.md. */
#ifndef TC_LAWS_CASCADE_H
#define TC_LAWS_CASCADE_H

#include "laws/attitude_law.h"
#include "math/filter.h"

/* The formats of the gains. Each gain is divided by U, so that it gives a share of full torque. */
enum {
    TC_Q_CASCADE_P = 23,        /* P / U, s/rad, below 256 */
    TC_Q_CASCADE_I = 28,        /* h I / U, s/rad, below 8 */
    TC_Q_CASCADE_D = 19,        /* D / (h U), s/rad, below 4096: it acts on one tick's change */
    TC_Q_CASCADE_FF_ACCEL = 28, /* FF_ACCEL / U, s^2/rad, below 8 */
    TC_Q_CASCADE_FF_JERK = 32,  /* FF_JERK / U, s^3/rad, below 0.5 */
};

typedef struct {
    tc_biquad gyro_filter, derivative_filter;
    int32_t angle_gain;        /* TC_Q_ANGLE_GAIN */
    int32_t rate_limit;        /* TC_Q_RATE: the most that the attitude loop asks for */
    int32_t proportional;      /* TC_Q_CASCADE_P */
    int32_t integral;          /* TC_Q_CASCADE_I */
    int32_t derivative;        /* TC_Q_CASCADE_D */
    int32_t acceleration_gain; /* TC_Q_CASCADE_FF_ACCEL */
    int32_t jerk_gain;         /* TC_Q_CASCADE_FF_JERK */
} tc_cascade_settings;

TC_DECLARE_ATTITUDE_LAW(cascade);

#endif
