#include "autopilot/hardware/outputs.h"
#include "link/reals.h"

enum { SETTLING_MS = 10 };
/* An ESC finds its protocol only after it has lost its signal, which takes AM32 up to 2 s. Until
 * then it could take the new one for a throttle. */
enum { CHANGE_OVER_MS = 2500 };
/* A DShot throttle is reported as the width that would ask for as much. */
enum { NOMINAL_MIN_US = 1000, DSHOT_STEPS_PER_US = 2 };
enum { STOPPED = -1 }; /* in place of a command */

static tc_output_settings read_settings(const uint32_t *parameters) {
    tc_output_settings settings = {
        .rotors = tc_real32_rounded(parameters[TC_AF_ROTORS]),
        .on_aux = tc_real32_rounded(parameters[TC_PWM_PORT]),
        .has_switch = tc_real32_rounded(parameters[TC_SAFETY_SWITCH]),
        .disarmed = tc_real32_rounded(parameters[TC_PWM_DISARMED]),
        .min = tc_real32_rounded(parameters[TC_PWM_MIN]),
        .max = tc_real32_rounded(parameters[TC_PWM_MAX]),
        .protocol = tc_real32_rounded(parameters[TC_ESC_PROTOCOL]),
    };
    settings.idle_is_known = settings.min >= NOMINAL_MIN_US;
    settings.min = tc_max(settings.min, NOMINAL_MIN_US);
    if (settings.protocol != TC_ESC_PROTOCOL_PWM) {
        settings.poles = tc_real32_rounded(parameters[TC_ESC_POLES]);
        (void)tc_real32_to_fixed(parameters[TC_ESC_IDLE], TC_Q_UNIT, &settings.idle);
    }
    return settings;
}

/* The command of a motor that is armed or under test, or STOPPED. */
static int32_t command_for(const int32_t *commands, const tc_motor_test *test, int motor) {
    if (commands != NULL) {
        return tc_clamp(commands[motor], 0, TC_ONE(TC_Q_UNIT));
    }
    const bool tested = test->milliseconds_left > 0 && test->width == 0 && test->motor == motor;
    return tested ? test->command : STOPPED;
}

static uint16_t width_for(const tc_output_settings *settings, const tc_autopilot *autopilot,
                          int32_t command) {
    const tc_motor_test *test = &autopilot->motor_test;
    if (command != STOPPED) {
        return (uint16_t)(settings->min +
                          tc_round(tc_wide(command, settings->max - settings->min), TC_Q_UNIT));
    }
    if (tc_esc_calibration_is_high(&autopilot->esc_calibration)) {
        return (uint16_t)settings->max;
    }
    const int32_t stage = autopilot->esc_calibration.stage;
    if (stage == TC_TERCEL_ESC_STAGE_TRY || stage == TC_TERCEL_ESC_STAGE_DRAIN) {
        return stage == TC_TERCEL_ESC_STAGE_TRY ? TC_IDLE_TEST_MAX_US : 0;
    }
    const bool all_turn = test->milliseconds_left > 0 && test->width != 0;
    return (uint16_t)(all_turn ? test->width : settings->disarmed);
}

/* Sends pulses to the first `driven` motors, and to no other pin. */
static void drive_pwm(tc_outputs *outputs, tc_autopilot *autopilot, int32_t driven) {
    const tc_output_settings *settings = &outputs->settings;
    const int32_t *commands = tc_autopilot_motors(autopilot);
    const bool on_aux = settings->on_aux != 0;
    for (int motor = 0; motor < TC_MAX_ROTORS; motor++) {
        uint16_t disarmed = 0, width = 0;
        if (motor < driven) {
            disarmed = (uint16_t)settings->disarmed;
            width = width_for(settings, autopilot,
                              command_for(commands, &autopilot->motor_test, motor));
        }
        autopilot->status.hardware.widths[motor] = width;
        outputs->main.widths[motor] = on_aux ? 0 : width;
        outputs->main.disarmed[motor] = on_aux ? 0 : disarmed;
        const uint16_t aux = on_aux ? width : 0;
        if (aux != outputs->aux[motor]) {
            tc_port_pwm_write((unsigned)motor, aux);
            outputs->aux[motor] = aux;
            outputs->has_sent = true;
        }
    }
}

static void drive_dshot(tc_outputs *outputs, tc_autopilot *autopilot) {
    const int32_t *commands = tc_autopilot_motors(autopilot);
    uint16_t values[TC_MAX_ROTORS];
    for (int motor = 0; motor < outputs->dshot.count; motor++) {
        const int32_t command = command_for(commands, &autopilot->motor_test, motor);
        const uint16_t value =
            command == STOPPED ? TC_DSHOT_STOP : tc_dshot_value(command, outputs->settings.idle);
        values[motor] = value;
        autopilot->status.hardware.widths[motor] =
            (uint16_t)(NOMINAL_MIN_US + tc_max(value - TC_DSHOT_LEAST + 1, 0) / DSHOT_STEPS_PER_US);
    }
    tc_dshot_escs_send(&outputs->dshot, values, outputs->settling == 0);
}

