/* Commissioning: shakes a hovering vehicle for 13 s, fits its model, and flies the gains that the
 * fit has earned. It starts only when it is asked to. docs/guide/commissioning.md describes it. */
#ifndef TC_FLIGHT_COMMISSION_H
#define TC_FLIGHT_COMMISSION_H

#include "flight/flight.h"

/* Carries out a TC_COMMISSION_ option. Returns why it cannot, or NULL. */
const char *tc_commission_command(tc_flight *flight, int32_t option);

/* Acts on a move of the switch on RC_TUNE_CHANNEL. */
void tc_commission_follow_switch(tc_flight *flight);

/* Every tick, unless the tuning is idle: a step of commissioning or of a retune. The tick itself
 * adds the tones. */
void tc_tuning_step(tc_flight *flight);

#endif
