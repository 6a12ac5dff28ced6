/* The trajectory generator. It turns a goal, however that jumps, into a setpoint that the vehicle
 * can follow: the acceleration is continuous, and the speed, acceleration and jerk are limited.
 *
 * Its state is the setpoint itself. In each cycle, three cascaded loops choose a velocity, an
 * acceleration and a jerk. In each tick, the jerk is integrated. */
#ifndef TC_FLIGHT_MODES_TRAJECTORY_H
#define TC_FLIGHT_MODES_TRAJECTORY_H

#include "flight/coordinates.h"
#include "flight/estimator/estimate.h"
#include "flight/limits.h"

/* Where a mode wants the vehicle to go, in the world frame. */
typedef struct {
    int32_t held;               /* which of TC_GIVEN_POSITION, _HEIGHT and _YAW are to be reached */
    int32_t position[3];        /* TC_Q_POSITION: only the parts that are held count */
    int32_t velocity[3];        /* TC_Q_VELOCITY: fed forward, on top of the approach */
    int32_t acceleration[3];    /* TC_Q_ACCELERATION: fed forward likewise */
    int32_t extra_acceleration; /* TC_Q_ACCELERATION: its length, by which the limits grow */
    int32_t speed;              /* TC_Q_VELOCITY: the fastest approach to the position */
    int32_t yaw;                /* TC_Q_ANGLE: counts only if it is held */
    int32_t yaw_rate;           /* TC_Q_RATE: fed forward */
} tc_goal;

typedef struct {
    tc_goal goal;
    int32_t velocity[3];     /* TC_Q_VELOCITY: what the position loop asks for */
    int32_t acceleration[3]; /* TC_Q_ACCELERATION: what the velocity loop asks for */
    int32_t remainder[3];    /* TC_Q_POSITION_ERROR: motion below the setpoint's last bit */
} tc_trajectory;

/* Sends those parts of the goal to a position, and holds them there. */
void tc_goal_set_position(tc_goal *goal, int32_t parts, const int32_t position[3]);

/* Moves them at a velocity instead. A part whose velocity is zero brakes, and then holds the
 * position at which the setpoint stopped. */
void tc_goal_set_velocity(tc_goal *goal, int32_t parts, const int32_t velocity[3],
                          const tc_setpoint *setpoint);

/* The three loops. Call each once a cycle, in this order. */
void tc_trajectory_update_velocity(tc_trajectory *trajectory, const tc_setpoint *setpoint,
                                   const tc_limits *limits);
void tc_trajectory_update_acceleration(tc_trajectory *trajectory, const tc_setpoint *setpoint,
                                       const tc_limits *limits);
void tc_trajectory_update_jerk(const tc_trajectory *trajectory, const tc_limits *limits,
                               tc_setpoint *setpoint);

/* Once a cycle: the yaw rate. `heading` is the vehicle's, in TC_Q_ANGLE. */
void tc_trajectory_update_yaw_rate(const tc_goal *goal, int32_t heading, const tc_limits *limits,
                                   tc_setpoint *setpoint);

/* Every tick. Axes that the setpoint's kind leaves free follow the vehicle, ready to take over.
 * The others stay within a metre of it, so that an obstacle or a gale winds nothing up. */
void tc_trajectory_integrate(tc_trajectory *trajectory, const tc_estimate *estimate,
                             const tc_limits *limits, tc_setpoint *setpoint);

#endif
