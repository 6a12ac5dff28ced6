#include "autopilot/autopilot.h"
#include "autopilot/interlocks.h"
#include "autopilot/system_commands.h"
#include "link/formation.h"
#include "link/parameters.h"

enum {
    REBOOT_DELAY_MS = 100, /* for the acknowledgement to leave */
    HIL_NOTICE_MS = 5000,
    SAVE_TIMEOUT_MS = 5000, /* after which a reboot no longer waits for the board to save */
    LOCKSTEP_TRANSIT_MS = 4 /* for an output to reach the host, and the next input to come back */
};

void tc_autopilot_init(tc_autopilot *autopilot, const tc_identity *identity) {
    /* Cleared in place: assigning a literal could put a second autopilot on the stack. */
    unsigned char *cells = (unsigned char *)autopilot;
    for (size_t index = 0; index < sizeof *autopilot; index++) {
        cells[index] = 0;
    }
    tc_flight_init(&autopilot->flight);
    tc_link_init(&autopilot->link, &autopilot->flight, &autopilot->status, &autopilot->input,
                 identity);
}

/* A number that changes in just the ticks that reset a law, which are the longest. */
static int32_t laws_in_force(const tc_flight *flight) {
    return flight->starting ? -1 : flight->attitude.state.law * 4 + flight->setpoint.kind;
}

/* One tick of the flight core, from `input` to `status.output`. */
static void fly(tc_autopilot *autopilot) {
    tc_flight *flight = &autopilot->flight;
    tc_link *link = &autopilot->link;
    tc_pose_move_to_input(&link->pose, &autopilot->input.record);
    const int32_t before = laws_in_force(flight);
    tc_flight_tick(flight, &autopilot->input.record, &autopilot->status.output.record);
    autopilot->tick_was_long = laws_in_force(flight) != before;
    tc_trace_tick(link);
    if (TC_UNLIKELY(flight->formation.sends_beacon)) {
        tc_formation_broadcast(link);
    }
}

/* A board that a simulator has left looks ready to fly, so it keeps saying that it is not. */
static void remind_of_hil(tc_autopilot *autopilot) {
    autopilot->hil_silent_ms = autopilot->link.hil.tick_due ? 0U : autopilot->hil_silent_ms + 1U;
    if (autopilot->hil_silent_ms == HIL_NOTICE_MS) {
        autopilot->hil_silent_ms = 0;
        tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_WARNING,
                         "In HIL: no motors, nothing stored. Reboot to fly");
    }
}

/* Flies a tick if the simulator has brought an input or, running free, on the last one. Returns
 * whether the millisecond counts. In lockstep those that an input spends in transit do not, or
 * telemetry would run ahead of the flight. */
static bool tick_in_hil(tc_autopilot *autopilot) {
    tc_hil *hil = &autopilot->link.hil;
    const int mode = autopilot->status.hil;
    const bool running_free = mode == TC_TERCEL_HIL_FREE && hil->started;
    if (!hil->tick_due && !running_free) {
        if (autopilot->hil_idle_ms <= LOCKSTEP_TRANSIT_MS) {
            autopilot->hil_idle_ms++;
        }
        return autopilot->hil_idle_ms > LOCKSTEP_TRANSIT_MS || mode != TC_TERCEL_HIL_LOCKSTEP;
    }
    fly(autopilot);
    /* Running free, the next tick may have no new input, and then uses this IMU sample again. */
    autopilot->input.record.fresh &= running_free ? TC_FRESH_IMU | TC_FRESH_SIMULATED : 0;
    tc_hil_note_tick(hil);
    autopilot->hil_idle_ms = 0;
    return true;
}

void tc_autopilot_tick(tc_autopilot *autopilot, const tc_flight_input *sensors) {
    tc_motor_test *test = &autopilot->motor_test;
    if (test->milliseconds_left > 0) {
        const bool allowed = tc_motor_test_inhibit(autopilot) == NULL;
        test->milliseconds_left = allowed ? test->milliseconds_left - 1 : 0;
    }
    if (TC_UNLIKELY(tc_esc_calibration_is_on(&autopilot->esc_calibration))) {
        tc_esc_calibration_step(&autopilot->esc_calibration, &autopilot->input.record,
                                tc_bench_inhibit(autopilot));
    }
    if (autopilot->link.signing.keyed) {
        tc_signing_tick(&autopilot->link);
    }
    if (autopilot->status.hil != TC_TERCEL_HIL_OFF) {
        remind_of_hil(autopilot);
        autopilot->status.milliseconds += tick_in_hil(autopilot);
        return;
    }
    autopilot->status.milliseconds++;
    autopilot->input.record = *sensors;
    /* The sticks arm the flight core from within, so it too must learn of a failed check. */
    if (!autopilot->flight.armed && tc_arming_inhibit(autopilot) != NULL) {
        autopilot->input.record.hardware |= TC_HARDWARE_FAULT;
    }
    fly(autopilot);
}

