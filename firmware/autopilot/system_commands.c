#include "autopilot/system_commands.h"
#include "autopilot/interlocks.h"
#include "link/commands.h"
#include "link/reals.h"
#include "link/submit.h"

/* MAVLink can ask to force arming, but nothing takes it past these checks or the flight core's. */
static int arm(const tc_autopilot *autopilot, const tc_request *origin) {
    if (autopilot->flight.armed) {
        return TC_MAV_RESULT_ACCEPTED;
    }
    const char *reason = tc_arming_inhibit(autopilot);
    if (reason != NULL) {
        return tc_fail(origin, "Cannot arm", reason);
    }
    return tc_submit_simple(origin, "Cannot arm", TC_COMMAND_ARM, 0);
}

/* `kind` is TC_COMMAND_DISARM or TC_COMMAND_KILL. Either also ends a motor test or a calibration.
 */
static int stop_motors(tc_autopilot *autopilot, const tc_request *origin, int32_t kind) {
    autopilot->motor_test.milliseconds_left = 0;
    tc_esc_calibration_abort(&autopilot->esc_calibration, "it was stopped");
    return tc_submit_simple(origin, "Cannot disarm", kind, 0);
}

static int reboot(tc_autopilot *autopilot, const tc_request *origin, tc_reboot kind) {
    if (tc_autopilot_motors(autopilot) != NULL) {
        return tc_fail(origin, "Cannot reboot", tc_verdict_text(TC_VERDICT_ARMED));
    }
    /* A sender that retries must not put the reboot off. */
    if (autopilot->reboot_requested == TC_REBOOT_NONE) {
        autopilot->reboot_requested_at = autopilot->status.milliseconds;
    }
    autopilot->reboot_requested = kind;
    return TC_MAV_RESULT_ACCEPTED;
}

/* Why HIL cannot be entered as asked, or NULL. A simulated flight may be ended by entering anew. */
static const char *hil_refusal(const tc_autopilot *autopilot, const tc_hil_arguments *hil,
                               const tc_channel *channel) {
    if (hil->mode == TC_TERCEL_HIL_FREE && channel->sender.signs) {
        return "signing is too slow; use USB with no key";
    }
    if (tc_autopilot_motors(autopilot) != NULL) {
        return tc_verdict_text(TC_VERDICT_ARMED);
    }
    if (hil->mode == TC_TERCEL_HIL_OFF) {
        return "only a reboot leaves HIL";
    }
    if (hil->mode < 0 || hil->mode > TC_TERCEL_HIL_STANDARD_POSE) {
        return "no such mode";
    }
    if ((hil->options & ~(TC_TERCEL_HIL_OPTION_DEFAULTS | TC_TERCEL_HIL_OPTION_RIG)) != 0) {
        return "no such option";
    }
    const bool sends_records = hil->mode < TC_TERCEL_HIL_STANDARD;
    if (sends_records && hil->layout != TC_TERCEL_RECORD_LAYOUT) {
        return "host and firmware differ; flash this version";
    }
    return NULL;
}

static int enter_hil(tc_autopilot *autopilot, const tc_request *origin,
                     const tc_hil_arguments *hil) {
    const char *reason = hil_refusal(autopilot, hil, origin->channel);
    if (reason != NULL) {
        return tc_deny(origin, "HIL refused", reason);
    }
    /* The board saves the parameters as it finds them, which would soon be the simulation's. */
    if (autopilot->status.mission_store != TC_MISSION_STORE_IDLE) {
        tc_explain(origin, "HIL refused", "the mission is being stored or loaded");
        return TC_MAV_RESULT_TEMPORARILY_REJECTED;
    }
    if (autopilot->unsaved) {
        tc_explain(origin, "HIL refused", "parameters are still being saved");
        return TC_MAV_RESULT_TEMPORARILY_REJECTED;
    }
    tc_flight_disarm(&autopilot->flight);
    autopilot->status.hil = (int)hil->mode;
    autopilot->status.hil_options = hil->options;
    autopilot->status.terminated = false;
    autopilot->calibrating = TC_CALIBRATE_NOTHING;
    autopilot->status.configured = false;
    autopilot->hil_restart_due = true;
    autopilot->hil_idle_ms = 0;
    autopilot->hil_silent_ms = 0;
    tc_streams_broadcast(&autopilot->link, TC_MSG_HEARTBEAT);
    tc_hil_open(&autopilot->link, origin->channel);
    return TC_MAV_RESULT_ACCEPTED;
}

static int test_motor(tc_autopilot *autopilot, const tc_request *origin,
                      const tc_motor_test_arguments *arguments) {
    const int32_t rotors = tc_real32_rounded(autopilot->flight.parameters[TC_AF_ROTORS]);
    const char *inhibit = tc_motor_test_inhibit(autopilot);
    const char *reason = tc_motor_test_command(&autopilot->motor_test, arguments, rotors, inhibit);
    if (arguments->motor == 0) {
        tc_esc_calibration_abort(&autopilot->esc_calibration, "it was stopped");
    }
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : tc_deny(origin, "Motor test", reason);
}

