/* The legs of an automatic manoeuvre. A take-off, a waypoint, a landing and a return are all some
 * of: climb, travel, then wait or descend. */
#ifndef TC_FLIGHT_MODES_ROUTE_H
#define TC_FLIGHT_MODES_ROUTE_H

#include "flight/modes/order.h"
#include "flight/modes/path.h"

typedef enum {
    TC_LEG_DONE,
    TC_LEG_CLIMB,
    TC_LEG_DEPART,
    TC_LEG_TRAVEL,
    TC_LEG_WAIT,
    TC_LEG_DESCEND
} tc_leg;

typedef struct {
    int32_t leg; /* a tc_leg */
    tc_order order;
    int32_t level; /* m Q16, down: where the climb ends */
    int32_t speed; /* m/s Q22; 0 for NAV_SPEED */
} tc_route;

/* What a route needs to know of the vehicle. */
typedef struct {
    const tc_estimate *estimate;
    const tc_setpoint *setpoint;
    const tc_home *home;
    const tc_limits *limits;
    bool airborne;
    bool indoors; /* it flies on motion capture */
    bool failing; /* it may not stay up for long */
} tc_surroundings;

/* Completes a located order with the defaults that it leaves open. Returns why it cannot be flown,
 * or NULL. */
const char *tc_route_complete(tc_order *order, const tc_surroundings *around);

void tc_route_start(tc_route *route, const tc_order *order, const tc_surroundings *around);

/* One round. */
void tc_route_step(tc_route *route, tc_goal *goal, const tc_surroundings *around);

/* The speed of a landing at the present height, m/s Q22. */
int32_t tc_route_landing_speed(const tc_surroundings *around);

#endif
