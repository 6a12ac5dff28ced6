/* What must hold of the autopilot, whatever arrives on its ports. */
#ifndef FUZZ_MAVLINK_RULES_H
#define FUZZ_MAVLINK_RULES_H

#include "autopilot/autopilot.h"

void rules_begin(const tc_autopilot *autopilot);

/* Call these with all that goes to the autopilot, and with each frame that comes from it. */
void rules_hear(const tc_channel *channel, const uint8_t *octets, size_t count, bool newly_signed);
void rules_see_sent(const tc_channel *channel, const uint8_t *frame);

/* These make the call, and check what it did. */
void rules_tick(tc_autopilot *autopilot, const tc_flight_input *sensors);
void rules_poll(tc_autopilot *autopilot);

#endif
