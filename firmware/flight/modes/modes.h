/* The table of modes, and the ways into them. docs/modes.md describes each. */
#ifndef TC_FLIGHT_MODES_MODES_H
#define TC_FLIGHT_MODES_MODES_H

#include "flight/flight.h"

TC_INLINE bool tc_mode_uses_sticks(int32_t mode) {
    return mode >= TC_MODE_STABILIZED && mode <= TC_MODE_POSITION;
}

/* The TC_ALARM_ bits under which a mode cannot be flown. */
int32_t tc_mode_needs(const tc_flight *flight, int32_t mode);

/* The mode itself if those alarms allow it, or else the first of its fallbacks that they do. */
int32_t tc_mode_or_fallback(const tc_flight *flight, int32_t mode, int32_t alarms);

/* Why the mode cannot be flown now, or NULL. */
const char *tc_mode_objection(const tc_flight *flight, int32_t mode);

/* An objection if the throttle would lift the vehicle off the ground in that mode, or NULL. */
const char *tc_mode_throttle_objection(const tc_flight *flight, int32_t mode);

/* Enters a mode that can be flown. `order` is complete; NULL takes the mode's default. Returns why
 * that default cannot be flown, changing nothing, or NULL. */
const char *tc_mode_enter(tc_flight *flight, int32_t mode, const tc_order *order);

/* What an operator's request comes to. Returns why it was refused, or NULL. */
const char *tc_mode_request(tc_flight *flight, int32_t mode, const tc_order *order);

/* Finds the place of an item that has been read. Returns why it cannot, or NULL. */
const char *tc_itinerary_locate(const tc_flight *flight, const tc_mission_item *item,
                                tc_order *order);

/* One round of a mission. True if the route should now take its step. */
bool tc_itinerary_step(tc_flight *flight);

#endif
