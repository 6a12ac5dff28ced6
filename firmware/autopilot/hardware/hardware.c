#include "autopilot/hardware/hardware.h"

enum {
    RECEIVER_LOST_MS = 300,
    IMU_GIVEN_UP_MS = 1000,
    HIL_WIND_DOWN_MS = 50 /* time enough to tell the IO to stop its pulses */
};

enum { LONGEST_CYCLE_TICK = 1, MAX_LINK_WAIT_MS = 4 };

/* One runs in each millisecond, so each runs at 200 Hz. */
enum {
    READ_BAROMETER,
    READ_COMPASS,
    CHECK_COMPASS_AND_FORCES,
    READ_PUCK_AND_BATTERY,
    REPORT_STATUS,
    SLOW_TASKS
};

static const char safety_switch_on[] = "hold the safety switch for a second";

static void init_sensors(tc_hardware *hardware) {
    tc_imus_init(&hardware->imus, &hardware->wiring->imus);
    tc_sensor_init(&hardware->compasses.internal, &hardware->wiring->compass);
    tc_ms5611_init(&hardware->barometer, &hardware->wiring->barometer);
}

static void cut_sensor_power(tc_hardware *hardware) {
    tc_supply_cut_sensors(&hardware->wiring->supply);
    hardware->power_off_ms = TC_DISCHARGE_MS;
    init_sensors(hardware);
}

/* An IMU that no reset has brought back gets one power cycle, once the motors are at rest. */
static void manage_sensor_power(tc_hardware *hardware) {
    const tc_sensor *imu = &hardware->imus.first;
    const bool lost = imu->has_worked && imu->part.health != TC_HEALTH_WORKING;
    hardware->imu_silent_ms =
        lost && tc_hardware_at_rest(hardware) ? hardware->imu_silent_ms + 1 : 0;
    if (hardware->imu_silent_ms == IMU_GIVEN_UP_MS) {
        cut_sensor_power(hardware);
    } else if (hardware->power_off_ms == 1) {
        tc_supply_sensors(&hardware->wiring->supply);
        init_sensors(hardware);
    }
    if (hardware->power_off_ms > 0) {
        hardware->power_off_ms--;
    }
}

void tc_hardware_init(tc_hardware *hardware, const tc_wiring *wiring) {
    *hardware = (tc_hardware){.wiring = wiring, .input.hardware = TC_HARDWARE_FAULT};
    tc_supply_connectors(&wiring->supply);
    cut_sensor_power(hardware);
    tc_sensor_init(&hardware->compasses.external, &wiring->external_compass);
    tc_ublox_init(&hardware->gps);
    tc_crsf_init(&hardware->crsf);
    tc_io_init(&hardware->io);
}

tc_flight_input *tc_hardware_sense(tc_hardware *hardware, tc_autopilot *autopilot) {
    if (autopilot->status.hil == TC_TERCEL_HIL_OFF) {
        tc_outputs *outputs = &hardware->outputs;
        if (outputs->protocol != TC_ESC_PROTOCOL_PWM || outputs->change_over_ms > 0) {
            tc_dshot_escs_read(&outputs->dshot, outputs->settings.poles,
                               hardware->input.rotor_speeds,
                               autopilot->status.hardware.rotor_speeds);
        }
        if (!autopilot->flight.armed) { /* A stall must be known before a switch can arm. */
            autopilot->status.escs_unready = tc_outputs_unready(outputs);
        }
        tc_imus_sample(&hardware->imus, &hardware->input);
    }
    return &hardware->input;
}

static const char *sensor_fault(const tc_hardware *hardware) {
    static const char *const imu[] = {[TC_HEALTH_STARTING] = "the IMU is starting",
                                      [TC_HEALTH_MISSING] = "the IMU does not answer",
                                      [TC_HEALTH_UNKNOWN] = "the IMU is an unknown chip"};
    if (hardware->imus.first.part.health != TC_HEALTH_WORKING) {
        return imu[hardware->imus.first.part.health];
    }
    if (hardware->wiring->no_compass_fault != NULL && !hardware->compasses.internal.has_worked) {
        return hardware->wiring->no_compass_fault;
    }
    if (hardware->compasses.internal.part.health == TC_HEALTH_UNKNOWN) {
        return "the compass is an unknown chip";
    }
    return hardware->barometer.part.health == TC_HEALTH_UNKNOWN ? "the barometer is not an MS5611"
                                                                : NULL;
}

