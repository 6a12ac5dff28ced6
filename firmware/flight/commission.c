#include "flight/commission.h"

#include "flight/configure.h"
#include "flight/retune.h"

#include <stddef.h>

/* In the sticks' units, of which TC_FULL_STICK is full deflection. */
enum { STICK_MOVED = 120 };
#define MOVING_SETPOINT TC_MILLI(300, TC_Q_VELOCITY)

static bool has_sticks(const tc_flight *flight) {
    return flight->guidance.pilot.age <= flight->limits.sticks_timeout;
}

static bool stick_is_moved(const tc_flight *flight) {
    const tc_sticks *sticks = &flight->guidance.pilot.sticks;
    const int32_t throttle = sticks->throttle - flight->tuning.throttle;
    return has_sticks(flight) &&
           (tc_exceeds(sticks->forward, STICK_MOVED) || tc_exceeds(sticks->right, STICK_MOVED) ||
            tc_exceeds(sticks->turn, STICK_MOVED) || tc_exceeds(throttle, STICK_MOVED));
}

/* In altitude mode the setpoint drifts sideways with the vehicle. */
static bool is_going_somewhere(const tc_flight *flight) {
    const int32_t *velocity = flight->setpoint.velocity;
    const int32_t sideways =
        flight->mode == TC_MODE_ALTITUDE ? 0 : tc_max(tc_abs(velocity[0]), tc_abs(velocity[1]));
    return tc_max(sideways, tc_abs(velocity[2])) > MOVING_SETPOINT;
}

/* What forbids shaking the vehicle now, or NULL. */
static const char *obstacle(const tc_flight *flight) {
    const int32_t mode = flight->mode;
    if (!flight->armed || (mode != TC_MODE_RIG && flight->phase != TC_PHASE_AIRBORNE)) {
        return "take off and hover first";
    }
    if (flight->supervisor.alarms != 0 || tc_imu_has_failed(&flight->estimate)) {
        return "a failsafe is active";
    }
    if (flight->supervisor.handover != TC_HANDOVER_NONE || flight->supervisor.cascade_failed ||
        flight->tuning.gains == TC_GAINS_SOFT) {
        return "the law has failed in this flight";
    }
    if (tc_rotors_report(&flight->rotors) && !tc_rotors_are_heard(&flight->rotors)) {
        return "the rotor speeds are lost";
    }
    if (!tc_law_follows_uncertainty(flight->law)) {
        return "fly it2-lag, cascade or indi for it";
    }
    /* Gains are accelerations, so a new inertia would change what hand-set ones do. */
    if (tc_tuning_is_by_hand(&flight->tuning, flight->law) ||
        tc_tuning_is_by_hand(&flight->tuning, TC_LAW_CASCADE)) {
        return "gains were changed: load the airframe";
    }
    if (mode == TC_MODE_RIG) {
        return NULL;
    }
    if (mode != TC_MODE_HOLD && mode != TC_MODE_POSITION && mode != TC_MODE_ALTITUDE) {
        return "use hold, position or altitude mode";
    }
    if (stick_is_moved(flight)) {
        return "a stick is moved";
    }
    return is_going_somewhere(flight) ? "the vehicle is not hovering" : NULL;
}

static void give_up(tc_flight *flight, const char *reason) {
    flight->tuning.stage = TC_TUNING_IDLE;
    flight->hover.holds_torque = false;
    tc_events_post(&flight->events, TC_EVENT_WARNING, "Not commissioned:");
    tc_events_post(&flight->events, TC_EVENT_WARNING, reason);
}

/* A sender that misses the answer asks again, which must not start it again. */
static const char *start(tc_flight *flight) {
    tc_tuning *tuning = &flight->tuning;
    if (flight->armed && tc_tuning_is_commissioning(tuning)) {
        return NULL;
    }
    if (flight->armed && tuning->gains == TC_GAINS_FOUND) {
        return "it is done: land to store it";
    }
    tuning->throttle = flight->guidance.pilot.sticks.throttle;
    const char *refusal = obstacle(flight);
    if (refusal != NULL) {
        return refusal;
    }
    if (tc_real32_rank(flight->parameters[TC_LOOP_RATE]) <
        tc_real32_rank(tc_real32_from_fixed(TC_PROBE_MIN_RATE, 0))) {
        return "it needs a LOOP_RATE of 250 Hz or more";
    }
    if (tuning->stage != TC_TUNING_IDLE || tc_excitation_pending(&flight->excitation) ||
        tc_formation_is_on(&flight->formation)) {
        return "an excitation or a formation is on";
    }
    tuning->stage = TC_TUNING_STARTING;
    tuning->next = 0;
    tuning->mode = flight->mode;
    flight->hover.holds_torque = true;
    tc_events_post(&flight->events, TC_EVENT_INFO, "Commissioning: shaking for 13 s");
    return NULL;
}

