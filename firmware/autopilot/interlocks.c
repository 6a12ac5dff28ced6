#include "autopilot/interlocks.h"

/* TC_TICKS_PER_SECOND as a REAL32. It is compared twice a millisecond, so it is not converted. */
#define TICK_RATE_REAL32 UINT32_C(0x447A0000)
_Static_assert(TC_TICKS_PER_SECOND == 1000, "TICK_RATE_REAL32 is 1000.0");

static const char calibrating[] = "the ESCs are being calibrated";

/* Why no motor may turn for any purpose, or NULL. */
static const char *lockout(const tc_autopilot *autopilot) {
    if (autopilot->reboot_requested != TC_REBOOT_NONE) {
        return "rebooting";
    }
    if (autopilot->calibrating != TC_CALIBRATE_NOTHING) { /* Somebody is holding the vehicle. */
        return "a sensor is being calibrated";
    }
    return autopilot->status.terminated ? "the flight was terminated: reboot first" : NULL;
}

const char *tc_arming_inhibit(const tc_autopilot *autopilot) {
    const char *locked_out = lockout(autopilot);
    if (locked_out != NULL) {
        return locked_out;
    }
    if (tc_esc_calibration_is_on(&autopilot->esc_calibration)) {
        return calibrating;
    }
    if (autopilot->arming_held) {
        return "a radio check is on: end it, or reboot";
    }
    if (autopilot->status.mission_store == TC_MISSION_STORE_BUSY) {
        return "the mission is being stored or loaded";
    }
    /* The laws' gains are derived for LOOP_RATE, so ticks must really come at that rate. */
    const int hil = autopilot->status.hil;
    const uint32_t loop_rate = autopilot->flight.parameters[TC_LOOP_RATE];
    const bool on_board_clock = hil == TC_TERCEL_HIL_OFF || hil == TC_TERCEL_HIL_FREE;
    if (on_board_clock && loop_rate != TICK_RATE_REAL32) {
        return "LOOP_RATE must be 1000";
    }
    if (hil >= TC_TERCEL_HIL_STANDARD &&
        !tc_simulator_runs_at(&autopilot->link.hil.simulator, loop_rate)) {
        return "HIL_SENSOR is not at LOOP_RATE";
    }
    if (hil != TC_TERCEL_HIL_OFF) {
        return NULL;
    }
    const tc_status *status = &autopilot->status;
    return status->fault != NULL ? status->fault : status->escs_unready;
}

const char *tc_motor_test_inhibit(const tc_autopilot *autopilot) {
    return tc_esc_calibration_is_on(&autopilot->esc_calibration) ? calibrating
                                                                 : tc_bench_inhibit(autopilot);
}

const char *tc_bench_inhibit(const tc_autopilot *autopilot) {
    if (autopilot->status.hil != TC_TERCEL_HIL_OFF) {
        return "the motor pins are dead in HIL";
    }
    if (autopilot->flight.armed) {
        return tc_verdict_text(TC_VERDICT_ARMED);
    }
    const char *locked_out = lockout(autopilot);
    if (locked_out != NULL) {
        return locked_out;
    }
    if (tc_kill_switch_is_on(&autopilot->flight.guidance.pilot.transmitter)) {
        return "the kill switch is on";
    }
    /* A changed parameter could change which pin is driven, or how hard. */
    return autopilot->unsaved ? "a parameter has just changed" : autopilot->status.fault;
}
