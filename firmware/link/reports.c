#include "link/reports.h"
#include "link/autopilot.h"

enum { MAVLINK_VERSION = 3 };

static uint32_t vehicle_type(const tc_flight *flight) {
    int32_t rotors;
    tc_real32_to_fixed(flight->parameters[TC_AF_ROTORS], 0, &rotors);
    return rotors > 6   ? TC_MAV_TYPE_OCTOROTOR
           : rotors > 4 ? TC_MAV_TYPE_HEXAROTOR
                        : TC_MAV_TYPE_QUADROTOR;
}

static void heartbeat(const tc_request *to) {
    const tc_autopilot *autopilot = to->autopilot;
    const bool armed = autopilot->flight.armed;
    const tc_msg_heartbeat message = {
        .type = vehicle_type(&autopilot->flight),
        .autopilot = TC_MAV_AUTOPILOT_GENERIC,
        .base_mode = (armed ? TC_MAV_MODE_FLAG_SAFETY_ARMED : 0U) |
                     (autopilot->hil != TC_TERCEL_HIL_OFF ? TC_MAV_MODE_FLAG_HIL_ENABLED : 0U),
        .system_status = armed ? TC_MAV_STATE_ACTIVE : TC_MAV_STATE_STANDBY,
        .mavlink_version = MAVLINK_VERSION,
    };
    tc_send_heartbeat(to->channel, &message);
}

static void tercel_status(const tc_request *to) {
    const tc_autopilot *autopilot = to->autopilot;
    const tc_msg_tercel_status message = {
        .time_boot_ms = autopilot->milliseconds,
        .saturations = autopilot->flight.saturations.count,
        .corrupt_frames = autopilot->corrupt_frames,
        .overflows = autopilot->overflows,
        .law = (uint32_t)autopilot->flight.law,
        .hil = (uint32_t)autopilot->hil,
    };
    tc_send_tercel_status(to->channel, &message);
}

static void tercel_law(const tc_request *to) {
    const tc_flight_output *output = &to->autopilot->output.record;
    tc_msg_tercel_law message;
    _Static_assert(sizeof message.diagnostics == sizeof output->diagnostics, "see tercel.xml");
    message.time_boot_ms = to->autopilot->milliseconds;
    message.law = (uint32_t)output->law;
    for (size_t at = 0; at < sizeof output->diagnostics / sizeof(int32_t); at++) {
        message.diagnostics[at] = output->diagnostics[at];
    }
    tc_send_tercel_law(to->channel, &message);
}

static void autopilot_version(const tc_request *to) {
    const tc_identity *identity = &to->autopilot->identity;
    tc_msg_autopilot_version message = {
        .capabilities = TC_MAV_PROTOCOL_CAPABILITY_PARAM_FLOAT |
                        TC_MAV_PROTOCOL_CAPABILITY_COMMAND_INT |
                        TC_MAV_PROTOCOL_CAPABILITY_MAVLINK2,
        .uid = (uint64_t)(identity->serial[1] ^ identity->serial[2]) << 32 | identity->serial[0],
        .flight_sw_version = TC_VERSION,
        .board_version = (uint32_t)identity->board_id << 16,
        .middleware_custom_version = {'T', 'E', 'R', 'C', 'E', 'L'},
    };
    tc_copy_octets(message.flight_custom_version, identity->build, 8);
    for (size_t word = 0; word < 3U; word++) {
        tc_put32(message.uid2 + 4U * word, identity->serial[word]);
    }
    tc_send_autopilot_version(to->channel, &message);
}

#define REPORT(name, interval_ms, cost, send)                                                      \
    {TC_MSG_##name, TC_LENGTH_##name, interval_ms, cost, send}

const tc_report tc_reports[TC_REPORT_COUNT] = {
    REPORT(HEARTBEAT, 1000, 400, heartbeat),
    REPORT(TERCEL_STATUS, 1000, 400, tercel_status),
    REPORT(TERCEL_HARDWARE, 0, 2000, tc_hardware_report),
    REPORT(TERCEL_LAW, 0, 1200, tercel_law),
    REPORT(AUTOPILOT_VERSION, 0, 1000, autopilot_version),
};
