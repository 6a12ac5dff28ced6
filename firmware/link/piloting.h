/* The commands that fly the vehicle. */
#ifndef TC_LINK_PILOTING_H
#define TC_LINK_PILOTING_H

#include "link/commands.h"

enum { TC_ASK_AGAIN = -1 };

/* Returns a TC_MAV_RESULT_, or TC_ASK_AGAIN if the answer is not yet known. */
int tc_pilot_command(const tc_request *request, const tc_asked *asked);

/* Why no motor may turn before the next reboot, or NULL. */
const char *tc_why_halted(const tc_autopilot *autopilot);

/* Why the board or the link forbids arming, or NULL. The flight core has its own checks. */
const char *tc_why_not_arm(const tc_autopilot *autopilot);

#endif
