/* What is attached to a board's processor, and where. */
#ifndef TC_DRIVERS_WIRING_H
#define TC_DRIVERS_WIRING_H

#include "drivers/battery.h"
#include "drivers/sensor.h"
#include "drivers/leds.h"
#include "drivers/supply.h"

typedef struct {
    tc_mounting first;
    tc_mounting gyro, accelerometer; /* of the second */
    tc_mounting unused;              /* a third, which only has its I2C port turned off; or none */
} tc_imu_wiring;

typedef struct {
    tc_supply_wiring supply;
    tc_imu_wiring imus;
    tc_mounting compass;
    tc_device barometer;
    tc_battery_wiring battery;
    tc_led_wiring leds;
    uint8_t aux_outputs;
    /* Where other boards take the same image but mount their IMU otherwise, the compass proves that
     * this is not one of them. This says so when it is absent. NULL for no such doubt. */
    const char *without_compass;
} tc_wiring;

extern const tc_wiring tc_board_wiring;

#endif
