/* Runs every driver. Each millisecond a board calls:
 *
 *     tc_autopilot_tick(&autopilot, tc_hardware_sense(&hardware, &autopilot));
 *     tc_hardware_drive(&hardware, &autopilot);
 *
 * Only the IMU is read before the tick. The slower parts take turns after the motors are served. */
#ifndef TC_AUTOPILOT_HARDWARE_HARDWARE_H
#define TC_AUTOPILOT_HARDWARE_HARDWARE_H

#include "autopilot/hardware/imus.h"
#include "autopilot/hardware/outputs.h"
#include "drivers/crsf.h"
#include "drivers/ms5611.h"
#include "drivers/ublox.h"
#include "drivers/wiring.h"

typedef struct {
    const tc_wiring *wiring;
    tc_flight_input input; /* for the next tick */
    const char *objection; /* to arming, or NULL */
    uint8_t turn;
    uint16_t receiver_silence, hil_time; /* ms */
    uint16_t discharge,
        imu_silence; /* ms: until the sensors have power, and without the first IMU */
    tc_imus imus;
    tc_sensor compass;
    tc_ms5611 barometer;
    tc_ublox gps;
    tc_battery battery;
    tc_crsf crsf;
    tc_io io;
    tc_outputs outputs;
    tc_leds leds;
} tc_hardware;

/* Powers the parts, and waits for none of them. */
void tc_hardware_init(tc_hardware *hardware, const tc_wiring *wiring);

tc_flight_input *tc_hardware_sense(tc_hardware *hardware, const tc_autopilot *autopilot);

/* Also keeps the autopilot's `hardware` up to date, and its `fault` unless the board has set one.
 */
void tc_hardware_drive(tc_hardware *hardware, tc_autopilot *autopilot);

/* Whether the processor may stall, as it does to erase flash, with no motor left turning. */
static inline bool tc_hardware_at_rest(const tc_hardware *hardware) {
    return hardware->outputs.settling == 0;
}

#endif
