/* Flies one navigation command, by moving the trajectory's goal through a series of legs.
 *
 * A take-off, a waypoint, a landing and a return each use some of the same legs: climb, travel,
 * and then wait or descend. */
#ifndef TC_FLIGHT_MODES_NAVIGATOR_H
#define TC_FLIGHT_MODES_NAVIGATOR_H

#include "flight/modes/nav_command.h"
#include "flight/modes/trajectory.h"

typedef enum {
    TC_LEG_DONE,
    TC_LEG_CLIMB,  /* straight up to `climb_target` */
    TC_LEG_DEPART, /* lasts one cycle, and points the goal at the destination */
    TC_LEG_TRAVEL, /* until the vehicle is within the acceptance radius */
    TC_LEG_WAIT,
    TC_LEG_DESCEND /* until the vehicle has landed and disarms */
} tc_leg;

typedef struct {
    int32_t leg;            /* a tc_leg */
    tc_nav_command command; /* the one being flown; its `wait` counts down */
    int32_t climb_target;   /* TC_Q_POSITION, down: where the climb ends */
    int32_t speed;          /* TC_Q_VELOCITY: the cruising speed, or 0 for NAV_SPEED */
} tc_navigator;

/* Fills in what a located command leaves open, such as the height of a take-off. Returns why it
 * cannot be flown, or NULL. */
const char *tc_navigator_complete(tc_nav_command *command, const tc_vehicle_state *state);

/* Starts a complete command. A change of speed leaves the present one running. */
void tc_navigator_start(tc_navigator *navigator, const tc_nav_command *command,
                        const tc_vehicle_state *state);

/* Call once a cycle. */
void tc_navigator_step(tc_navigator *navigator, const tc_vehicle_state *state, tc_goal *goal);

/* How fast a landing descends at the present height, in TC_Q_VELOCITY. */
int32_t tc_landing_speed(const tc_vehicle_state *state);

#endif
