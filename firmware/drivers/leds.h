/* The status LEDs. Each state has its own rhythm, so that one LED can show them all. */
#ifndef TC_DRIVERS_LEDS_H
#define TC_DRIVERS_LEDS_H

#include "drivers/port.h"

typedef struct {
    tc_pin red, blue; /* lit when low; they may be the same pin */
} tc_led_wiring;

typedef enum {
    TC_LEDS_OFF,
    TC_LEDS_OBJECTING, /* red, four flashes a second */
    TC_LEDS_READY,     /* blue, one flash a second */
    TC_LEDS_LIVE       /* blue, steady */
} tc_led_state;

typedef struct {
    tc_pin lit;
} tc_leds;

void tc_leds_show(tc_leds *leds, const tc_led_wiring *wiring, tc_led_state state,
                  uint32_t milliseconds);

#endif
