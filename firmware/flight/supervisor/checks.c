/* The checks on what an operator asks for: arming, and a change of mode. Each check returns the
 * reason for a refusal, or NULL. Only the first reason is reported, so their order matters. */
#include "flight/supervisor/supervisor.h"

#include <stddef.h>

#define MIN_TILT_COSINE TC_RATIO(906, 1000, TC_Q_UNIT) /* of 25 degrees */
#define MAX_RATE TC_MILLI(500, TC_Q_RATE)
#define MAX_SPEED TC_MILLI(1000, TC_Q_VELOCITY)

/* The top of the throttle's dead zone is 575, past which the other stick modes climb. */
enum { CENTRED_THROTTLE = 570 };

/* `missing` holds the TC_ALARM_ bits of the inputs that the mode needs and does not have. */
static const char *check_inputs(int32_t missing) {
    if ((missing & TC_ALARM_STICKS_LOST) != 0) {
        return "no sticks: turn the transmitter on";
    }
    if ((missing & TC_ALARM_SETPOINTS_LOST) != 0) {
        return "no offboard setpoints: stream them first";
    }
    return NULL;
}

/* The TC_VALID_ bits that a mode with these needs must have. The heading is only asked for before
 * arming, so that its loss in flight refuses no mode. */
static uint16_t needed_estimates(int32_t needs, bool armed) {
    uint16_t needed = TC_VALID_ATTITUDE;
    if ((needs & TC_ALARM_HEIGHT_LOST) != 0) {
        needed |= TC_VALID_HEIGHT;
    }
    if ((needs & TC_ALARM_POSITION_LOST) != 0) {
        needed |= armed ? TC_VALID_POSITION : TC_VALID_POSITION | TC_VALID_HEADING;
    }
    return needed;
}

static const char *check_needs(int32_t mode, const tc_guidance *guidance,
                               const tc_vehicle_state *state) {
    const int32_t needs = tc_mode_needs(mode, guidance->stream.direct);
    const char *refusal =
        tc_estimate_invalid_reason(state->estimate, needed_estimates(needs, state->armed));
    if (refusal != NULL) {
        return refusal;
    }
    const int32_t missing = needs & tc_guidance_missing_inputs(guidance, state);
    return (missing & TC_ALARM_NO_HOME) != 0 ? "home is not known" : check_inputs(missing);
}

/* On the ground, the throttle must not be where it would lift the vehicle off in that mode. */
static const char *check_throttle(int32_t mode, const tc_pilot *pilot) {
    const int32_t highest = mode == TC_MODE_STABILIZED ? TC_LOW_THROTTLE : CENTRED_THROTTLE;
    const bool lifts = tc_mode_uses_sticks(mode) && pilot->sticks.throttle > highest;
    return lifts ? "lower the throttle" : NULL;
}

static const char *check_at_rest(const tc_estimate *estimate) {
    for (int axis = 0; axis < 3; axis++) {
        const bool knows_speed = axis < 2 ? tc_has_position(estimate) : tc_has_height(estimate);
        if (tc_abs(estimate->rates[axis]) > MAX_RATE ||
            (knows_speed && tc_abs(estimate->velocity[axis]) > MAX_SPEED)) {
            return "the vehicle is moving";
        }
    }
    return tc_tilt_cosine(estimate) < MIN_TILT_COSINE ? "the vehicle is not level" : NULL;
}

static const char *check_system(const tc_supervisor *supervisor, int32_t conditions,
                                const tc_vehicle_state *state) {
    /* This comes first, because a board whose safety switch is on also reports a fault. */
    if ((supervisor->hardware & TC_HARDWARE_SAFETY_ON) != 0) {
        return "press the safety switch";
    }
    if ((conditions & TC_ALARM_HARDWARE) != 0) {
        return "the board has a hardware fault";
    }
    if ((conditions & TC_ALARM_LOOP_OVERRUN) != 0) {
        return "the loop overruns";
    }
    if ((conditions & TC_ALARM_FENCE) != 0) {
        return "the vehicle is outside the fence";
    }
    if ((conditions & TC_ALARM_ZONE) != 0) {
        return "the uploaded fence forbids this place";
    }
    if (supervisor->zones_unplaced) {
        return "no global position: clear the fence";
    }
    if (state->limits->fence_radius != TC_NO_LIMIT && !tc_has_position(state->estimate)) {
        return "no position: wait, or FENCE_RADIUS = 0";
    }
    if (!supervisor->monitor_settings.cascade_is_stable) {
        return "the CAS_ gains do not suit the airframe";
    }
    return tc_battery_monitor_refusal(&supervisor->battery, state->limits);
}

