/* The third-order reference filter. It turns attitude setpoints, however they jump, into a
 * reference with a continuous rate and acceleration and a known jerk.
 *
 * Each axis of the reference's own frame has a triple pole p:
 *
 *     jerk = p^3 error - 3 p^2 rate - 3 p acceleration
 *
 * The filter's state is the four reference fields of the attitude stage's input. */
#ifndef TC_FLIGHT_REFERENCE_FILTER_H
#define TC_FLIGHT_REFERENCE_FILTER_H

#include "laws/setup.h"
#include "tables/records.h"

/* Each gain's format is the one that brings its term to the format of the sum. All hold a pole of
 * 100 rad/s. */
enum {
    TC_Q_REFERENCE_SUM = 40,
    TC_Q_REFERENCE_ANGLE_GAIN = TC_Q_REFERENCE_SUM - TC_Q_ANGLE,
    TC_Q_REFERENCE_RATE_GAIN = TC_Q_REFERENCE_SUM - TC_Q_RATE,
    TC_Q_REFERENCE_ACCELERATION_GAIN = TC_Q_REFERENCE_SUM - TC_Q_ANGULAR_ACCELERATION
};

typedef struct {
    int32_t angle_gain[3];        /* p^3 */
    int32_t rate_gain[3];         /* 3 p^2 */
    int32_t acceleration_gain[3]; /* 3 p */
    int32_t error_limit[3]; /* TC_Q_ANGLE: keeps rate and acceleration to what the vehicle can do */
    int32_t period;         /* TC_Q_PERIOD */
} tc_reference_filter;

/* `poles` names the parameter that holds each axis's pole. */
void tc_reference_filter_configure(tc_reference_filter *filter, tc_setup *setup,
                                   const int poles[3]);

/* Starts the reference at the input's own attitude, at rest. */
void tc_reference_filter_reset(tc_attitude_input *input);

/* One tick toward `setpoint`, a unit quaternion. */
void tc_reference_filter_step(const tc_reference_filter *filter, tc_attitude_input *input,
                              const int32_t setpoint[4], tc_saturations *saturations);

/* One tick toward body rates (TC_Q_RATE), which it follows with a lag of 1 / p. They are limited to
 * those that an attitude setpoint could bring about. */
void tc_reference_filter_step_rates(const tc_reference_filter *filter, tc_attitude_input *input,
                                    const int32_t rates[3], tc_saturations *saturations);

/* Drags the reference's heading along with a vehicle whose yaw torque is saturated and cannot bring
 * it back. With a large error of heading, a law would correct its tilt about the wrong axis.
 * `applied` must be within +-1 and `shortfall` within +-2, as the mixer leaves them. */
void tc_reference_filter_limit_yaw_error(tc_attitude_input *input);

#endif
