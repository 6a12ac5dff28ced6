#include "link/queries.h"
#include "link/autopilot.h"

/* A ping with a target is someone's answer. */
bool tc_take_ping(const tc_request *request) {
    tc_msg_ping message;
    tc_unpack_ping(&message, request->payload);
    if (message.target_system == 0U && message.target_component == 0U) {
        message.target_system = request->frame.system;
        message.target_component = request->frame.component;
        tc_send_ping(request->channel, &message);
    }
    return true;
}

/* Likewise one with tc1 set. */
bool tc_take_timesync(const tc_request *request) {
    tc_msg_timesync message;
    tc_unpack_timesync(&message, request->payload);
    if (message.tc1 == 0U) {
        message.tc1 = request->autopilot->milliseconds * UINT64_C(1000000);
        tc_send_timesync(request->channel, &message);
    }
    return true;
}
