#include "link/commands.h"
#include "link/autopilot.h"
#include "link/reals.h"

enum { LATER = -1, BOOTLOADER = 3 };

typedef struct {
    uint32_t id;
    uint32_t values[4]; /* param1 to param4, REAL32 */
} command;

static int deny(const tc_request *request, const char *subject, const char *reason) {
    tc_explain(request, subject, reason);
    return TC_MAV_RESULT_DENIED;
}

static const char *why_not_arm(const tc_autopilot *autopilot) {
    const bool own_clock =
        autopilot->hil == TC_TERCEL_HIL_OFF || autopilot->hil == TC_TERCEL_HIL_FREE;
    if (autopilot->reboot_asked != TC_REBOOT_NONE) {
        return "rebooting";
    }
    if (own_clock && autopilot->flight.parameters[TC_LOOP_RATE] !=
                         tc_real32_from_fixed(TC_TICKS_PER_SECOND, 0)) {
        return "LOOP_RATE must be 1000";
    }
    if (autopilot->hil >= TC_TERCEL_HIL_STANDARD &&
        !tc_simulator_runs_at(&autopilot->simulation.simulator,
                              autopilot->flight.parameters[TC_LOOP_RATE])) {
        return "HIL_SENSOR is not at LOOP_RATE";
    }
    return autopilot->hil == TC_TERCEL_HIL_OFF ? autopilot->fault : NULL;
}

static int arm(const tc_request *request) {
    tc_autopilot *autopilot = request->autopilot;
    tc_flight *flight = &autopilot->flight;
    if (flight->armed) {
        return TC_MAV_RESULT_ACCEPTED;
    }
    if (!autopilot->configured) {
        return LATER;
    }
    const char *reason = why_not_arm(autopilot);
    if (reason != NULL) {
        return deny(request, "Cannot arm", reason);
    }
    const tc_verdict verdict = tc_flight_arm(flight);
    tc_trace_call(autopilot, TC_TERCEL_TRACE_KIND_ARM, 1, NULL, 0);
    if (verdict == TC_VERDICT_MISFIT) {
        return deny(request, tc_parameter_table[flight->misfit].name, tc_verdict_text(verdict));
    }
    return verdict == TC_VERDICT_OK ? TC_MAV_RESULT_ACCEPTED
                                    : deny(request, "Cannot arm", tc_verdict_text(verdict));
}

static int arm_or_disarm(const tc_request *request, const command *asked) {
    int32_t armed;
    if (!tc_real32_to_whole(asked->values[0], &armed) || armed < 0 || armed > 1) {
        return deny(request, "Arming", "param1 must be 0 or 1");
    }
    if (armed == 1) {
        return arm(request);
    }
    tc_flight_disarm(&request->autopilot->flight);
    tc_trace_call(request->autopilot, TC_TERCEL_TRACE_KIND_ARM, 0, NULL, 0);
    return TC_MAV_RESULT_ACCEPTED;
}

static int reboot(const tc_request *request, const command *asked) {
    tc_autopilot *autopilot = request->autopilot;
    int32_t action;
    if (!tc_real32_to_whole(asked->values[0], &action) || (action != 1 && action != BOOTLOADER)) {
        return deny(request, "Cannot reboot", "param1 must be 1 or 3");
    }
    if (tc_autopilot_motors(autopilot) != NULL) {
        return deny(request, "Cannot reboot", tc_verdict_text(TC_VERDICT_ARMED));
    }
    if (autopilot->reboot_asked == TC_REBOOT_NONE) {
        autopilot->reboot_asked_at = autopilot->milliseconds;
    }
    autopilot->reboot_asked = action == BOOTLOADER ? TC_REBOOT_TO_BOOTLOADER : TC_REBOOT_NORMAL;
    return TC_MAV_RESULT_ACCEPTED;
}

static int enter_hil(const tc_request *request, const command *asked) {
    int32_t mode, options, layout;
    if (!tc_real32_to_whole(asked->values[0], &mode) ||
        !tc_real32_to_whole(asked->values[1], &options)) {
        return deny(request, "HIL refused", "param1 and param2 must be whole");
    }
    return tc_hil_enter(request, mode, options,
                        tc_real32_to_whole(asked->values[2], &layout) ? layout : 0);
}

