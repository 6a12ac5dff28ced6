/* indi: incremental nonlinear dynamic inversion, after Smeur, Chu and de Croon (2016). It commands
 * the torque that it believes is acting, plus what the measured acceleration lacks. U is the axis's
 * authority. See docs/reference/laws.md. */
#ifndef TC_LAWS_INDI_H
#define TC_LAWS_INDI_H

#include "laws/attitude_law.h"
#include "math/filter.h"

/* The formats of the gains. Each gain is divided by U, so that it gives a share of full torque. G
 * is IND_GAIN, K is IND_RATE and h is the tick's period. */
enum {
    TC_Q_INDI_RATE = 23,         /* G K / U, s/rad, below 256 */
    TC_Q_INDI_CHANGE = 19,       /* G / (h U), s/rad, below 4096: it acts on one tick's change */
    TC_Q_INDI_ACCELERATION = 28, /* G / U, s^2/rad, below 8 */
    TC_Q_INDI_JERK = 32,         /* IND_FF_JERK / U, s^3/rad, below 0.5 */
};

typedef struct {
    tc_biquad gyro_filter, derivative_filter;
    int32_t motor_share;       /* TC_Q_SHARE: the lag of the motor model */
    int32_t angle_gain;        /* TC_Q_ANGLE_GAIN */
    int32_t rate_limit;        /* TC_Q_RATE: the most that the attitude loop asks for */
    int32_t rate_gain;         /* TC_Q_INDI_RATE */
    int32_t change_gain;       /* TC_Q_INDI_CHANGE */
    int32_t acceleration_gain; /* TC_Q_INDI_ACCELERATION */
    int32_t jerk_gain;         /* TC_Q_INDI_JERK */
} tc_indi_settings;

TC_DECLARE_ATTITUDE_LAW(indi);

#endif
