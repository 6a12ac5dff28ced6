#include "flight/modes/pilot.h"

#include "flight/modes/modes.h"

#include <stddef.h>

/* A gesture is the throttle shut and the yaw stick past this, for this long. */
enum { GESTURE_STICK = 850 };
#define GESTURE_TIME TC_MILLI(1000, TC_Q_TIME)

/* The vehicle does not arm with roll, pitch or yaw past this. */
enum { CENTRED_STICK = 300 };

static bool has_sticks(const tc_pilot *pilot, const tc_limits *limits) {
    return pilot->age <= limits->sticks_timeout;
}

bool tc_pilot_offer_sticks(tc_pilot *pilot, const tc_sticks *sticks, bool from_receiver,
                           const tc_vehicle_state *state) {
    const bool same_source = from_receiver == pilot->from_receiver;
    const bool live = has_sticks(pilot, state->limits);
    if (!same_source) {
        const bool in_use = state->armed && tc_mode_uses_sticks(state->mode);
        if (in_use || (live && !from_receiver)) {
            return false;
        }
    }
    if (TC_UNLIKELY(!same_source || !live)) {
        pilot->sticks_resumed = true;
    }
    pilot->sticks_unwatched = true;
    pilot->sticks = *sticks;
    pilot->from_receiver = from_receiver;
    pilot->age = 0;
    return true;
}

bool tc_pilot_decode_frame(tc_pilot *pilot, const tc_vehicle_state *state) {
    tc_sticks sticks;
    if (!tc_transmitter_decode_frame(&pilot->transmitter, state->armed, &sticks)) {
        return false;
    }
    tc_pilot_offer_sticks(pilot, &sticks, true, state);
    return true;
}

/* A vehicle that arms with no transmitter does not miss one, until it has heard one. */
void tc_pilot_watch_radio(tc_pilot *pilot, bool armed, const tc_limits *limits, tc_events *events) {
    const bool heard = tc_transmitter_is_heard(&pilot->transmitter, limits);
    if (heard && pilot->radio_silent) {
        pilot->radio_silent = false;
        tc_events_post(events, TC_EVENT_INFO, "Radio regained");
    } else if (!heard && pilot->radio_expected && !pilot->radio_silent) {
        pilot->radio_silent = true;
        tc_events_post(events, armed ? TC_EVENT_CRITICAL : TC_EVENT_INFO, "Radio lost");
    }
    pilot->radio_expected = heard || (armed && pilot->radio_expected);
}

/* An arm switch replaces the gesture that arms. Nor is it a gesture if the signal came with the yaw
 * already hard over, as it does when that channel carries something else. */
static bool may_arm_by_gesture(const tc_pilot *pilot) {
    const tc_transmitter_settings *settings = &pilot->transmitter.settings;
    return settings->switches[TC_SWITCH_ARM].channel == 0 &&
           (pilot->yaw_was_free || !settings->checks);
}

static void watch_gesture(tc_pilot *pilot, const tc_limits *limits) {
    const tc_sticks *sticks = &pilot->sticks;
    const bool held = pilot->from_receiver && has_sticks(pilot, limits) &&
                      sticks->throttle <= TC_LOW_THROTTLE && tc_abs(sticks->turn) > GESTURE_STICK &&
                      (sticks->turn < 0 || may_arm_by_gesture(pilot));
    const int32_t time_before = pilot->gesture_time;
    pilot->gesture_time = held ? tc_count_up(time_before, limits) : 0;
    if (time_before < GESTURE_TIME && pilot->gesture_time >= GESTURE_TIME) {
        pilot->gesture = sticks->turn > 0 ? TC_GESTURE_ARM : TC_GESTURE_DISARM;
    }
}

void tc_pilot_update_timers(tc_pilot *pilot, const tc_limits *limits) {
    pilot->age = tc_count_up(pilot->age, limits);
    pilot->transmitter.age = tc_count_up(pilot->transmitter.age, limits);
    watch_gesture(pilot, limits);
}

