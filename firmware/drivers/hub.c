#include "drivers/hub.h"

enum {
    TURNS = 5,
    RECEIVER_LOST_MS = 300,
    IMU_GIVEN_UP_MS = 1000,
    HIL_WIND_DOWN_MS = 50 /* time enough to tell the IO to stop its pulses */
};

static const char held_by_switch[] = "hold the safety switch for a second";

static void forget_sensors(tc_hub *hub) {
    tc_imus_init(&hub->imus, &hub->wiring->imus);
    tc_sensor_init(&hub->compass, &hub->wiring->compass);
    tc_ms5611_init(&hub->barometer, &hub->wiring->barometer);
}

static void cut_sensors(tc_hub *hub) {
    tc_supply_cut_sensors(&hub->wiring->supply);
    hub->discharge = TC_DISCHARGE_MS;
    forget_sensors(hub);
}

/* An IMU that no reset has brought back gets one cut of its supply, once the motors are at rest. */
static void tend_supply(tc_hub *hub) {
    const tc_sensor *imu = &hub->imus.first;
    const bool lost = imu->has_worked && imu->part.health != TC_HEALTH_WORKING;
    hub->imu_silence = lost && tc_hub_at_rest(hub) ? hub->imu_silence + 1 : 0;
    if (hub->imu_silence == IMU_GIVEN_UP_MS) {
        cut_sensors(hub);
    } else if (hub->discharge == 1) {
        tc_supply_sensors(&hub->wiring->supply);
        forget_sensors(hub);
    }
    if (hub->discharge > 0) {
        hub->discharge--;
    }
}

void tc_hub_init(tc_hub *hub, const tc_wiring *wiring) {
    *hub = (tc_hub){.wiring = wiring, .input.hardware = TC_HARDWARE_FAULT};
    tc_supply_connectors(&wiring->supply);
    cut_sensors(hub);
    tc_ublox_init(&hub->gps);
    tc_crsf_init(&hub->crsf);
    tc_io_init(&hub->io);
}

tc_flight_input *tc_hub_sense(tc_hub *hub, const tc_autopilot *autopilot) {
    if (autopilot->hil == TC_TERCEL_HIL_OFF) {
        tc_imus_sample(&hub->imus, &hub->input);
    }
    return &hub->input;
}

static const char *sensor_objection(const tc_hub *hub) {
    static const char *const imu[] = {[TC_HEALTH_STARTING] = "the IMU is starting",
                                      [TC_HEALTH_MISSING] = "the IMU does not answer",
                                      [TC_HEALTH_UNKNOWN] = "the IMU is an unknown chip"};
    if (hub->imus.first.part.health != TC_HEALTH_WORKING) {
        return imu[hub->imus.first.part.health];
    }
    if (hub->wiring->without_compass != NULL && !hub->compass.has_worked) {
        return hub->wiring->without_compass;
    }
    if (hub->compass.part.health == TC_HEALTH_UNKNOWN) {
        return "the compass is an unknown chip";
    }
    return hub->barometer.part.health == TC_HEALTH_UNKNOWN ? "the barometer is not an MS5611"
                                                           : NULL;
}

static const char *output_objection(const tc_hub *hub) {
    static const char *const io[] = {[TC_HEALTH_STARTING] = "the IO chip is starting",
                                     [TC_HEALTH_MISSING] = "no IO chip for MAIN: see PWM_PORT",
                                     [TC_HEALTH_UNKNOWN] = "the IO chip's firmware is unknown"};
    const tc_output_settings *settings = &hub->outputs.settings;
    const uint8_t health = hub->io.part.health;
    if (settings->on_aux && settings->rotors > hub->wiring->aux_outputs) {
        return "too few AUX outputs: see PWM_PORT";
    }
    if (settings->on_aux && !settings->has_switch) {
        return NULL;
    }
    if (settings->on_aux && health == TC_HEALTH_MISSING) {
        return "no IO chip: see SAFETY_SWITCH";
    }
    if (health != TC_HEALTH_WORKING) {
        return io[health];
    }
    return hub->io.safe ? held_by_switch : NULL;
}

static void judge(tc_hub *hub, tc_autopilot *autopilot) {
    const char *reason = sensor_objection(hub);
    reason = reason != NULL ? reason : output_objection(hub);
    if (autopilot->fault == NULL || autopilot->fault == hub->objection) {
        autopilot->fault = reason;
    }
    hub->objection = reason;
    const bool held = hub->outputs.settings.has_switch && hub->io.safe && !hub->outputs.main.live;
    const bool faulty = autopilot->fault != NULL && autopilot->fault != held_by_switch;
    hub->input.hardware = (held ? TC_HARDWARE_SAFETY_ON : 0) | (faulty ? TC_HARDWARE_FAULT : 0);
}