static const char *output_fault(const tc_hardware *hardware) {
    static const char *const io[] = {[TC_HEALTH_STARTING] = "the IO chip is starting",
                                     [TC_HEALTH_MISSING] = "no IO chip for MAIN: see PWM_PORT",
                                     [TC_HEALTH_UNKNOWN] = "the IO chip's firmware is unknown"};
    const tc_output_settings *settings = &hardware->outputs.settings;
    const uint8_t health = hardware->io.part.health;
    const char *misfit = tc_outputs_fault(&hardware->outputs, hardware->wiring);
    if (misfit != NULL) {
        return misfit;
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
    return hardware->io.safe ? safety_switch_on : NULL;
}

/* A fault that the board has set stays. The safety switch has its own flag, so that the flight core
 * does not take it for a fault. */
static void update_fault(tc_hardware *hardware, tc_autopilot *autopilot) {
    const char *reason = sensor_fault(hardware);
    reason = reason != NULL ? reason : output_fault(hardware);
    if (autopilot->status.fault == NULL || autopilot->status.fault == hardware->fault) {
        autopilot->status.fault = reason;
    }
    hardware->fault = reason;
    const bool safety_on =
        hardware->outputs.settings.has_switch && hardware->io.safe && !hardware->outputs.main.live;
    const bool faulty =
        autopilot->status.fault != NULL && autopilot->status.fault != safety_switch_on;
    hardware->input.hardware =
        (safety_on ? TC_HARDWARE_SAFETY_ON : 0) | (faulty ? TC_HARDWARE_FAULT : 0);
}

/* Of two receivers, the first to be heard keeps control until it falls silent. */
static void accept_channels(tc_hardware *hardware, tc_radio *radio, uint16_t kind,
                            tc_hardware_status *status) {
    if (radio->fresh && (status->receiver == kind || status->receiver == TC_RECEIVER_NONE)) {
        status->receiver = kind;
        hardware->receiver_silent_ms = 0;
        for (size_t i = 0; i < TC_RADIO_CHANNELS; i++) {
            status->channels[i] = radio->channels[i];
        }
        for (size_t i = 0; i < TC_COUNT(hardware->input.receiver); i++) {
            hardware->input.receiver[i] = radio->channels[i];
            hardware->input.receiver_upper[i] =
                radio->channels[TC_COUNT(hardware->input.receiver) + i];
        }
        hardware->input.fresh |= TC_FRESH_RECEIVER;
    }
    radio->fresh = false;
}

static void read_receivers(tc_hardware *hardware, tc_hardware_status *status) {
    tc_crsf_step(&hardware->crsf);
    accept_channels(hardware, &hardware->crsf.radio, TC_RECEIVER_CRSF, status);
    accept_channels(hardware, &hardware->io.radio, TC_RECEIVER_IO, status);
    if (++hardware->receiver_silent_ms == RECEIVER_LOST_MS) {
        status->receiver = TC_RECEIVER_NONE;
    }
}

static void report_parts(const tc_hardware *hardware, tc_hardware_status *status) {
    const tc_part *const parts[TC_PART_COUNT] = {
        [TC_PART_IMU] = &hardware->imus.first.part,
        [TC_PART_BAROMETER] = &hardware->barometer.part,
        [TC_PART_COMPASS] = &hardware->compasses.internal.part,
        [TC_PART_GPS] = &hardware->gps.part,
        [TC_PART_IO] = &hardware->io.part,
    };
    for (size_t i = 0; i < TC_PART_COUNT; i++) {
        status->health[i] = parts[i]->health;
        status->identity[i] = parts[i]->identity;
        status->errors[i] = parts[i]->errors;
    }
}

static void report_second_imu(const tc_hardware *hardware, tc_autopilot *autopilot) {
    tc_hardware_status *status = &autopilot->status.hardware;
    const bool second_flies = tc_imus_second_flies(&hardware->imus);
    if (second_flies && !status->on_second_imu) {
        tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_CRITICAL,
                         "IMU lost: the second takes over");
    }
    status->on_second_imu = second_flies;
    const uint8_t second = tc_imus_second_health(&hardware->imus);
    if (status->second_imu == TC_HEALTH_WORKING && second != TC_HEALTH_WORKING) {
        tc_link_announce(&autopilot->link, TC_MAV_SEVERITY_WARNING,
                         "The second IMU cannot take over");
    }
    status->second_imu = second;
}

static tc_led_state led_state(const tc_hardware *hardware, const tc_autopilot *autopilot) {
    if (!tc_hardware_at_rest(hardware)) {
        return TC_LEDS_LIVE;
    }
    return autopilot->status.fault != NULL ? TC_LEDS_FAULT : TC_LEDS_READY;
}