/* Why DShot cannot be sent as the settings ask, or NULL. */
static const char *dshot_misfit(const tc_output_settings *settings, const tc_wiring *wiring) {
    if (!settings->on_aux) {
        return "DShot needs AUX: see PWM_PORT";
    }
    return settings->rotors > wiring->dshot_outputs ? "too few AUX outputs with DShot" : NULL;
}

/* Gives the AUX pins to the protocol that the settings name, or in HIL to none. A motor that was
 * under test has been told to stop by now. */
static void follow_protocol(tc_outputs *outputs, tc_autopilot *autopilot, const tc_wiring *wiring) {
    const tc_output_settings *settings = &outputs->settings;
    if (settings->protocol != outputs->protocol) {
        drive_pwm(outputs, autopilot, 0);
        tc_dshot_escs_open(&outputs->dshot, 0, false);
        outputs->protocol = settings->protocol;
        outputs->change_over_ms = outputs->has_sent ? CHANGE_OVER_MS : 1;
    } else if (outputs->change_over_ms > 0) {
        outputs->change_over_ms--;
        if (outputs->change_over_ms == 0 && outputs->protocol == TC_ESC_PROTOCOL_PWM) {
            tc_port_pwm_open();
        }
    }
    const bool sends = outputs->protocol != TC_ESC_PROTOCOL_PWM && outputs->change_over_ms == 0 &&
                       autopilot->status.hil == TC_TERCEL_HIL_OFF &&
                       dshot_misfit(settings, wiring) == NULL;
    const int32_t count = sends ? settings->rotors : 0;
    if (count != outputs->dshot.count) {
        drive_pwm(outputs, autopilot, 0);
        tc_dshot_escs_open(&outputs->dshot, count,
                           outputs->protocol == TC_ESC_PROTOCOL_BIDIRECTIONAL);
        outputs->has_sent = true;
    }
}

void tc_outputs_update(tc_outputs *outputs, tc_autopilot *autopilot, const tc_wiring *wiring) {
    const bool live = tc_autopilot_motors(autopilot) != NULL;
    const bool simulated = autopilot->status.hil != TC_TERCEL_HIL_OFF;
    const tc_esc_calibration *calibration = &autopilot->esc_calibration;
    tc_output_settings *settings = &outputs->settings;
    if (!outputs->main.live && !simulated) {
        *settings = read_settings(autopilot->flight.parameters);
    }
    outputs->main.live = live;
    outputs->main.has_switch = settings->has_switch != 0;
    autopilot->status.hardware.esc_stage = (uint16_t)calibration->stage;
    if (live || autopilot->motor_test.milliseconds_left > 0 ||
        tc_esc_calibration_is_on(calibration)) {
        outputs->settling = SETTLING_MS;
    } else if (outputs->settling > 0) {
        outputs->settling--;
    } else {
        follow_protocol(outputs, autopilot, wiring);
    }
    if (outputs->protocol != TC_ESC_PROTOCOL_PWM) {
        drive_dshot(outputs, autopilot);
    } else {
        drive_pwm(outputs, autopilot,
                  simulated || outputs->change_over_ms > 0 ? 0 : settings->rotors);
    }
}

const char *tc_outputs_fault(const tc_outputs *outputs, const tc_wiring *wiring) {
    const tc_output_settings *settings = &outputs->settings;
    if (settings->protocol != outputs->protocol || outputs->change_over_ms > 0) {
        return "the ESCs are changing protocol";
    }
    if (settings->protocol == TC_ESC_PROTOCOL_PWM) {
        const bool too_few = settings->on_aux && settings->rotors > wiring->aux_outputs;
        return too_few ? "too few AUX outputs: see PWM_PORT" : NULL;
    }
    const char *misfit = dshot_misfit(settings, wiring);
    if (misfit != NULL || outputs->main.live) {
        return misfit; /* In the air, the flight core judges an ESC that falls silent. */
    }
    if (settings->rotors != outputs->dshot.count) {
        return "the ESCs are changing protocol";
    }
    if (outputs->dshot.bidirectional && (settings->poles == 0 || settings->poles % 2 != 0)) {
        return "set ESC_POLES to an even number";
    }
    return tc_dshot_escs_fault(&outputs->dshot);
}

const char *tc_outputs_unready(const tc_outputs *outputs) {
    if (outputs->protocol == TC_ESC_PROTOCOL_PWM) {
        return outputs->settings.idle_is_known ? NULL : "calibrate the ESCs: see PWM_MIN";
    }
    return outputs->dshot.starting_ms > 0 ? "the ESCs are starting" : NULL;
}