static void watch_sticks(tc_pilot *pilot, const tc_vehicle_state *state) {
    const bool unbroken = !pilot->sticks_resumed;
    tc_takeover_watch(&pilot->takeover, &pilot->sticks, unbroken, state);
    pilot->yaw_was_free = (unbroken && pilot->yaw_was_free) || pilot->sticks.turn <= GESTURE_STICK;
    pilot->sticks_resumed = false;
    pilot->sticks_unwatched = false;
}

void tc_pilot_watch(tc_pilot *pilot, const tc_vehicle_state *state) {
    tc_transmitter_watch_switches(&pilot->transmitter, state->limits);
    tc_takeover_update_timer(&pilot->takeover, state);
    if (pilot->sticks_unwatched) {
        watch_sticks(pilot, state);
    }
}

/* The mode that the mode switch shows, or `otherwise` if there is no such switch. */
static int32_t switch_mode(const tc_pilot *pilot, int32_t otherwise) {
    const int32_t position = pilot->transmitter.switches[TC_SWITCH_MODE].position;
    return position != TC_SWITCH_UNKNOWN ? TC_MODE_STABILIZED + position - TC_SWITCH_OFF
                                         : otherwise;
}

static tc_mode_request select_mode(int32_t mode) {
    return (tc_mode_request){.kind = TC_REQUEST_SELECT_MODE, .mode = mode};
}

/* A stick mode, or the nearest to it that the estimate allows. */
static tc_mode_request hand_to_pilot(tc_pilot *pilot, int32_t mode, const tc_vehicle_state *state) {
    const int32_t lost = (tc_has_height(state->estimate) ? 0 : TC_ALARM_HEIGHT_LOST) |
                         (tc_has_position(state->estimate) ? 0 : TC_ALARM_POSITION_LOST);
    tc_mode_request request = select_mode(tc_mode_or_fallback(mode, lost, false));
    request.severity = TC_EVENT_WARNING;
    if (tc_takeover_park_throttle(&pilot->takeover, &pilot->sticks, state->limits)) {
        request.detail = "Centre the throttle to use it";
    }
    return request;
}

/* The arm switch never stops the motors in the air. Turned off there, it waits for the landing. */
static tc_mode_request take_arming_request(tc_pilot *pilot, const tc_vehicle_state *state) {
    tc_switch *arm = &pilot->transmitter.switches[TC_SWITCH_ARM];
    const int32_t move = tc_switch_take_move(arm);
    const int32_t gesture = pilot->gesture;
    pilot->gesture = TC_GESTURE_NONE;
    pilot->wants_disarming = state->armed && arm->position == TC_SWITCH_OFF &&
                             (pilot->wants_disarming || move == TC_SWITCH_OFF);
    if (!state->armed && (gesture == TC_GESTURE_ARM || move == TC_SWITCH_ON)) {
        return (tc_mode_request){.kind = TC_REQUEST_ARM_IN_MODE,
                                 .mode = switch_mode(pilot, TC_MODE_STABILIZED)};
    }
    if (state->phase == TC_PHASE_IDLE && (gesture == TC_GESTURE_DISARM || pilot->wants_disarming)) {
        return tc_disarm_request(TC_EVENT_INFO, pilot->wants_disarming ? "Disarmed by the switch"
                                                                       : "Disarmed by the sticks");
    }
    if (state->armed && move == TC_SWITCH_OFF) {
        return (tc_mode_request){.kind = TC_REQUEST_NOTIFY,
                                 .severity = TC_EVENT_WARNING,
                                 .text = "Arm switch off: it disarms once it has landed"};
    }
    return tc_no_request();
}

/* Turning the return or land switch off gives the vehicle back, if it is still doing that. */
static tc_mode_request take_switch_request(tc_pilot *pilot, int which, int32_t mode,
                                           const tc_vehicle_state *state) {
    const int32_t move = tc_switch_take_move(&pilot->transmitter.switches[which]);
    const int32_t flown = state->mode == TC_MODE_DESCEND ? TC_MODE_LAND : state->mode;
    if (state->armed && move == TC_SWITCH_ON) {
        return select_mode(mode);
    }
    if (state->armed && move == TC_SWITCH_OFF && flown == mode) {
        return hand_to_pilot(pilot, switch_mode(pilot, TC_MODE_POSITION), state);
    }
    return tc_no_request();
}

