/* The status LEDs. Each state has its own pattern, so that one LED can show them all. */
#ifndef TC_DRIVERS_LEDS_H
#define TC_DRIVERS_LEDS_H

#include "drivers/port.h"

typedef struct {
    tc_pin red, blue; /* lit when low; they may be the same pin */
} tc_led_wiring;

typedef enum {
    TC_LEDS_OFF,
    TC_LEDS_FAULT, /* red, four flashes a second: the hardware is not ready to arm */
    TC_LEDS_READY, /* blue, one flash a second */
    TC_LEDS_LIVE   /* blue, steady: a motor may be turning */
} tc_led_state;

typedef struct {
    tc_pin lit; /* or 0 while all are dark */
} tc_leds;

void tc_leds_show(tc_leds *leds, const tc_led_wiring *wiring, tc_led_state state,
                  uint32_t milliseconds);

#endif