/* Returns NULL, or why nothing was started. */
static const char *set_up_escs(tc_autopilot *autopilot, const tc_esc_arguments *arguments) {
    tc_esc_calibration *calibration = &autopilot->esc_calibration;
    if (!arguments->propellers_off) {
        return "confirm that propellers are off";
    }
    if (arguments->step == TC_TERCEL_ESC_STEP_CONTINUE) {
        return tc_esc_calibration_continue(calibration);
    }
    if (arguments->step == TC_TERCEL_ESC_STEP_NONE_TURNED) {
        return tc_esc_calibration_confirm(calibration);
    }
    if (tc_real32_rounded(autopilot->flight.parameters[TC_ESC_PROTOCOL]) != TC_ESC_PROTOCOL_PWM) {
        return "DShot needs no calibration";
    }
    if (arguments->step == TC_TERCEL_ESC_STEP_TURN) {
        return tc_motor_test_all(&autopilot->motor_test, arguments,
                                 tc_motor_test_inhibit(autopilot));
    }
    if (arguments->step != TC_TERCEL_ESC_STEP_CALIBRATE) {
        return "no such step";
    }
    const char *inhibit = tc_bench_inhibit(autopilot);
    return inhibit != NULL ? inhibit
                           : tc_esc_calibration_start(calibration, &autopilot->input.record);
}

/* Only a board with sensors of its own carries it out, in autopilot/hardware. */
static int calibrate(tc_autopilot *autopilot, const tc_request *origin, tc_calibration_kind kind) {
    const char *reason = NULL;
    if (kind == TC_CALIBRATE_NOTHING || kind == autopilot->calibrating) {
        autopilot->calibrating = kind;
        return TC_MAV_RESULT_ACCEPTED;
    }
    if (autopilot->flight.armed) {
        reason = tc_verdict_text(TC_VERDICT_ARMED);
    } else if (autopilot->calibrating != TC_CALIBRATE_NOTHING) {
        reason = "another is under way";
    } else if (autopilot->status.hil != TC_TERCEL_HIL_OFF ||
               autopilot->status.hardware.health[TC_PART_IMU] != TC_HEALTH_WORKING) {
        reason = "the board's own IMU is not in use";
    }
    if (reason != NULL) {
        return tc_fail(origin, "Cannot calibrate", reason);
    }
    autopilot->calibrating = kind;
    return TC_MAV_RESULT_ACCEPTED;
}

static int hold_arming(tc_autopilot *autopilot, const tc_request *origin, bool hold) {
    if (hold && autopilot->flight.armed) {
        return tc_fail(origin, "Cannot check the radio", tc_verdict_text(TC_VERDICT_ARMED));
    }
    autopilot->arming_held = hold;
    return TC_MAV_RESULT_ACCEPTED;
}

/* Returns a TC_MAV_RESULT_. */
static int run(tc_autopilot *autopilot, const tc_system_command *command) {
    const tc_request *origin = &command->origin;
    switch (command->kind) {
    case TC_SYSTEM_ARM:
        return arm(autopilot, origin);
    case TC_SYSTEM_DISARM:
        return stop_motors(autopilot, origin, TC_COMMAND_DISARM);
    case TC_SYSTEM_KILL:
        return stop_motors(autopilot, origin, TC_COMMAND_KILL);
    case TC_SYSTEM_TERMINATE:
        autopilot->status.terminated = true;
        return stop_motors(autopilot, origin, TC_COMMAND_KILL);
    case TC_SYSTEM_REBOOT:
        return reboot(autopilot, origin, TC_REBOOT_NORMAL);
    case TC_SYSTEM_REBOOT_TO_BOOTLOADER:
        return reboot(autopilot, origin, TC_REBOOT_TO_BOOTLOADER);
    case TC_SYSTEM_ENTER_HIL:
        return enter_hil(autopilot, origin, &command->with.hil);
    case TC_SYSTEM_CALIBRATE:
        return calibrate(autopilot, origin, command->with.calibration);
    case TC_SYSTEM_HOLD_ARMING:
    case TC_SYSTEM_RELEASE_ARMING:
        return hold_arming(autopilot, origin, command->kind == TC_SYSTEM_HOLD_ARMING);
    case TC_SYSTEM_SET_UP_ESCS: {
        const char *reason = set_up_escs(autopilot, &command->with.escs);
        return reason == NULL ? TC_MAV_RESULT_ACCEPTED : tc_deny(origin, "ESCs", reason);
    }
    case TC_SYSTEM_TEST_MOTOR:
        return test_motor(autopilot, origin, &command->with.motor_test);
    case TC_SYSTEM_NONE:
        break;
    }
    return TC_MAV_RESULT_UNSUPPORTED;
}

void tc_run_system_command(tc_autopilot *autopilot, const tc_system_command *command) {
    tc_acknowledge(&command->origin, command->id, run(autopilot, command));
}