/* Of moves that come together, the one that is taken last prevails: land, and then return. */
static tc_mode_request take_mode_request(tc_pilot *pilot, const tc_vehicle_state *state) {
    tc_switch *switches = pilot->transmitter.switches;
    if (tc_switch_take_move(&switches[TC_SWITCH_MODE]) != TC_SWITCH_UNKNOWN) {
        pilot->from_receiver = true; /* even if a station's sticks are flying the vehicle */
        return select_mode(switch_mode(pilot, TC_MODE_STABILIZED));
    }
    if (switches[TC_SWITCH_RETURN].moved) {
        return take_switch_request(pilot, TC_SWITCH_RETURN, TC_MODE_RETURN, state);
    }
    if (switches[TC_SWITCH_LAND].moved) {
        return take_switch_request(pilot, TC_SWITCH_LAND, TC_MODE_LAND, state);
    }
    if (!tc_takeover_take(&pilot->takeover, state)) {
        return tc_no_request();
    }
    tc_mode_request request = hand_to_pilot(pilot, TC_MODE_POSITION, state);
    request.text = "The pilot has taken over";
    return request;
}

/* A pilot who only changes between stick modes, or picks one to take off in, overrules nobody. */
static bool overrules(int32_t mode, const tc_vehicle_state *state) {
    const bool waiting = state->mode == TC_MODE_HOLD && !tc_is_airborne(state);
    return state->armed &&
           !(tc_mode_uses_sticks(mode) && (tc_mode_uses_sticks(state->mode) || waiting));
}

tc_mode_request tc_pilot_take_request(tc_pilot *pilot, const tc_vehicle_state *state) {
    if (TC_UNLIKELY(pilot->gesture != TC_GESTURE_NONE || pilot->wants_disarming ||
                    pilot->transmitter.switches[TC_SWITCH_ARM].moved)) {
        const tc_mode_request arming = take_arming_request(pilot, state);
        if (arming.kind != TC_REQUEST_NONE) {
            return arming;
        }
    }
    tc_mode_request request = take_mode_request(pilot, state);
    if (request.kind != TC_REQUEST_NONE) {
        request.lockout = overrules(request.mode, state) ? TC_LOCKOUT_BEGIN : TC_LOCKOUT_KEEP;
    } else if (TC_UNLIKELY(pilot->lockout.hold_wait != 0)) {
        request = tc_lockout_take_hold(&pilot->lockout, tc_pilot_is_steering(pilot, state),
                                       state->limits);
    }
    return request;
}

/* A transmitter with another order of channels shows its closed throttle as a stick hard over. */
static const char *check_centred(const tc_pilot *pilot) {
    const tc_sticks *sticks = &pilot->sticks;
    if (tc_exceeds(sticks->right, CENTRED_STICK)) {
        return "centre the roll stick, or calibrate it";
    }
    if (tc_exceeds(sticks->forward, CENTRED_STICK)) {
        return "centre the pitch stick, or calibrate it";
    }
    const bool is_arming_gesture = pilot->gesture_time >= GESTURE_TIME && sticks->turn > 0;
    return tc_exceeds(sticks->turn, CENTRED_STICK) && !is_arming_gesture
               ? "centre the yaw stick, or calibrate it"
               : NULL;
}

bool tc_pilot_is_steering(const tc_pilot *pilot, const tc_vehicle_state *state) {
    return tc_mode_uses_sticks(state->mode) && check_centred(pilot) != NULL;
}

const char *tc_pilot_refusal(const tc_pilot *pilot, const tc_limits *limits) {
    const char *refusal = tc_transmitter_refusal(&pilot->transmitter, limits);
    if (refusal == NULL && pilot->transmitter.settings.checks && has_sticks(pilot, limits)) {
        refusal = check_centred(pilot);
    }
    return refusal;
}

int32_t tc_scale_stick(int32_t stick, int32_t dead_zone, int32_t full) {
    return (stick - tc_clip(stick, dead_zone)) * (full / (TC_FULL_STICK - dead_zone));
}
