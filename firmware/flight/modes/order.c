#include "flight/modes/order.h"

#include <stddef.h>

/* REAL32 bit patterns. */
#define REAL32_ONE INT32_C(0x3F800000)
#define REAL32_MINUS_ONE UINT32_C(0xBF800000)
#define REAL32_MINUS_TWO UINT32_C(0xC0000000)

#define LONGEST_WAIT (3600 * TC_ONE(16))
#define WIDEST_RADIUS (1000 * TC_ONE(16))
#define FASTEST (25 * TC_ONE(22))
#define RADIANS_PER_DEGREE_Q36 INT32_C(1199381129)
#define METRES_PER_STEP_Q44 INT32_C(1759218604)
#define HOME_DOUBT_MM 3000
#define LOCAL_EDGE INT32_C(300000000)

static bool is_global(int32_t axes) {
    return axes == TC_AXES_GLOBAL || axes == TC_AXES_GLOBAL_INT;
}

static bool is_above_home(int32_t axes) {
    return axes == TC_AXES_ABOVE_HOME || axes == TC_AXES_ABOVE_HOME_INT;
}

static bool has_place(int32_t action) {
    return action != TC_ACTION_RETURN && action != TC_ACTION_DELAY && action != TC_ACTION_SPEED;
}

static bool is_supported(int32_t action, bool in_mission) {
    switch (action) {
    case TC_ACTION_TAKEOFF:
    case TC_ACTION_LAND:
    case TC_ACTION_RETURN:
    case TC_ACTION_SPEED:
        return true;
    case TC_ACTION_WAYPOINT:
    case TC_ACTION_LOITER:
    case TC_ACTION_LOITER_TIME:
    case TC_ACTION_DELAY:
        return in_mission;
    case TC_ACTION_HOME:
    case TC_ACTION_REPOSITION:
        return !in_mission;
    default:
        return false;
    }
}

const char *tc_order_unsupported(const tc_mission_item *item, bool in_mission) {
    if (!is_supported(item->action, in_mission)) {
        return "that command is not supported";
    }
    const bool known =
        is_global(item->axes) || is_above_home(item->axes) || item->axes == TC_AXES_LOCAL;
    return known || !has_place(item->action) ? NULL : "that frame is not supported";
}

bool tc_order_is_home(const tc_mission_item *first, const tc_mission_item *second,
                      int32_t home_altitude) {
    int32_t altitude;
    if (first->action != TC_ACTION_WAYPOINT ||
        !tc_real32_to_fixed((uint32_t)first->altitude, 16, &altitude)) {
        return false;
    }
    if (!is_global(first->axes)) {
        return is_above_home(first->axes) && altitude <= 0;
    }
    const int64_t height = tc_round_wide(tc_wide(altitude, 1000), 16) - home_altitude;
    return height < HOME_DOUBT_MM ||
           (second != NULL && (second->action == TC_ACTION_TAKEOFF || is_above_home(second->axes)));
}

static bool is_unused(int32_t real32) {
    return tc_real32_is_nan((uint32_t)real32);
}

/* Zero and NaN leave `value` at 0. */
static bool read_amount(int32_t real32, int q, int32_t most, int32_t *value) {
    return real32 == 0 || is_unused(real32) ||
           (tc_real32_to_fixed((uint32_t)real32, q, value) && *value >= 0 && *value <= most);
}

static const char *read_wait(tc_order *order, int32_t real32) {
    return read_amount(real32, 16, LONGEST_WAIT, &order->wait) ? NULL
                                                               : "a wait must be 0 to 3600 s";
}

static const char *read_speed(tc_order *order, int32_t real32) {
    const bool restores = order->action == TC_ACTION_REPOSITION
                              ? !is_unused(real32) && real32 < 0
                              : (uint32_t)real32 == REAL32_MINUS_TWO;
    if (restores || (uint32_t)real32 == REAL32_MINUS_ONE) {
        order->speed = restores ? TC_SPEED_DEFAULT : TC_SPEED_UNCHANGED;
        return NULL;
    }
    return read_amount(real32, 22, FASTEST, &order->speed) ? NULL : "a speed must be 0 to 25 m/s";
}

