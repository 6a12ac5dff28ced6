/* The third-order reference filter. It turns attitude setpoints, however they jump, into a
 * reference with a continuous rate and acceleration and a known jerk. */
#ifndef TC_FLIGHT_REFERENCE_FILTER_H
#define TC_FLIGHT_REFERENCE_FILTER_H

#include "laws/setup.h"
#include "tables/records.h"

/* A triple pole p on each axis of the reference's own frame. */
typedef struct {
    int32_t angle_gain[3];        /* Q11: p^3 */
    int32_t rate_gain[3];         /* Q15: 3 p^2 */
    int32_t acceleration_gain[3]; /* Q20: 3 p */
    int32_t error_limit[3];       /* rad Q29: keeps rate and acceleration within the vehicle's */
    int32_t period;               /* s Q32 */
} tc_reference_filter;

/* `poles` names the parameter that holds each axis's pole. */
void tc_reference_filter_configure(tc_reference_filter *reference_filter, tc_setup *setup,
                                   const int poles[3]);

/* The filter's state is the four reference fields of the attitude stage's input. A reset starts
 * them at that input's attitude, at rest. */
void tc_reference_filter_reset(tc_attitude_input *reference);

/* setpoint is a unit quaternion. */
void tc_reference_filter_step(const tc_reference_filter *reference_filter,
                              tc_attitude_input *reference, const int32_t setpoint[4],
                              tc_saturations *saturations);

/* The same for body rates in rad/s Q25, which it follows with a lag of 1/p. They are held to those
 * that an attitude could ask for. */
void tc_reference_filter_step_rates(const tc_reference_filter *reference_filter,
                                    tc_attitude_input *reference, const int32_t rates[3],
                                    tc_saturations *saturations);

/* Drags the reference's heading along with a vehicle whose yaw is saturated against the turn. With
 * a large error of heading, a law would correct its tilt about the wrong axis. `applied` is within
 * +-1 and `shortfall` within +-2, as the mixer leaves them. */
void tc_reference_filter_limit_yaw_error(tc_attitude_input *vehicle);

#endif
