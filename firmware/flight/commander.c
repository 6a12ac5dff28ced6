#include "flight/commander.h"

#include "flight/retune.h"

#include <stddef.h>

void tc_commander_init(tc_flight *flight) {
    flight->armed = false;
    flight->mode = TC_MODE_HOLD;
}

/* Starts a mode afresh, after the supervisor's check if it is an operator's selection. Returns why
 * it cannot, having changed nothing, or NULL. */
static const char *start_mode(tc_flight *flight, const tc_mode_request *request,
                              const tc_vehicle_state *state) {
    int32_t mode = request->mode;
    if (request->kind == TC_REQUEST_SELECT_MODE) {
        const tc_mode_decision decision = tc_supervisor_check_mode(
            &flight->supervisor, &flight->guidance, &flight->mission, state, request);
        if (!decision.starts) {
            return decision.refusal;
        }
        mode = decision.mode;
    }
    /* A command is meant for the mode that it came with, and not for a substitute. */
    const tc_nav_command *command = mode == request->mode ? request->command : NULL;
    const char *refusal = tc_guidance_start_mode(&flight->guidance, mode, command, state);
    if (refusal != NULL) {
        return refusal;
    }
    if (mode == TC_MODE_MISSION) {
        tc_mission_resume(&flight->mission);
    }
    if (!state->armed && request->kind == TC_REQUEST_SELECT_MODE) {
        tc_departure_accept(&flight->guidance.departure, &flight->guidance.navigator, state);
    }
    if (mode != flight->mode) {
        tc_events_post(&flight->events, TC_EVENT_INFO, tc_mode_table[mode].announcement);
    }
    flight->mode = mode;
    return NULL;
}

static void post_texts(const tc_mode_request *request, tc_events *events) {
    if (request->text != NULL) {
        tc_events_post(events, request->severity, request->text);
    }
    if (request->detail != NULL) {
        tc_events_post(events, request->severity, request->detail);
    }
}

const char *tc_commander_apply(tc_flight *flight, const tc_mode_request *request,
                               const tc_vehicle_state *state) {
    post_texts(request, &flight->events);
    switch (request->kind) {
    case TC_REQUEST_SELECT_MODE:
    case TC_REQUEST_START_MODE: {
        const char *refusal = start_mode(flight, request, state);
        if (refusal == NULL) {
            tc_lockout_on_mode(&flight->guidance.pilot.lockout, request->lockout, state->limits);
        }
        return refusal;
    }
    case TC_REQUEST_CONTINUE_IN_MODE:
        flight->mode = request->mode;
        return NULL;
    case TC_REQUEST_ARM_IN_MODE:
        start_mode(flight, request, state);
        return tc_flight_arm(flight) == TC_VERDICT_OK ? NULL : flight->refusal;
    case TC_REQUEST_DISARM:
        tc_flight_disarm(flight);
        return NULL;
    default:
        return NULL;
    }
}

void tc_commander_kill(tc_flight *flight, const char *text) {
    if (flight->armed) {
        tc_events_post(&flight->events, TC_EVENT_CRITICAL, text);
    }
    tc_flight_disarm(flight);
}

void tc_commander_hand_over(tc_flight *flight, int32_t reason) {
    flight->law = TC_LAW_CASCADE;
    tc_supervisor_on_handover(&flight->supervisor, reason, &flight->events);
}

tc_verdict tc_flight_enter_rig(tc_flight *flight) {
    if (flight->armed && flight->mode != TC_MODE_RIG) {
        return TC_VERDICT_ARMED;
    }
    flight->mode = TC_MODE_RIG;
    return TC_VERDICT_OK;
}

const char *tc_flight_arming_refusal(const tc_flight *flight) {
    const tc_verdict settings = tc_flight_settings_verdict(flight);
    if (settings != TC_VERDICT_OK) {
        return tc_verdict_text(settings);
    }
    if (flight->armed || flight->mode == TC_MODE_RIG) {
        return NULL;
    }
    const tc_vehicle_state state = tc_commander_state(flight);
    return tc_supervisor_arming_refusal(&flight->supervisor, &flight->guidance, &state);
}

tc_verdict tc_flight_arm(tc_flight *flight) {
    const char *refusal = tc_flight_arming_refusal(flight);
    if (refusal != NULL) {
        const tc_verdict settings = tc_flight_settings_verdict(flight);
        flight->refusal = refusal;
        return settings != TC_VERDICT_OK ? settings : TC_VERDICT_NOT_NOW;
    }
    if (flight->armed) {
        return TC_VERDICT_OK;
    }
    flight->armed = true;
    flight->starting = true;
    tc_supervisor_on_arming(&flight->supervisor);
    if (flight->mode == TC_MODE_RIG) {
        return TC_VERDICT_OK;
    }
    flight->phase = TC_PHASE_IDLE;
    tc_home_follow(&flight->home, &flight->estimate);
    flight->home.changes++;
    flight->supervisor.link_age = 0;
    tc_guidance_on_arming(&flight->guidance);
    const tc_vehicle_state state = tc_commander_state(flight);
    tc_mode_request restart = {.kind = TC_REQUEST_START_MODE, .mode = flight->mode};
    tc_nav_command takeoff;
    if (flight->mode == TC_MODE_TAKEOFF) {
        takeoff =
            tc_departure_takeoff(&flight->guidance.departure, &flight->guidance.navigator, &state);
        restart.command = &takeoff;
    }
    start_mode(flight, &restart, &state);
    tc_events_post(&flight->events, TC_EVENT_INFO, "Armed");
    return TC_VERDICT_OK;
}

void tc_flight_disarm(tc_flight *flight) {
    if (!flight->armed) {
        flight->mode = tc_mode_departs(flight->mode) ? TC_MODE_HOLD : flight->mode;
        return;
    }
    tc_retune_end_flight(flight);
    flight->armed = false;
    flight->phase = TC_PHASE_DISARMED;
    /* A handover to cascade lasts for one flight. */
    tc_real32_to_fixed(flight->parameters[TC_ATT_LAW], 0, &flight->law);
    if (flight->mode == TC_MODE_RIG) {
        return;
    }
    /* An automatic mode is left, so that arming again cannot start a flight by itself. */
    if (!tc_mode_uses_sticks(flight->mode)) {
        flight->mode = TC_MODE_HOLD;
    }
    flight->setpoint.kind = TC_SETPOINT_KIND_ATTITUDE;
    flight->home.set_by_command = false;
    tc_guidance_on_disarming(&flight->guidance);
    /* The excitation must be asked for anew for each flight. Its settings are cleared too,
     * because configuring it with 0 would give the same and take many ticks. */
    flight->parameters[TC_EXCITE_ACCEL] = 0;
    flight->excitation = (tc_excitation){0};
    tc_events_post(&flight->events, TC_EVENT_INFO, "Disarmed");
}