/* No task makes more than one transfer on I2C, the slowest bus. */
static void run_slow_task(tc_hardware *hardware, tc_autopilot *autopilot) {
    tc_hardware_status *status = &autopilot->status.hardware;
    hardware->slow_task = (uint8_t)((hardware->slow_task + 1) % SLOW_TASKS);
    switch (hardware->slow_task) {
    case READ_BAROMETER:
        tc_ms5611_step(&hardware->barometer, &hardware->input);
        break;
    case READ_COMPASS:
        tc_compasses_sample(&hardware->compasses, false, status, &hardware->input);
        break;
    case CHECK_COMPASS_AND_FORCES:
        tc_sensor_maintain(&hardware->compasses.internal);
        tc_imus_compare_forces(&hardware->imus);
        break;
    case READ_PUCK_AND_BATTERY:
        tc_compasses_sample(&hardware->compasses, true, status, &hardware->input);
        tc_battery_step(&hardware->battery, &hardware->wiring->battery,
                        autopilot->flight.parameters, &hardware->input);
        break;
    default: /* REPORT_STATUS */
        tc_imus_compare_rates(&hardware->imus);
        tc_sensor_maintain(&hardware->compasses.external);
        tc_compasses_check(&hardware->compasses, autopilot);
        report_parts(hardware, status);
        report_second_imu(hardware, autopilot);
        tc_imus_maintain_second(&hardware->imus);
        tc_leds_show(&hardware->leds, &hardware->wiring->leds, led_state(hardware, autopilot),
                     autopilot->status.milliseconds);
        break;
    }
}

/* Whether the flight core has used up the millisecond. It never does so three times running. */
static bool is_crowded(const tc_hardware *hardware, const tc_autopilot *autopilot) {
    return autopilot->flight.tuning.was_long && hardware->outputs.dshot.bidirectional &&
           hardware->outputs.main.live;
}

/* In flight, DShot takes much of what a millisecond has to spare. The link then sits out those that
 * have a receiver's frame, a fix or the failsafes too, but only a few in a row. While the vehicle
 * is tuned there is room for only two of a frame, a long slow task, the link and the log. */
static void make_link_wait(tc_hardware *hardware, tc_autopilot *autopilot) {
    if (hardware->outputs.dshot.count == 0 || !hardware->outputs.main.live) {
        return;
    }
    const bool frame = (hardware->input.fresh & (TC_FRESH_RECEIVER | TC_FRESH_GPS)) != 0;
    const bool may_wait = hardware->link_waited_ms < MAX_LINK_WAIT_MS;
    const int32_t stage = autopilot->flight.tuning.stage;
    if (stage != TC_TUNING_IDLE) {
        const bool long_task = hardware->slow_task >= READ_PUCK_AND_BATTERY;
        autopilot->tick_was_long |= is_crowded(hardware, autopilot) || (long_task && frame);
        /* After a long poll the log has waited, and it does not wait twice. */
        autopilot->link_waits = long_task || (may_wait && frame) ||
                                (stage == TC_TUNING_SHAKING && autopilot->poll_was_long);
    } else if (hardware->outputs.dshot.bidirectional) {
        autopilot->tick_was_long |=
            may_wait && (frame || autopilot->flight.cycle_tick == LONGEST_CYCLE_TICK + 1);
    }
    const bool waits = autopilot->tick_was_long || autopilot->link_waits;
    hardware->link_waited_ms = waits ? hardware->link_waited_ms + 1 : 0;
}

static void run_slow_drivers(tc_hardware *hardware, tc_autopilot *autopilot) {
    if (hardware->power_off_ms == 0) {
        tc_imus_maintain_first(&hardware->imus);
        run_slow_task(hardware, autopilot);
    }
    tc_ublox_step(&hardware->gps, &hardware->input);
    read_receivers(hardware, &autopilot->status.hardware);
}

void tc_hardware_drive(tc_hardware *hardware, tc_autopilot *autopilot) {
    if (hardware->hil_ms == HIL_WIND_DOWN_MS) {
        return;
    }
    tc_outputs_update(&hardware->outputs, autopilot, hardware->wiring);
    tc_io_step(&hardware->io, &hardware->outputs.main);
    if (autopilot->status.hil != TC_TERCEL_HIL_OFF) {
        hardware->hil_ms++;
        tc_leds_show(&hardware->leds, &hardware->wiring->leds, TC_LEDS_OFF, 0);
        return;
    }
    hardware->input.fresh = 0;
    manage_sensor_power(hardware);
    if (!is_crowded(hardware, autopilot)) {
        run_slow_drivers(hardware, autopilot);
    }
    update_fault(hardware, autopilot);
    make_link_wait(hardware, autopilot);
    if (autopilot->calibrating != TC_CALIBRATE_NOTHING ||
        hardware->calibration.kind != TC_CALIBRATE_NOTHING) {
        tc_sensor_calibration_step(&hardware->calibration, autopilot);
    }
}
