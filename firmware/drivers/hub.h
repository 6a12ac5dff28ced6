/* Runs every driver. Each millisecond a board calls:
 *
 *     tc_autopilot_tick(&autopilot, tc_hub_sense(&hub, &autopilot));
 *     tc_hub_drive(&hub, &autopilot);
 *
 * Only the IMU is read before the tick. The slower parts take turns after the motors are served. */
#ifndef TC_DRIVERS_HUB_H
#define TC_DRIVERS_HUB_H

#include "drivers/crsf.h"
#include "drivers/ms5611.h"
#include "drivers/outputs.h"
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
} tc_hub;

/* Powers the parts, and waits for none of them. */
void tc_hub_init(tc_hub *hub, const tc_wiring *wiring);

tc_flight_input *tc_hub_sense(tc_hub *hub, const tc_autopilot *autopilot);

/* Also keeps the autopilot's `hardware` up to date, and its `fault` unless the board has set one.
 */
void tc_hub_drive(tc_hub *hub, tc_autopilot *autopilot);

/* Whether the processor may stall, as it does to erase flash, with no motor left turning. */
static inline bool tc_hub_at_rest(const tc_hub *hub) {
    return hub->outputs.settling == 0;
}

#endif
