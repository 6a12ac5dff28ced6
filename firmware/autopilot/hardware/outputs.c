#include "autopilot/hardware/outputs.h"

enum { SETTLING_MS = 10 };

static int32_t whole(const uint32_t *parameters, int index) {
    int32_t value = 0;
    (void)tc_real32_to_fixed(parameters[index], 0, &value);
    return value;
}

static tc_output_settings read_settings(const uint32_t *parameters) {
    return (tc_output_settings){
        .rotors = whole(parameters, TC_AF_ROTORS),
        .on_aux = whole(parameters, TC_PWM_PORT),
        .has_switch = whole(parameters, TC_SAFETY_SWITCH),
        .disarmed = whole(parameters, TC_PWM_DISARMED),
        .least = whole(parameters, TC_PWM_MIN),
        .most = whole(parameters, TC_PWM_MAX),
    };
}

static uint16_t width_for(const tc_output_settings *settings, int32_t command) {
    const int32_t share = tc_clamp(command, 0, TC_ONE(30));
    return (uint16_t)(settings->least +
                      tc_round(tc_wide(share, settings->most - settings->least), 30));
}

void tc_outputs_update(tc_outputs *outputs, tc_autopilot *autopilot) {
    const int32_t *commands = tc_autopilot_motors(autopilot);
    const tc_motor_test *test = &autopilot->motor_test;
    const bool simulated = autopilot->status.hil != TC_TERCEL_HIL_OFF;
    tc_output_settings *settings = &outputs->settings;
    if (!outputs->main.live && !simulated) {
        *settings = read_settings(autopilot->flight.parameters);
    }
    outputs->main.live = commands != NULL;
    outputs->main.has_switch = settings->has_switch != 0;
    if (commands != NULL || test->milliseconds_left > 0) {
        outputs->settling = SETTLING_MS;
    } else if (outputs->settling > 0) {
        outputs->settling--;
    }

    for (int motor = 0; motor < TC_MAX_ROTORS; motor++) {
        const bool fitted = motor < settings->rotors && !simulated;
        const uint16_t resting = fitted ? (uint16_t)settings->disarmed : 0;
        uint16_t width = resting;
        if (fitted && commands != NULL) {
            width = width_for(settings, commands[motor]);
        } else if (fitted && test->milliseconds_left > 0 && test->motor == motor) {
            width = width_for(settings, test->command);
        }
        autopilot->status.hardware.widths[motor] = width;
        outputs->main.widths[motor] = settings->on_aux ? 0 : width;
        outputs->main.resting[motor] = settings->on_aux ? 0 : resting;
        const uint16_t aux = settings->on_aux ? width : 0;
        if (aux != outputs->aux[motor]) {
            tc_port_pwm_write((unsigned)motor, aux);
            outputs->aux[motor] = aux;
        }
    }
}
