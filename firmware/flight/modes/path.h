/* Turns a goal, however it jumps, into a setpoint that the vehicle can follow: its acceleration is
 * continuous, and its speed, acceleration and jerk are limited. The state is the setpoint itself.
 *
 * Each round, three nested loops choose a velocity, an acceleration and a jerk. Each tick, the
 * jerk is integrated. */
#ifndef TC_FLIGHT_MODES_PATH_H
#define TC_FLIGHT_MODES_PATH_H

#include "flight/estimator/estimate.h"
#include "flight/modes/limits.h"

typedef struct {
    int32_t held;            /* which of TC_GIVEN_POSITION, _HEIGHT and _YAW are to be reached */
    int32_t position[3];     /* m Q16 */
    int32_t velocity[3];     /* m/s Q22, added to the approach */
    int32_t acceleration[3]; /* m/s^2 Q22, likewise */
    int32_t effort;          /* m/s^2 Q22: its length, by which the path's limits grow */
    int32_t speed;           /* m/s Q22: the fastest approach */
    int32_t yaw;             /* rad Q29 */
    int32_t yaw_rate;        /* rad/s Q25 */
} tc_goal;

typedef struct {
    tc_goal goal;
    int32_t velocity[3];     /* m/s Q22, wanted */
    int32_t acceleration[3]; /* m/s^2 Q22, wanted */
    int32_t fraction[3];     /* of the setpoint's position, below its last bit; m Q22 */
} tc_path;

/* The TC_GIVEN_ bit that covers an axis's position. */
TC_INLINE int32_t tc_axis_part(int axis) {
    return axis < 2 ? TC_GIVEN_POSITION : TC_GIVEN_HEIGHT;
}

/* a - b, for positions, saturated. */
TC_INLINE int32_t tc_gap(int32_t a, int32_t b) {
    return tc_narrow_clip((int64_t)a - b, 0, INT32_MAX);
}

/* From forward and right to north and east, in place. */
void tc_turn_to_world(int32_t v[3], tc_sine_cosine heading);

/* Sends the goal's `parts` (position, height) to a place. */
void tc_goal_go(tc_goal *goal, int32_t parts, const int32_t position[3]);

/* Moves them at a velocity instead. A part whose velocity is zero brakes, then holds its place. */
void tc_goal_move(tc_goal *goal, int32_t parts, const int32_t velocity[3],
                  const tc_setpoint *setpoint);

/* The three loops, in this order. */
void tc_path_choose_velocity(tc_path *path, const tc_setpoint *setpoint, const tc_limits *limits);
void tc_path_choose_acceleration(tc_path *path, const tc_setpoint *setpoint,
                                 const tc_limits *limits);
void tc_path_choose_jerk(const tc_path *path, tc_setpoint *setpoint, const tc_limits *limits);

/* Once a round: the turn rate. heading is the vehicle's, in rad Q29. */
void tc_path_choose_turn(const tc_goal *goal, tc_setpoint *setpoint, int32_t heading,
                         const tc_limits *limits);

/* One tick. Axes that the setpoint's kind leaves free follow the vehicle, ready to take over.
 * The others stay within a leash of it, so that an obstacle or a gale winds nothing up. */
void tc_path_advance(tc_path *path, tc_setpoint *setpoint, const tc_estimate *estimate,
                     const tc_limits *limits);

#endif
