/* Flies the mission: checks every item that is left, then hands them to the route one by one. Each
 * step takes a round of its own, to bound the work in a tick. */
#include "flight/modes/modes.h"

#include <stddef.h>

const char *tc_itinerary_locate(const tc_flight *flight, const tc_mission_item *item,
                                tc_order *order) {
    const bool global = (flight->estimate.valid & TC_VALID_GLOBAL) != 0U;
    return tc_order_locate(order, item, &flight->home, global ? &flight->estimator.origin : NULL);
}

static void abandon(tc_flight *flight, const char *reason) {
    tc_events_post(&flight->supervisor.events, TC_EVENT_WARNING, "The mission cannot be flown:");
    tc_events_post(&flight->supervisor.events, TC_EVENT_WARNING, reason);
    tc_mode_enter(flight, TC_MODE_HOLD, NULL);
}

/* The goal stays, so the vehicle holds at the waypoint itself. */
static void finish_item(tc_flight *flight) {
    tc_mission *mission = &flight->mission;
    const bool goes_on = tc_mission_item_at(mission, mission->current)->autocontinue != 0;
    tc_mission_advance(mission);
    if (mission->finished || !goes_on) {
        tc_events_post(&flight->supervisor.events, TC_EVENT_INFO,
                       mission->finished ? "Mission finished" : "Mission paused at a waypoint");
        flight->mode = TC_MODE_HOLD;
    }
}

static const char *take_next(tc_flight *flight) {
    tc_mission *mission = &flight->mission;
    tc_guidance *guidance = &flight->guidance;
    const tc_surroundings around = tc_guidance_surroundings(flight);
    const char *objection = tc_route_complete(&guidance->next, &around);
    if (objection != NULL) {
        return objection;
    }
    if (mission->checked < mission->count) {
        mission->checked++;
        mission->stage = TC_ITEM_UNREAD;
    } else {
        tc_route_start(&guidance->route, &guidance->next, &around);
        mission->stage = TC_ITEM_STARTED;
    }
    return NULL;
}

static bool starts_with_home(const tc_flight *flight) {
    const tc_mission *mission = &flight->mission;
    const int64_t altitude = flight->estimator.origin.location.altitude -
                             tc_round_wide(tc_wide(flight->home.position[2], 1000), 16);
    return tc_order_is_home(tc_mission_item_at(mission, 0),
                            mission->count > 1 ? tc_mission_item_at(mission, 1) : NULL,
                            tc_narrow_clip(altitude, 0, INT32_MAX));
}

static const char *skip_home(tc_flight *flight) {
    tc_mission *mission = &flight->mission;
    if (mission->count == 1) {
        return "its only item is home";
    }
    mission->current = mission->checked = 1;
    tc_events_post(&flight->supervisor.events, TC_EVENT_INFO, "Item 0 is home, and is not flown");
    return NULL;
}

bool tc_itinerary_step(tc_flight *flight) {
    tc_mission *mission = &flight->mission;
    const char *objection = NULL;
    if (mission->stage == TC_ITEM_STARTED) {
        if (flight->guidance.route.leg != TC_LEG_DONE) {
            return true;
        }
        finish_item(flight);
    } else if (mission->stage == TC_ITEM_LOCATED) {
        objection = take_next(flight);
    } else if (mission->checked == 0 && mission->stage == TC_ITEM_UNREAD &&
               starts_with_home(flight)) {
        objection = skip_home(flight);
    } else {
        const tc_mission_item *item = tc_mission_item_at(
            mission, mission->checked < mission->count ? mission->checked : mission->current);
        objection = mission->stage == TC_ITEM_UNREAD
                        ? tc_order_read(&flight->guidance.next, item)
                        : tc_itinerary_locate(flight, item, &flight->guidance.next);
        mission->stage++;
    }
    if (objection != NULL) {
        abandon(flight, objection);
    }
    return false;
}
