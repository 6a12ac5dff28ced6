#include "flight/modes/route.h"

#include <stddef.h>

enum { PLACE = TC_GIVEN_POSITION | TC_GIVEN_HEIGHT };

#define LEAST_TAKEOFF TC_MILLIMETRES(300)
#define GROUND_CLEARANCE TC_MILLIMETRES(1000)
#define LEVEL_TOLERANCE TC_MILLIMETRES(200)
#define SLOW_HEIGHT TC_MILLIMETRES(8000)
#define HURRIED_SLOW_HEIGHT TC_MILLIMETRES(2000)
/* A shorter hop keeps its heading. */
#define WORTH_FACING TC_MILLIMETRES(3000)

/* Never lower than the vehicle is, unless that is above the fence. Near home it climbs no more
 * than its distance, and indoors not at all, so that it does not find the ceiling. */
static int32_t return_level(const tc_surroundings *around) {
    const tc_limits *limits = around->limits;
    const int32_t *here = around->setpoint->position, ground = around->home->position[2];
    const int32_t least =
        around->indoors ? 0 : tc_min(limits->return_height, tc_home_distance(around->home, here));
    const int32_t ceiling = limits->fence_height - limits->fence_height / 8;
    return ground - tc_min(tc_max(least, tc_gap(ground, here[2])), ceiling);
}

const char *tc_route_complete(tc_order *order, const tc_surroundings *around) {
    const int32_t down = around->setpoint->position[2];
    if (order->speed > around->limits->speed_max) {
        return "the speed is above NAV_SPEED_MAX";
    }
    if (order->action == TC_ACTION_RETURN) {
        tc_copy(order->position, around->home->position, 2);
        order->position[2] = return_level(around);
        order->given = PLACE;
        return around->home->valid ? NULL : "home is not known";
    }
    if (order->action == TC_ACTION_TAKEOFF) {
        if ((order->given & TC_GIVEN_HEIGHT) == 0) {
            const int32_t ground = around->airborne ? around->home->position[2] : down;
            order->position[2] = ground - around->limits->takeoff_height;
            order->given |= TC_GIVEN_HEIGHT;
        }
        if (!around->airborne && order->position[2] > down - LEAST_TAKEOFF) {
            return "a take-off must climb at least 0.3 m";
        }
        order->position[2] = tc_min(order->position[2], down);
    }
    return tc_place_objection(around->home, order->given, order->position, around->limits);
}

static bool lands(const tc_order *order) {
    return order->action == TC_ACTION_LAND || order->action == TC_ACTION_RETURN;
}

void tc_route_start(tc_route *route, const tc_order *order, const tc_surroundings *around) {
    const int32_t down = around->setpoint->position[2];
    const bool has_height = (order->given & TC_GIVEN_HEIGHT) != 0;
    if (order->speed != TC_SPEED_UNCHANGED) {
        route->speed = tc_max(order->speed, 0);
    }
    if (order->action == TC_ACTION_SPEED) {
        return;
    }
    route->order = *order;
    route->level = order->position[2];
    if (order->action == TC_ACTION_DELAY) {
        route->leg = TC_LEG_WAIT;
    } else if (lands(order) && (!around->airborne || order->given == 0)) {
        route->order.given = 0;
        route->leg = TC_LEG_DESCEND;
    } else if (order->action == TC_ACTION_TAKEOFF || order->action == TC_ACTION_RETURN) {
        route->leg = TC_LEG_CLIMB;
    } else if (!around->airborne) {
        route->level = tc_min(has_height ? route->level : down, down - GROUND_CLEARANCE);
        route->leg = TC_LEG_CLIMB;
    } else {
        route->leg = TC_LEG_DEPART;
    }
}

static void face_the_way(const tc_order *order, tc_goal *goal, const int32_t here[3]) {
    const int32_t north = tc_gap(order->position[0], here[0]);
    const int32_t east = tc_gap(order->position[1], here[1]);
    if ((order->given & TC_GIVEN_YAW) != 0) {
        goal->yaw = order->yaw;
        goal->held |= TC_GIVEN_YAW;
    } else if ((order->given & TC_GIVEN_POSITION) != 0 &&
               tc_max(tc_abs(north), tc_abs(east)) > WORTH_FACING) {
        goal->yaw = tc_atan2(east, north);
        goal->held |= TC_GIVEN_YAW;
    }
}

static bool has_arrived(const tc_order *order, const tc_surroundings *around) {
    const int32_t radius = order->radius != 0 ? order->radius : around->limits->radius;
    uint64_t squared = 0;
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        if ((order->given & tc_axis_part(axis)) != 0) {
            const int32_t gap = tc_gap(order->position[axis], around->estimate->position[axis]);
            squared += (uint64_t)tc_wide(gap, gap);
        }
    }
    return squared <= (uint64_t)tc_wide(radius, radius);
}

int32_t tc_route_landing_speed(const tc_surroundings *around) {
    const int32_t height = tc_gap(around->home->position[2], around->estimate->position[2]);
    return height > (around->failing ? HURRIED_SLOW_HEIGHT : SLOW_HEIGHT)
               ? around->limits->sink
               : around->limits->land_speed;
}

/* A part of the goal that no leg sends anywhere stays where the last leg left it, or brakes. */
void tc_route_step(tc_route *route, tc_goal *goal, const tc_surroundings *around) {
    tc_order *order = &route->order;
    int32_t velocity[3] = {0, 0, 0};
    goal->speed = route->speed != 0 ? route->speed : around->limits->speed;
    switch (route->leg) {
    case TC_LEG_CLIMB:
        tc_goal_go(goal, TC_GIVEN_HEIGHT, (const int32_t[3]){0, 0, route->level});
        if (around->airborne && around->estimate->position[2] < route->level + LEVEL_TOLERANCE) {
            route->leg = TC_LEG_DEPART;
        }
        break;
    case TC_LEG_DEPART:
        face_the_way(order, goal, around->setpoint->position);
        tc_goal_go(goal, order->given & PLACE, order->position);
        route->leg = TC_LEG_TRAVEL;
        return;
    case TC_LEG_TRAVEL:
        if (has_arrived(order, around)) {
            route->leg = lands(order) ? TC_LEG_DESCEND : TC_LEG_WAIT;
        }
        break;
    case TC_LEG_WAIT:
        order->wait -= order->wait != TC_NEVER ? around->limits->round_time : 0;
        route->leg = order->wait > 0 ? TC_LEG_WAIT : TC_LEG_DONE;
        break;
    case TC_LEG_DESCEND:
        velocity[2] = tc_route_landing_speed(around);
        break;
    default:
        break;
    }
    tc_goal_move(goal, PLACE, velocity, around->setpoint);
}
