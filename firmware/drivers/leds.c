#include "drivers/leds.h"

/* One bit for each 128 ms. */
static const uint8_t rhythms[] = {
    [TC_LEDS_OBJECTING] = 0x55, [TC_LEDS_READY] = 0x01, [TC_LEDS_LIVE] = 0xFF};

void tc_leds_show(tc_leds *leds, const tc_led_wiring *wiring, tc_led_state state,
                  uint32_t milliseconds) {
    const tc_pin colour = state == TC_LEDS_OBJECTING ? wiring->red : wiring->blue;
    const tc_pin lit = (rhythms[state] >> milliseconds / 128 % 8 & 1) != 0 ? colour : 0;
    if (lit != leds->lit) {
        /* Some boards feed their LEDs from another rail, so a dark one's pin is left open. */
        tc_port_pin_input(leds->lit, TC_PULL_NONE);
        tc_port_pin_output(lit, false);
        leds->lit = lit;
    }
}
