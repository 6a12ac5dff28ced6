/* What is attached to a board's processor, and where. */
#ifndef TC_DRIVERS_WIRING_H
#define TC_DRIVERS_WIRING_H

#include "drivers/battery.h"
#include "drivers/leds.h"
#include "drivers/sensor.h"

/* A list of pins ends at its first 0. */
typedef struct {
    tc_pin low[4];   /* 5 V rails on, heater off */
    tc_pin high[12]; /* other rails on, then every chip select of the buses in use */
    tc_mounting imu, compass;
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