static int test_motor(const tc_request *request, const command *asked) {
    const char *reason = tc_motor_test_start(request->autopilot, asked->values);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : deny(request, "Motor test", reason);
}

static int trace(const tc_request *request, const command *asked) {
    int32_t on, layout;
    if (!tc_real32_to_whole(asked->values[0], &on) ||
        !tc_real32_to_whole(asked->values[1], &layout)) {
        return deny(request, "Trace refused", "param1 and param2 must be whole");
    }
    if (on == 0) {
        tc_trace_stop(&request->autopilot->trace);
        return TC_MAV_RESULT_ACCEPTED;
    }
    const char *reason = tc_trace_start(request, layout);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : deny(request, "Trace refused", reason);
}

static int request_message(const tc_request *request, const command *asked) {
    int32_t id;
    const bool known = tc_real32_to_whole(asked->values[0], &id) && tc_streams_request(request, id);
    return known ? TC_MAV_RESULT_ACCEPTED : TC_MAV_RESULT_DENIED;
}

static int set_interval(const tc_request *request, const command *asked) {
    int32_t id, microseconds;
    if (!tc_real32_to_whole(asked->values[0], &id) ||
        !tc_real32_to_fixed(asked->values[1], 0, &microseconds)) {
        return deny(request, "Rate refused", "give an id and microseconds");
    }
    const char *reason = tc_streams_set(request, id, microseconds);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : deny(request, "Rate refused", reason);
}

static int get_interval(const tc_request *request, const command *asked) {
    int32_t id;
    if (!tc_real32_to_whole(asked->values[0], &id) || id < 0 || id > (int32_t)UINT16_MAX) {
        return deny(request, "Rate unknown", "param1 must be a message id");
    }
    const tc_msg_message_interval message = {tc_streams_interval(request, id), (uint32_t)id};
    tc_send_message_interval(request->channel, &message);
    return TC_MAV_RESULT_ACCEPTED;
}

static int run(const tc_request *request, const command *asked) {
    switch (asked->id) {
    case TC_MAV_CMD_COMPONENT_ARM_DISARM:
        return arm_or_disarm(request, asked);
    case TC_MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN:
        return reboot(request, asked);
    case TC_MAV_CMD_TERCEL_ENTER_HIL:
        return enter_hil(request, asked);
    case TC_MAV_CMD_TERCEL_TEST_MOTOR:
        return test_motor(request, asked);
    case TC_MAV_CMD_TERCEL_TRACE:
        return trace(request, asked);
    case TC_MAV_CMD_REQUEST_MESSAGE:
        return request_message(request, asked);
    case TC_MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES:
        tc_streams_request(request, TC_MSG_AUTOPILOT_VERSION);
        return TC_MAV_RESULT_ACCEPTED;
    case TC_MAV_CMD_SET_MESSAGE_INTERVAL:
        return set_interval(request, asked);
    case TC_MAV_CMD_GET_MESSAGE_INTERVAL:
        return get_interval(request, asked);
    default:
        return TC_MAV_RESULT_UNSUPPORTED;
    }
}

static bool run_and_answer(const tc_request *request, const command *asked) {
    const int result = run(request, asked);
    if (result == LATER) {
        return false;
    }
    const tc_msg_command_ack answer = {
        .command = asked->id,
        .result = (uint32_t)result,
        .target_system = request->frame.system,
        .target_component = request->frame.component,
    };
    tc_send_command_ack(request->channel, &answer);
    return true;
}

bool tc_take_command_long(const tc_request *request) {
    tc_msg_command_long m;
    tc_unpack_command_long(&m, request->payload);
    const command asked = {m.command, {m.param1, m.param2, m.param3, m.param4}};
    return !tc_addresses_us(request, m.target_system, m.target_component) ||
           run_and_answer(request, &asked);
}

bool tc_take_command_int(const tc_request *request) {
    tc_msg_command_int m;
    tc_unpack_command_int(&m, request->payload);
    const command asked = {m.command, {m.param1, m.param2, m.param3, m.param4}};
    return !tc_addresses_us(request, m.target_system, m.target_component) ||
           run_and_answer(request, &asked);
}