const char *tc_commission_command(tc_flight *flight, int32_t option) {
    if (option == TC_COMMISSION_START) {
        return start(flight);
    }
    if (option == TC_COMMISSION_UNDO) {
        return tc_retune_undo(flight);
    }
    if (tc_tuning_is_commissioning(&flight->tuning)) {
        give_up(flight, "it was stopped");
    }
    return NULL;
}

/* Only a move of the switch counts, so one that was left on starts nothing. */
void tc_commission_follow_switch(tc_flight *flight) {
    const int32_t move =
        tc_switch_take_move(&flight->guidance.pilot.transmitter.switches[TC_SWITCH_TUNE]);
    const char *refusal = tc_commission_command(flight, move == TC_SWITCH_ON ? TC_COMMISSION_START
                                                                             : TC_COMMISSION_STOP);
    if (refusal != NULL) {
        tc_events_post(&flight->events, TC_EVENT_WARNING, "Cannot commission:");
        tc_events_post(&flight->events, TC_EVENT_WARNING, refusal);
    }
}

static void finish(tc_flight *flight, const tc_setup *setup) {
    tc_tuning *tuning = &flight->tuning;
    const tc_fit *fit = &tuning->work.measurement.fit;
    tc_model_from_fit(&tuning->found, fit, &flight->hover, setup);
    tuning->found_hover = flight->hover.thrust;
    for (int axis = 0; axis < 3; axis++) {
        tuning->effectiveness[axis] = tc_fit_value(fit, axis);
    }
    tc_retune_start(flight, TC_GAINS_FOUND);
}

static void commission(tc_flight *flight) {
    tc_tuning *tuning = &flight->tuning;
    tc_probe *probe = &tuning->work.measurement.probe;
    tc_fit *fit = &tuning->work.measurement.fit;
    const char *reason = obstacle(flight);
    if (reason != NULL || flight->mode != tuning->mode) {
        give_up(flight, reason != NULL ? reason : "the mode was changed");
        return;
    }
    if (tuning->stage == TC_TUNING_SHAKING && !tc_probe_is_done(probe)) {
        return;
    }
    const tc_setup setup = tc_configure_setup(flight);
    /* Beside rotor speeds, neither the start nor the finish leaves time for what follows it. */
    const int32_t spare = tc_rotors_report(&flight->rotors) ? 1 : 0;
    if (tuning->stage == TC_TUNING_STARTING) {
        if (tuning->next < 3) {
            tc_probe_start(probe, &setup, (int)tuning->next);
        }
        tuning->stage = ++tuning->next == 3 + spare ? TC_TUNING_SHAKING : TC_TUNING_STARTING;
    } else if (tuning->stage == TC_TUNING_SHAKING) {
        tc_fit_start(fit, &setup, tc_real_from_wide(flight->hover.thrust, TC_Q_THRUST));
        tuning->stage = TC_TUNING_FITTING;
        tuning->next = 0;
    } else if (tuning->next == 0) {
        tuning->next = tc_fit_step(fit, probe) ? 1 : 0;
    } else if (tuning->next++ == 1) {
        reason = tc_model_refusal(fit, &setup);
        if (reason != NULL) {
            give_up(flight, reason);
        } else if (spare == 0) {
            finish(flight, &setup);
        }
    } else {
        finish(flight, &setup);
    }
}

/* Rotor speeds leave so little of a tick that long steps then take only every other one, and a
 * board does its own work in those between. */
void tc_tuning_step(tc_flight *flight) {
    tc_tuning *tuning = &flight->tuning;
    const bool laws_run = flight->armed && !flight->starting;
    const bool is_long = laws_run && (tuning->stage != TC_TUNING_SHAKING ||
                                      tc_probe_is_done(&tuning->work.measurement.probe));
    if (is_long && tc_rotors_report(&flight->rotors) && flight->attitude_input.tick % 2 != 0) {
        tuning->law_is_retuned = false;
        return;
    }
    tuning->was_long = is_long;
    if (tc_tuning_is_commissioning(tuning)) {
        commission(flight);
    } else {
        tc_retune_step(flight);
    }
}
