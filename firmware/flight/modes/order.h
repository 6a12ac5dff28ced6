/* Reads a mission item, or the same fields of a command, into fixed point. */
#ifndef TC_FLIGHT_MODES_ORDER_H
#define TC_FLIGHT_MODES_ORDER_H

#include "flight/estimator/origin.h"
#include "flight/modes/home.h"

enum { TC_SPEED_UNCHANGED = 0, TC_SPEED_DEFAULT = -1 };

typedef struct {
    int32_t action;
    int32_t given;       /* TC_GIVEN_POSITION, _HEIGHT and _YAW */
    int32_t position[3]; /* m Q16, world frame, once located */
    int32_t yaw;         /* rad Q29 */
    int32_t wait;        /* s Q16 */
    int32_t radius;      /* m Q16; 0 for the default */
    int32_t speed;       /* m/s Q22, or a TC_SPEED_ */
} tc_order;

/* Why an item's action or frame is not supported, or NULL. Only a command can move home or
 * reposition, and only a mission has waypoints and waits. */
const char *tc_order_unsupported(const tc_mission_item *item, bool in_mission);

/* Whether a mission's first item is its home, which ArduPilot's stations put there: a waypoint on
 * the ground, or one above sea level before a take-off or a height above home. `second` is NULL if
 * there is none. `home_altitude` is in mm above sea level. */
bool tc_order_is_home(const tc_mission_item *first, const tc_mission_item *second,
                      int32_t home_altitude);

/* Reads a supported item, all but its place. Returns what is wrong with any field, or NULL. */
const char *tc_order_read(tc_order *order, const tc_mission_item *item);

/* Then finds its place. `origin` is NULL while unknown. Returns why it cannot, or NULL. */
const char *tc_order_locate(tc_order *order, const tc_mission_item *item, const tc_home *home,
                            const tc_origin *origin);

#endif
