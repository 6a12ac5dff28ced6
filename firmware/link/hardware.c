#include "link/autopilot.h"
#include "link/piloting.h"
#include "link/reals.h"

static void copy_16(uint32_t *to, const uint16_t *from, size_t count) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

void tc_hardware_report(const tc_request *to) {
    const tc_autopilot *autopilot = to->autopilot;
    const tc_hardware *hardware = &autopilot->hardware;
    const tc_flight_input *input = &autopilot->input.record;
    tc_msg_tercel_hardware message = {
        .pressure = input->pressure,
        .battery_voltage = input->battery_voltage,
        .battery_current = input->battery_current,
        .safety_on = (input->hardware & TC_HARDWARE_SAFETY_ON) != 0,
        .receiver = hardware->receiver,
        .second_imu = hardware->second_imu,
        .on_second_imu = hardware->on_second_imu,
        .gps_fix = (uint32_t)input->gps_fix,
        .gps_satellites = (uint32_t)input->gps_satellites,
    };
    for (size_t axis = 0; axis < 3U; axis++) {
        message.gyro[axis] = input->gyro[axis];
        message.accelerometer[axis] = input->accelerometer[axis];
        message.compass[axis] = input->compass[axis];
    }
    for (size_t part = 0; part < TC_PART_COUNT; part++) {
        message.health[part] = (tc_octet)hardware->health[part];
    }
    copy_16(message.identity, hardware->identity, TC_PART_COUNT);
    copy_16(message.errors, hardware->errors, TC_PART_COUNT);
    copy_16(message.channels, hardware->channels, 16);
    copy_16(message.widths, hardware->widths, TC_MAX_ROTORS);
    const char *text = autopilot->fault;
    for (size_t i = 0; text != NULL && i < 50U && text[i] != '\0'; i++) {
        message.objection[i] = (tc_octet)text[i];
    }
    tc_send_tercel_hardware(to->channel, &message);
}

static const char *objection(const tc_autopilot *autopilot) {
    if (autopilot->hil != TC_TERCEL_HIL_OFF) {
        return "the motor pins are dead in HIL";
    }
    if (autopilot->flight.armed) {
        return tc_verdict_text(TC_VERDICT_ARMED);
    }
    const char *halted = tc_why_halted(autopilot);
    if (halted != NULL) {
        return halted;
    }
    if (tc_pilot_kills(&autopilot->flight.guidance.pilot)) {
        return "the kill switch is on";
    }
    /* A changed parameter could change which pin is driven, or how hard. */
    return autopilot->unsaved ? "a parameter has just changed" : autopilot->fault;
}

const char *tc_motor_test_start(tc_autopilot *autopilot, const uint32_t values[4]) {
    const int32_t rotors = tc_real32_rounded(autopilot->flight.parameters[TC_AF_ROTORS]);
    int32_t motor, percent, seconds;
    if (!tc_real32_to_fixed(values[0], 16, &motor) || motor < 0 || motor > rotors * TC_ONE(16) ||
        motor % TC_ONE(16) != 0) {
        return "the airframe has no such rotor";
    }
    if (motor == 0) {
        autopilot->motor_test.milliseconds_left = 0;
        return NULL;
    }
    if (!tc_real32_to_fixed(values[1], 16, &percent) || percent < 0 ||
        percent > TC_MOTOR_TEST_MOST_PERCENT * TC_ONE(16)) {
        return "throttle must be 0 to 20 %";
    }
    if (!tc_real32_to_fixed(values[2], 16, &seconds) || seconds < 0 ||
        seconds > TC_RATIO(TC_MOTOR_TEST_MOST_MS, 1000, 16)) {
        return "time must be 0 to 2 s";
    }
    if (values[3] != tc_real32_from_fixed(1, 0)) {
        return "confirm that propellers are off";
    }
    const char *reason = objection(autopilot);
    if (reason == NULL) {
        autopilot->motor_test = (tc_motor_test){
            .milliseconds_left = tc_round(tc_wide(seconds, 1000), 16),
            .motor = motor / TC_ONE(16) - 1,
            .command = tc_round(tc_wide(percent, TC_RATIO(1, 100, 30)), 16),
        };
    }
    return reason;
}

void tc_motor_test_tick(tc_autopilot *autopilot) {
    int32_t *left = &autopilot->motor_test.milliseconds_left;
    if (*left > 0) {
        *left = objection(autopilot) == NULL ? *left - 1 : 0;
    }
}