const int32_t *tc_autopilot_motors(const tc_autopilot *autopilot) {
    const bool live = autopilot->flight.armed && autopilot->status.hil == TC_TERCEL_HIL_OFF;
    return live ? autopilot->status.output.record.motors : NULL;
}

static void reboot_when_ready(tc_autopilot *autopilot) {
    const uint32_t waited = autopilot->status.milliseconds - autopilot->reboot_requested_at;
    if (waited >= (autopilot->unsaved ? SAVE_TIMEOUT_MS : REBOOT_DELAY_MS)) {
        autopilot->reboot = autopilot->reboot_requested;
    }
}

/* A simulation begins with the flight core as it is after a boot. */
static void restart_for_hil(tc_autopilot *autopilot) {
    tc_flight *flight = &autopilot->flight;
    const int32_t options = autopilot->status.hil_options;
    if ((options & TC_TERCEL_HIL_OPTION_DEFAULTS) != 0) {
        tc_flight_init(flight);
    } else {
        tc_flight_restart(flight);
    }
    if ((options & TC_TERCEL_HIL_OPTION_RIG) != 0) {
        tc_flight_enter_rig(flight);
    }
    autopilot->input.record = (tc_flight_input){0};
    autopilot->hil_restart_due = false;
}

/* So does a trace, but the sticks may have armed the vehicle since it was asked for. */
static void restart_for_trace(tc_autopilot *autopilot) {
    if (autopilot->flight.armed) {
        tc_trace_abort(&autopilot->link, "Trace stopped: armed before it began");
        return;
    }
    tc_flight_restart(&autopilot->flight);
    tc_trace_begin(&autopilot->link);
}

/* Restarts the flight core or derives a slice of its settings, if either is due. Each is too costly
 * to share a poll, so slices alternate with the link. Returns true if it used this poll. */
static bool configure(tc_autopilot *autopilot) {
    if (autopilot->hil_restart_due) {
        restart_for_hil(autopilot);
        return true;
    }
    /* A restart drops the mission, which the board must first have stored to give it back. */
    if (autopilot->link.trace.awaits_restart &&
        (autopilot->flight.armed || autopilot->status.mission_store == TC_MISSION_STORE_IDLE)) {
        restart_for_trace(autopilot);
        return true;
    }
    const int32_t steps = autopilot->flight.configured_steps;
    if (!autopilot->just_configured) {
        autopilot->status.configured = tc_flight_configure(&autopilot->flight);
    }
    autopilot->just_configured = steps != autopilot->flight.configured_steps;
    if (autopilot->just_configured) {
        tc_trace_call(&autopilot->link, TC_TERCEL_TRACE_KIND_CONFIGURE, 0, NULL, 0);
    }
    return autopilot->just_configured;
}

static void serve_link(tc_autopilot *autopilot) {
    tc_status *status = &autopilot->status;
    if (!autopilot->flight.armed) {
        status->prearm_ok = tc_arming_inhibit(autopilot) == NULL;
    }
    const tc_link_actions *actions = tc_link_serve(&autopilot->link);
    autopilot->poll_was_long = actions->busy;
    if (actions->reconfigure) {
        status->configured = false;
    }
    /* What a simulation sets must never reach a real flight. */
    if (actions->save && status->hil == TC_TERCEL_HIL_OFF) {
        autopilot->unsaved = true;
    }
    if (actions->command.kind != TC_SYSTEM_NONE) {
        tc_run_system_command(autopilot, &actions->command);
    }
}

/* What a flight has learned is saved and announced, as if a station had set it. */
static void keep_what_was_learned(tc_autopilot *autopilot) {
    tc_tuning *tuning = &autopilot->flight.tuning;
    tuning->any_changed = false;
    tc_parameters_announce(&autopilot->link, tuning->changed);
    if (autopilot->status.hil == TC_TERCEL_HIL_OFF) {
        autopilot->unsaved = true;
    }
}

void tc_autopilot_poll(tc_autopilot *autopilot) {
    tc_link *link = &autopilot->link;
    tc_link_maintain(link);
    if (autopilot->reboot_requested != TC_REBOOT_NONE) {
        reboot_when_ready(autopilot);
    }
    if (TC_UNLIKELY(autopilot->flight.tuning.any_changed)) {
        keep_what_was_learned(autopilot);
    }
    autopilot->poll_was_long = autopilot->tick_was_long || !autopilot->link_waits;
    /* Only the first of these that has work to do runs, which bounds the millisecond. */
    if (autopilot->tick_was_long || autopilot->link_waits) {
        autopilot->tick_was_long = autopilot->link_waits = false;
    } else if (!tc_hil_answer(link) && !configure(autopilot) && !tc_report_changes(link)) {
        serve_link(autopilot);
    }
}
