#include "drivers/leds.h"

enum { SLOT_MS = 128, SLOTS = 8 };

/* A bit for each slot in which the LED is lit. */
static const uint8_t patterns[] = {
    [TC_LEDS_FAULT] = 0x55, [TC_LEDS_READY] = 0x01, [TC_LEDS_LIVE] = 0xFF};

void tc_leds_show(tc_leds *leds, const tc_led_wiring *wiring, tc_led_state state,
                  uint32_t milliseconds) {
    const tc_pin colour = state == TC_LEDS_FAULT ? wiring->red : wiring->blue;
    const uint32_t slot = milliseconds / SLOT_MS % SLOTS;
    const tc_pin lit = (patterns[state] >> slot & 1) != 0 ? colour : 0;
    if (lit != leds->lit) {
        /* Some boards feed their LEDs from another rail, so a dark one's pin is left open. */
        tc_port_pin_input(leds->lit, TC_PULL_NONE);
        tc_port_pin_output(lit, false);
        leds->lit = lit;
    }
}