/* The receiver that is being heard keeps control until it falls silent. */
static void hear(tc_hub *hub, tc_radio *radio, uint16_t kind, tc_hardware *hardware) {
    if (radio->fresh && (hardware->receiver == kind || hardware->receiver == TC_RECEIVER_NONE)) {
        hardware->receiver = kind;
        hub->receiver_silence = 0;
        for (size_t i = 0; i < TC_RADIO_CHANNELS; i++) {
            hardware->channels[i] = radio->channels[i];
        }
        for (size_t i = 0; i < TC_COUNT(hub->input.receiver); i++) {
            hub->input.receiver[i] = radio->channels[i];
        }
        hub->input.fresh |= TC_FRESH_RECEIVER;
    }
    radio->fresh = false;
}

static void listen(tc_hub *hub, tc_hardware *hardware) {
    tc_crsf_step(&hub->crsf);
    hear(hub, &hub->crsf.radio, TC_RECEIVER_CRSF, hardware);
    hear(hub, &hub->io.radio, TC_RECEIVER_IO, hardware);
    if (++hub->receiver_silence == RECEIVER_LOST_MS) {
        hardware->receiver = TC_RECEIVER_NONE;
    }
}

static void report(const tc_hub *hub, tc_hardware *hardware) {
    const tc_part *const parts[TC_PART_COUNT] = {
        [TC_PART_IMU] = &hub->imus.first.part,  [TC_PART_BAROMETER] = &hub->barometer.part,
        [TC_PART_COMPASS] = &hub->compass.part, [TC_PART_GPS] = &hub->gps.part,
        [TC_PART_IO] = &hub->io.part,
    };
    for (size_t i = 0; i < TC_PART_COUNT; i++) {
        hardware->health[i] = parts[i]->health;
        hardware->identity[i] = parts[i]->identity;
        hardware->errors[i] = parts[i]->errors;
    }
}

static void report_second_imu(const tc_hub *hub, tc_autopilot *autopilot) {
    tc_hardware *hardware = &autopilot->hardware;
    const bool second_flies = tc_imus_second_flies(&hub->imus);
    if (second_flies && !hardware->on_second_imu) {
        tc_autopilot_announce(autopilot, TC_MAV_SEVERITY_CRITICAL,
                              "IMU lost: the second takes over");
    }
    hardware->on_second_imu = second_flies;
    const uint8_t second = tc_imus_second_health(&hub->imus);
    if (hardware->second_imu == TC_HEALTH_WORKING && second != TC_HEALTH_WORKING) {
        tc_autopilot_announce(autopilot, TC_MAV_SEVERITY_WARNING,
                              "The second IMU cannot take over");
    }
    hardware->second_imu = second;
}

static tc_led_state led_state(const tc_hub *hub, const tc_autopilot *autopilot) {
    if (!tc_hub_at_rest(hub)) {
        return TC_LEDS_LIVE;
    }
    return autopilot->fault != NULL ? TC_LEDS_OBJECTING : TC_LEDS_READY;
}

/* No turn makes more than one transfer on I2C, the slowest bus. */
static void take_turn(tc_hub *hub, tc_autopilot *autopilot) {
    hub->turn = (uint8_t)((hub->turn + 1) % TURNS);
    switch (hub->turn) {
    case 0:
        tc_ms5611_step(&hub->barometer, &hub->input);
        break;
    case 1:
        (void)tc_sensor_sample(&hub->compass, &hub->input);
        break;
    case 2:
        tc_sensor_tend(&hub->compass);
        tc_imus_compare_forces(&hub->imus);
        break;
    case 3:
        tc_imus_compare_rates(&hub->imus);
        tc_battery_step(&hub->battery, &hub->wiring->battery, autopilot->flight.parameters,
                        &hub->input);
        break;
    default:
        report(hub, &autopilot->hardware);
        report_second_imu(hub, autopilot);
        tc_imus_tend_second(&hub->imus);
        tc_leds_show(&hub->leds, &hub->wiring->leds, led_state(hub, autopilot),
                     autopilot->milliseconds);
        break;
    }
}

void tc_hub_drive(tc_hub *hub, tc_autopilot *autopilot) {
    if (hub->hil_time == HIL_WIND_DOWN_MS) {
        return;
    }
    tc_outputs_update(&hub->outputs, autopilot);
    tc_io_step(&hub->io, &hub->outputs.main);
    if (autopilot->hil != TC_TERCEL_HIL_OFF) {
        hub->hil_time++;
        tc_leds_show(&hub->leds, &hub->wiring->leds, TC_LEDS_OFF, 0);
        return;
    }
    hub->input.fresh = 0;
    tend_supply(hub);
    if (hub->discharge == 0) {
        tc_imus_tend(&hub->imus);
        take_turn(hub, autopilot);
    }
    tc_ublox_step(&hub->gps, &hub->input);
    listen(hub, &autopilot->hardware);
    judge(hub, autopilot);
}