static const char *read_yaw(tc_order *order, int32_t real32, bool in_degrees) {
    if (is_unused(real32)) {
        return NULL;
    }
    int32_t yaw;
    const bool fits = tc_real32_to_fixed((uint32_t)real32, in_degrees ? 22 : 28, &yaw);
    const int64_t angle =
        in_degrees ? tc_round_wide(tc_wide(yaw, RADIANS_PER_DEGREE_Q36), 29) : tc_widen(yaw, 1);
    const int64_t most = 2 * (int64_t)TC_PI_Q29 + TC_ONE(16);
    if (!fits || angle > most || angle < -most) {
        return "a heading must be within one turn";
    }
    order->yaw = tc_wrap_angle(angle);
    order->given |= TC_GIVEN_YAW;
    return NULL;
}

static const char *either(const char *first, const char *second) {
    return first != NULL ? first : second;
}

/* A take-off and a landing keep their heading: most tools send 0 there and mean nothing by it. */
static const char *read_arguments(tc_order *order, const int32_t arguments[4]) {
    switch (order->action) {
    case TC_ACTION_WAYPOINT:
        if (!read_amount(arguments[1], 16, WIDEST_RADIUS, &order->radius)) {
            return "a radius must be 0 to 1000 m";
        }
        return either(read_wait(order, arguments[0]), read_yaw(order, arguments[3], true));
    case TC_ACTION_LOITER:
        order->wait = TC_NEVER;
        return read_yaw(order, arguments[3], true);
    case TC_ACTION_LOITER_TIME:
    case TC_ACTION_DELAY:
        return read_wait(order, arguments[0]);
    case TC_ACTION_SPEED:
        if (arguments[0] != 0 && arguments[0] != REAL32_ONE) {
            return "only the ground speed can be changed";
        }
        return read_speed(order, arguments[1]);
    case TC_ACTION_REPOSITION:
        return either(read_speed(order, arguments[0]), read_yaw(order, arguments[3], false));
    default:
        return NULL;
    }
}

static const char *check_place(tc_order *order, const tc_mission_item *item) {
    const int32_t *at = item->coordinates;
    const bool local = item->axes == TC_AXES_LOCAL;
    if (at[0] != INT32_MAX && at[1] != INT32_MAX && (local || at[0] != 0 || at[1] != 0)) {
        if (tc_abs(at[0]) > (local ? LOCAL_EDGE : INT32_C(900000000)) ||
            tc_abs(at[1]) > (local ? LOCAL_EDGE : INT32_C(1800000000))) {
            return "the coordinates are out of range";
        }
        order->given |= TC_GIVEN_POSITION;
    }
    if (is_unused(item->altitude)) {
        return NULL;
    }
    if (!tc_real32_to_fixed((uint32_t)item->altitude, 16, &order->position[2]) ||
        tc_abs(order->position[2]) > TC_WORLD_EDGE / 3) {
        return "the altitude must be within 10 km";
    }
    order->given |= order->action == TC_ACTION_LAND ? 0 : TC_GIVEN_HEIGHT;
    return NULL;
}

const char *tc_order_read(tc_order *order, const tc_mission_item *item) {
    *order = (tc_order){.action = item->action};
    TC_UNROLL
    for (int index = 0; index < 4; index++) {
        const int32_t argument = item->arguments[index];
        if (!tc_real32_is_finite((uint32_t)argument) && !is_unused(argument)) {
            return "a parameter is infinite";
        }
    }
    const bool home_here = item->action == TC_ACTION_HOME && item->arguments[0] == REAL32_ONE;
    return either(read_arguments(order, item->arguments),
                  has_place(item->action) && !home_here ? check_place(order, item) : NULL);
}

const char *tc_order_locate(tc_order *order, const tc_mission_item *item, const tc_home *home,
                            const tc_origin *origin) {
    const int32_t altitude = order->position[2];
    const bool placed = (order->given & TC_GIVEN_POSITION) != 0;
    if (item->axes == TC_AXES_LOCAL) {
        for (int axis = 0; placed && axis < 2; axis++) {
            order->position[axis] =
                tc_round(tc_wide(item->coordinates[axis], METRES_PER_STEP_Q44), 28);
        }
        return NULL;
    }
    if (placed || (is_global(item->axes) && (order->given & TC_GIVEN_HEIGHT) != 0)) {
        if (origin == NULL) {
            return "latitude and longitude are unknown";
        }
        tc_location place = origin->location;
        if (placed) {
            place.latitude = item->coordinates[0];
            place.longitude = item->coordinates[1];
        }
        place.altitude = tc_round(tc_wide(altitude, 1000), 16);
        if (!tc_origin_to_local(origin, &place, order->position)) {
            return "the place is over 30 km away";
        }
    }
    if (is_above_home(item->axes)) {
        order->position[2] = tc_narrow_clip((int64_t)home->position[2] - altitude, 0, INT32_MAX);
    }
    return NULL;
}
