/* The pre-arm checks, arming and disarming. */
#include "flight/modes/modes.h"

#include <stddef.h>

enum { FIRST_SWITCH_CHANNEL = 5 };

#define LEVEL_ENOUGH TC_RATIO(906, 1000, 30) /* the cosine of 25 degrees */
#define STILL_ENOUGH TC_ONE(24)              /* rad/s Q25 */
#define AT_REST TC_MILLIMETRES_A_SECOND(1000)

static const char *board_objection(const tc_flight *flight) {
    const int32_t findings = tc_supervisor_findings(flight);
    /* First, as a board that is held by its switch also reports a fault. */
    if ((flight->supervisor.hardware & TC_HARDWARE_SAFETY_ON) != 0) {
        return "press the safety switch";
    }
    if ((findings & TC_ALARM_HARDWARE) != 0) {
        return "the board has a hardware fault";
    }
    if ((findings & TC_ALARM_LOOP_OVERRUN) != 0) {
        return "the loop overruns";
    }
    if ((findings & TC_ALARM_FENCE) != 0) {
        return "the vehicle is outside the fence";
    }
    if (flight->limits.fence_radius != TC_NEVER &&
        (flight->estimate.valid & TC_VALID_POSITION) == 0U) {
        return "no position: wait, or FENCE_RADIUS = 0";
    }
    if (!flight->supervisor.watch_settings.cascade_suits) {
        return "the CAS_ gains do not suit the airframe";
    }
    return tc_gauge_objection(&flight->supervisor.battery, &flight->limits);
}

static bool is_stick_channel(int32_t channel) {
    return channel > 0 && channel < FIRST_SWITCH_CHANNEL;
}

static const char *pilot_objection(const tc_flight *flight) {
    const tc_limits *limits = &flight->limits;
    const tc_pilot *pilot = &flight->guidance.pilot;
    if (is_stick_channel(limits->mode_channel) || is_stick_channel(limits->kill_channel) ||
        (limits->kill_channel > 0 && limits->kill_channel == limits->mode_channel)) {
        return "each RC switch needs a channel of 5 to 8";
    }
    const char *objection = tc_pilot_kill_objection(pilot, limits);
    return objection != NULL ? objection : tc_mode_throttle_objection(flight, flight->mode);
}

static const char *posture_objection(const tc_estimate *estimate) {
    for (int axis = 0; axis < 3; axis++) {
        const uint16_t needed = axis < 2 ? TC_VALID_POSITION : TC_VALID_HEIGHT;
        if (tc_abs(estimate->rates[axis]) > STILL_ENOUGH ||
            ((estimate->valid & needed) != 0U && tc_abs(estimate->velocity[axis]) > AT_REST)) {
            return "the vehicle is moving";
        }
    }
    return estimate->rotation.rows[2][2] < LEVEL_ENOUGH ? "the vehicle is not level" : NULL;
}

const char *tc_flight_objection(const tc_flight *flight) {
    const tc_verdict settings = tc_flight_settings_verdict(flight);
    if (settings != TC_VERDICT_OK) {
        return tc_verdict_text(settings);
    }
    if (flight->armed || flight->mode == TC_MODE_RIG) {
        return NULL;
    }
    const char *objection = tc_mode_objection(flight, flight->mode);
    objection = objection != NULL ? objection : posture_objection(&flight->estimate);
    objection = objection != NULL ? objection : pilot_objection(flight);
    return objection != NULL ? objection : board_objection(flight);
}

tc_verdict tc_flight_enter_rig(tc_flight *flight) {
    if (flight->armed && flight->mode != TC_MODE_RIG) {
        return TC_VERDICT_ARMED;
    }
    flight->mode = TC_MODE_RIG;
    return TC_VERDICT_OK;
}

static void prepare_on_the_ground(tc_flight *flight) {
    tc_guidance *guidance = &flight->guidance;
    tc_home_follow(&flight->home, &flight->estimate);
    flight->home.changes++;
    flight->phase = TC_PHASE_IDLE;
    flight->supervisor.silence = 0;
    guidance->ground.time = guidance->ground.thrust = 0;
    guidance->intent.up = false;
    tc_mode_enter(flight, flight->mode, NULL);
    tc_events_post(&flight->supervisor.events, TC_EVENT_INFO, "Armed");
}

tc_verdict tc_flight_arm(tc_flight *flight) {
    const char *objection = tc_flight_objection(flight);
    if (objection != NULL) {
        const tc_verdict settings = tc_flight_settings_verdict(flight);
        flight->refusal = objection;
        return settings != TC_VERDICT_OK ? settings : TC_VERDICT_NOT_NOW;
    }
    if (flight->armed) {
        return TC_VERDICT_OK;
    }
    flight->armed = flight->starting = true;
    flight->supervisor.alarms = 0;
    flight->supervisor.handover = TC_HANDOVER_NONE;
    flight->supervisor.doubted = flight->supervisor.lawless = false;
    if (flight->mode != TC_MODE_RIG) {
        prepare_on_the_ground(flight);
    }
    return TC_VERDICT_OK;
}

/* An automatic mode is left, so that arming again cannot start a flight by itself. */
void tc_flight_disarm(tc_flight *flight) {
    if (!flight->armed) {
        return;
    }
    flight->armed = false;
    flight->phase = TC_PHASE_DISARMED;
    tc_real32_to_fixed(flight->parameters[TC_ATT_LAW], 0, &flight->law);
    if (flight->mode == TC_MODE_RIG) {
        return;
    }
    flight->mode = tc_mode_uses_sticks(flight->mode) ? flight->mode : TC_MODE_HOLD;
    flight->setpoint.kind = TC_SETPOINT_KIND_ATTITUDE;
    flight->guidance.turning = false;
    flight->guidance.route.speed = 0;
    flight->home.chosen = false;
    /* The shaking is asked for anew for each flight. These are the settings that 0 gives. */
    flight->parameters[TC_EXCITE_ACCEL] = 0;
    flight->excitation = (tc_excitation){0};
    tc_events_post(&flight->supervisor.events, TC_EVENT_INFO, "Disarmed");
}
