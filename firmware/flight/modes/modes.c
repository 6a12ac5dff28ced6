#include "flight/modes/modes.h"

#include <stddef.h>

enum {
    STICKS = TC_ALARM_STICKS_LOST,
    HEIGHT = TC_ALARM_HEIGHT_LOST,
    POSITION = TC_ALARM_POSITION_LOST | HEIGHT,
    HOME = TC_ALARM_NO_HOME,
    STREAM = TC_ALARM_SETPOINTS_LOST
};

enum { CENTRED_THROTTLE = 570 };

typedef struct {
    int32_t needs;
    int32_t fallback; /* for a failsafe that wants this mode and cannot have it */
    int32_t action;   /* that its route starts with, or 0 */
    const char *text;
} mode_row;

static const mode_row modes[TC_MODE_COUNT] = {
    [TC_MODE_STABILIZED] = {STICKS, TC_MODE_RETURN, 0, "Mode: stabilized"},
    [TC_MODE_ALTITUDE] = {STICKS | HEIGHT, TC_MODE_STABILIZED, 0, "Mode: altitude"},
    [TC_MODE_POSITION] = {STICKS | POSITION, TC_MODE_ALTITUDE, 0, "Mode: position"},
    [TC_MODE_HOLD] = {POSITION, TC_MODE_LAND, 0, "Mode: hold"},
    [TC_MODE_TAKEOFF] = {POSITION, TC_MODE_LAND, TC_ACTION_TAKEOFF, "Mode: take-off"},
    [TC_MODE_LAND] = {POSITION, TC_MODE_DESCEND, TC_ACTION_LAND, "Mode: land"},
    [TC_MODE_RETURN] = {POSITION | HOME, TC_MODE_LAND, TC_ACTION_RETURN, "Mode: return"},
    [TC_MODE_MISSION] = {POSITION, TC_MODE_LAND, 0, "Mode: mission"},
    [TC_MODE_OFFBOARD] = {POSITION | STREAM, TC_MODE_HOLD, 0, "Mode: offboard"},
    [TC_MODE_DESCEND] = {0, TC_MODE_DESCEND, 0, "Mode: descend"},
};

int32_t tc_mode_needs(const tc_flight *flight, int32_t mode) {
    return mode == TC_MODE_OFFBOARD && flight->guidance.stream.direct ? STREAM : modes[mode].needs;
}

int32_t tc_mode_or_fallback(const tc_flight *flight, int32_t mode, int32_t alarms) {
    while ((tc_mode_needs(flight, mode) & alarms) != 0) {
        mode = modes[mode].fallback;
    }
    return mode;
}

static const char *input_objection(int32_t lacking) {
    if ((lacking & STICKS) != 0) {
        return "no sticks: turn the transmitter on";
    }
    return (lacking & STREAM) != 0 ? "no offboard setpoints: stream them first" : NULL;
}

const char *tc_mode_objection(const tc_flight *flight, int32_t mode) {
    const int32_t needs = tc_mode_needs(flight, mode);
    const int32_t lacking = needs & tc_supervisor_findings(flight);
    uint16_t needed = TC_VALID_ATTITUDE;
    needed |= (needs & HEIGHT) != 0 ? TC_VALID_HEIGHT : 0U;
    if ((needs & TC_ALARM_POSITION_LOST) != 0) {
        needed |= flight->armed ? TC_VALID_POSITION : TC_VALID_POSITION | TC_VALID_HEADING;
    }
    const char *objection = tc_estimate_invalid_reason(&flight->estimate, needed);
    if (objection != NULL) {
        return objection;
    }
    return (lacking & HOME) != 0 ? "home is not known" : input_objection(lacking);
}

const char *tc_mode_throttle_objection(const tc_flight *flight, int32_t mode) {
    const int32_t most = mode == TC_MODE_STABILIZED ? TC_LOW_THROTTLE : CENTRED_THROTTLE;
    const bool lifts = tc_mode_uses_sticks(mode) && flight->guidance.pilot.sticks.throttle > most;
    return lifts ? "lower the throttle" : NULL;
}

const char *tc_mode_enter(tc_flight *flight, int32_t mode, const tc_order *order) {
    tc_guidance *guidance = &flight->guidance;
    const tc_surroundings around = tc_guidance_surroundings(flight);
    tc_order by_default = {.action = modes[mode].action};
    if (order == NULL && by_default.action != 0) {
        const char *objection = tc_route_complete(&by_default, &around);
        if (objection != NULL) {
            return objection;
        }
        order = &by_default;
    }
    if (mode != flight->mode) {
        tc_events_post(&flight->supervisor.events, TC_EVENT_INFO, modes[mode].text);
    }
    guidance->catching = mode == TC_MODE_STABILIZED && flight->phase == TC_PHASE_AIRBORNE;
    flight->mode = mode;
    guidance->path.goal = (tc_goal){0};
    guidance->blind_speed = flight->setpoint.velocity[2];
    guidance->route.leg = TC_LEG_DONE;
    guidance->route.speed = mode == TC_MODE_RETURN ? 0 : guidance->route.speed;
    if (order != NULL) {
        tc_route_start(&guidance->route, order, &around);
    }
    if (mode == TC_MODE_MISSION) {
        tc_mission_resume(&flight->mission);
    }
    return NULL;
}

static const char *request_on_the_ground(tc_flight *flight, int32_t mode, const tc_order *order) {
    if (order != NULL || modes[mode].action != 0 || mode == TC_MODE_MISSION) {
        return "arm first";
    }
    /* Arming will check the estimate, which may still be settling. */
    const char *objection =
        input_objection(tc_mode_needs(flight, mode) & tc_supervisor_findings(flight));
    return objection != NULL ? objection : tc_mode_enter(flight, mode, NULL);
}

/* Offboard programs ask for their mode again and again, and would undo these failsafes unseen. */
static const char *offboard_objection(const tc_supervisor *supervisor) {
    if ((supervisor->battery.alarms & TC_ALARM_BATTERY_EMPTY) != 0) {
        return "the battery is empty";
    }
    return supervisor->beyond_fence ? "the vehicle is outside the fence" : NULL;
}

const char *tc_mode_request(tc_flight *flight, int32_t mode, const tc_order *order) {
    if (!flight->armed) {
        return request_on_the_ground(flight, mode, order);
    }
    /* A repeated request must not start a manoeuvre again. A repeated hold stops the vehicle. */
    if (mode == flight->mode && mode != TC_MODE_HOLD &&
        (order == NULL || order->given == 0 || mode == TC_MODE_RETURN)) {
        return NULL;
    }
    if (mode == TC_MODE_MISSION && flight->mission.count == 0) {
        return "no mission is loaded";
    }
    if (mode == TC_MODE_HOLD && order != NULL && flight->phase != TC_PHASE_AIRBORNE) {
        return "take off first";
    }
    const char *objection = tc_mode_objection(flight, mode);
    if (objection != NULL && mode == TC_MODE_LAND) {
        return tc_mode_enter(flight, TC_MODE_DESCEND, NULL);
    }
    if (objection == NULL && mode == TC_MODE_OFFBOARD) {
        objection = offboard_objection(&flight->supervisor);
    } else if (objection == NULL && flight->phase == TC_PHASE_IDLE) {
        objection = tc_mode_throttle_objection(flight, mode);
    }
    return objection != NULL ? objection : tc_mode_enter(flight, mode, order);
}
