#include "link/commands.h"
#include "link/autopilot.h"
#include "link/modes.h"
#include "link/orders.h"
#include "link/piloting.h"
#include "link/reals.h"

enum { BOOTLOADER = 3 };

static int reboot(const tc_request *request, const tc_asked *asked) {
    tc_autopilot *autopilot = request->autopilot;
    int32_t action;
    if (!tc_real32_to_whole(asked->values[0], &action) || (action != 1 && action != BOOTLOADER)) {
        return tc_deny(request, "Cannot reboot", "param1 must be 1 or 3");
    }
    if (tc_autopilot_motors(autopilot) != NULL) {
        return tc_fail(request, "Cannot reboot", tc_verdict_text(TC_VERDICT_ARMED));
    }
    if (autopilot->reboot_asked == TC_REBOOT_NONE) {
        autopilot->reboot_asked_at = autopilot->milliseconds;
    }
    autopilot->reboot_asked = action == BOOTLOADER ? TC_REBOOT_TO_BOOTLOADER : TC_REBOOT_NORMAL;
    return TC_MAV_RESULT_ACCEPTED;
}

static int enter_hil(const tc_request *request, const tc_asked *asked) {
    int32_t mode, options, layout;
    if (!tc_real32_to_whole(asked->values[0], &mode) ||
        !tc_real32_to_whole(asked->values[1], &options)) {
        return tc_deny(request, "HIL refused", "param1 and param2 must be whole");
    }
    return tc_hil_enter(request, mode, options,
                        tc_real32_to_whole(asked->values[2], &layout) ? layout : 0);
}

static int test_motor(const tc_request *request, const tc_asked *asked) {
    const char *reason = tc_motor_test_start(request->autopilot, asked->values);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : tc_deny(request, "Motor test", reason);
}

static int trace(const tc_request *request, const tc_asked *asked) {
    int32_t on, layout;
    if (!tc_real32_to_whole(asked->values[0], &on) ||
        !tc_real32_to_whole(asked->values[1], &layout)) {
        return tc_deny(request, "Trace refused", "param1 and param2 must be whole");
    }
    if (on == 0) {
        tc_trace_stop(&request->autopilot->trace);
        return TC_MAV_RESULT_ACCEPTED;
    }
    const char *reason = tc_trace_start(request, layout);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : tc_deny(request, "Trace refused", reason);
}

static int get_interval(const tc_request *request, uint32_t real32) {
    int32_t id;
    if (!tc_real32_to_whole(real32, &id) || id < 0 || id > (int32_t)UINT16_MAX) {
        return tc_deny(request, "Rate unknown", "give a message id");
    }
    const tc_msg_message_interval message = {tc_streams_interval(request, id), (uint32_t)id};
    tc_send_message_interval(request->channel, &message);
    return TC_MAV_RESULT_ACCEPTED;
}

static int request_home(const tc_request *request) {
    const tc_flight *flight = &request->autopilot->flight;
    tc_streams_request(request, TC_MSG_HOME_POSITION);
    return flight->home.valid && flight->estimator.has_origin ? TC_MAV_RESULT_ACCEPTED
                                                              : TC_MAV_RESULT_TEMPORARILY_REJECTED;
}

static int request_message(const tc_request *request, const tc_asked *asked) {
    int32_t id;
    if (!tc_real32_to_whole(asked->values[0], &id)) {
        return tc_deny(request, "Request refused", "param1 must be a message id");
    }
    if (id == TC_MSG_AVAILABLE_MODES) {
        return tc_request_modes(request, asked->values);
    }
    if (id == TC_MSG_MESSAGE_INTERVAL) {
        return get_interval(request, asked->values[1]);
    }
    if (id == TC_MSG_HOME_POSITION) {
        return request_home(request);
    }
    /* Ground stations ask for much that they can do without, so this needs no text. */
    return tc_streams_request(request, id) ? TC_MAV_RESULT_ACCEPTED : TC_MAV_RESULT_DENIED;
}

static int set_interval(const tc_request *request, const tc_asked *asked) {
    int32_t id, microseconds;
    if (!tc_real32_to_whole(asked->values[0], &id) ||
        !tc_real32_to_fixed(asked->values[1], 0, &microseconds)) {
        return tc_deny(request, "Rate refused", "give an id and microseconds");
    }
    const char *reason = tc_streams_set(request, id, microseconds);
    return reason == NULL ? TC_MAV_RESULT_ACCEPTED : tc_deny(request, "Rate refused", reason);
}

static int run(const tc_request *request, const tc_asked *asked) {
    switch (asked->id) {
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
    case TC_MAV_CMD_GET_HOME_POSITION:
        return request_home(request);
    case TC_MAV_CMD_SET_MESSAGE_INTERVAL:
        return set_interval(request, asked);
    case TC_MAV_CMD_GET_MESSAGE_INTERVAL:
        return get_interval(request, asked->values[0]);
    default:
        return tc_pilot_command(request, asked);
    }
}

static bool run_and_answer(const tc_request *request, const tc_asked *asked) {
    const int result = run(request, asked);
    if (result == TC_ASK_AGAIN) {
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
    const tc_asked asked = {m.command,
                            {m.param1, m.param2, m.param3, m.param4},
                            {m.param5, m.param6, m.param7},
                            TC_NO_FRAME};
    return !tc_addresses_us(request, m.target_system, m.target_component) ||
           run_and_answer(request, &asked);
}

bool tc_take_command_int(const tc_request *request) {
    tc_msg_command_int m;
    tc_unpack_command_int(&m, request->payload);
    const tc_asked asked = {m.command,
                            {m.param1, m.param2, m.param3, m.param4},
                            {(uint32_t)m.x, (uint32_t)m.y, m.z},
                            m.frame};
    return !tc_addresses_us(request, m.target_system, m.target_component) ||
           run_and_answer(request, &asked);
}