const char *tc_supervisor_arming_refusal(const tc_supervisor *supervisor,
                                         const tc_guidance *guidance,
                                         const tc_vehicle_state *state) {
    const char *refusal = check_needs(state->mode, guidance, state);
    if (refusal == NULL) {
        refusal = check_at_rest(state->estimate);
    }
    if (refusal == NULL) {
        refusal = tc_pilot_refusal(&guidance->pilot, state->limits);
    }
    if (refusal == NULL) {
        refusal = check_throttle(state->mode, &guidance->pilot);
    }
    if (refusal == NULL) {
        const int32_t conditions = tc_supervisor_conditions(supervisor, guidance, state);
        refusal = check_system(supervisor, conditions, state);
    }
    return refusal;
}

/* The estimate may still be settling, so it is left for the pre-arm checks, unless the vehicle is
 * about to leave the ground. */
static const char *check_while_disarmed(const tc_mode_request *request, const tc_guidance *guidance,
                                        const tc_vehicle_state *state) {
    const int32_t mode = request->mode;
    if (tc_mode_departs(mode)) {
        return check_needs(mode, guidance, state);
    }
    if (request->command != NULL || tc_mode_table[mode].action != 0) {
        return "arm first";
    }
    return check_inputs(tc_mode_needs(mode, guidance->stream.direct) &
                        tc_guidance_missing_inputs(guidance, state));
}

/* A repeated request must not start a manoeuvre again, unless it names a new destination. Hold is
 * the exception, since asking for it again is how an operator stops a reposition. */
static bool is_repeat(const tc_mode_request *request, int32_t present_mode) {
    return request->mode == present_mode && request->mode != TC_MODE_HOLD &&
           (request->command == NULL || request->command->given == 0 ||
            request->mode == TC_MODE_RETURN);
}

/* Offboard programs ask for their mode again and again, and would undo a failsafe. */
static const char *check_offboard(const tc_supervisor *supervisor, const tc_pilot *pilot,
                                  const tc_limits *limits) {
    if (tc_supervisor_misses_radio(pilot, TC_MODE_OFFBOARD, limits)) {
        return "the radio is lost: see FS_RADIO_EXCEPT";
    }
    if ((supervisor->battery.alarms & TC_ALARM_BATTERY_EMPTY) != 0) {
        return "the battery is empty";
    }
    if (supervisor->zone_breached) {
        return "the uploaded fence is in the way";
    }
    return supervisor->fence_breached ? "the vehicle is outside the fence" : NULL;
}

static tc_mode_decision start_unless(const char *refusal, int32_t mode) {
    return (tc_mode_decision){.refusal = refusal, .starts = refusal == NULL, .mode = mode};
}

tc_mode_decision tc_supervisor_check_mode(const tc_supervisor *supervisor,
                                          const tc_guidance *guidance, const tc_mission *mission,
                                          const tc_vehicle_state *state,
                                          const tc_mode_request *request) {
    const int32_t mode = request->mode;
    if (mode == TC_MODE_MISSION && mission->count == 0) {
        return start_unless("no mission is loaded", mode);
    }
    if (!state->armed) {
        return start_unless(check_while_disarmed(request, guidance, state), mode);
    }
    if (is_repeat(request, state->mode)) {
        return (tc_mode_decision){.refusal = NULL, .starts = false};
    }
    if (mode == TC_MODE_HOLD && request->command != NULL && !tc_is_airborne(state)) {
        return start_unless("take off first", mode);
    }
    const char *refusal = check_needs(mode, guidance, state);
    if (refusal != NULL && mode == TC_MODE_LAND) { /* An operator can always bring it down. */
        return start_unless(NULL, TC_MODE_DESCEND);
    }
    if (refusal == NULL && mode == TC_MODE_OFFBOARD) {
        refusal = check_offboard(supervisor, &guidance->pilot, state->limits);
    } else if (refusal == NULL && state->phase == TC_PHASE_IDLE) {
        refusal = check_throttle(mode, &guidance->pilot);
    }
    return start_unless(refusal, mode);
}
