/* Offboard control: setpoints that another computer streams. */
#ifndef TC_FLIGHT_MODES_OFFBOARD_H
#define TC_FLIGHT_MODES_OFFBOARD_H

#include "flight/modes/trajectory.h"
#include "flight/vehicle_state.h"
#include "laws/smoother.h"

/* The last setpoint that was accepted. */
typedef struct {
    int32_t age;         /* TC_Q_TIME since it came */
    bool direct;         /* it gives a thrust with an attitude or body rates, and no goal */
    bool uses_rates;     /* if direct: it gives body rates, not an attitude */
    int32_t rates[3];    /* TC_Q_RATE, body frame */
    int32_t attitude[4]; /* TC_Q_UNIT, body to world */
    int32_t thrust;      /* TC_Q_UNIT: a fraction of the vehicle's full thrust */
    tc_goal goal;        /* if not direct; smoothed, and in the world frame */
    int32_t last_held;   /* the parts that its goal held in the last cycle */
    int32_t given;       /* the parts of the setpoint behind that goal */
    int32_t sample[TC_SMOOTHED_ORDERS][3]; /* the goal's motion, as it came */
    /* TC_Q_TIME by which each order of the goal is older than the sample; 0 once smoothed. */
    int32_t behind[TC_SMOOTHED_ORDERS];
    tc_smoother smoother;
} tc_offboard_stream;

/* Why a setpoint's combination of parts or its frame is not supported, or NULL. */
const char *tc_offboard_unsupported(const tc_offboard *setpoint);

/* Accepts a supported setpoint, or returns what is wrong with it and changes nothing. `heading` is
 * the vehicle's, in TC_Q_ANGLE. */
const char *tc_offboard_accept(tc_offboard_stream *stream, const tc_offboard *setpoint,
                               int32_t heading, const tc_vehicle_state *state);

/* Whether a unit quaternion tilts by more than OFFB_TILT_MAX. */
bool tc_offboard_is_too_steep(const int32_t attitude[4], const tc_limits *limits);

/* Once a cycle, for a stream that is not direct: moves the trajectory's goal to follow it. */
void tc_offboard_update_goal(tc_offboard_stream *stream, const tc_setpoint *setpoint,
                             const tc_limits *limits, tc_goal *goal);

#endif
