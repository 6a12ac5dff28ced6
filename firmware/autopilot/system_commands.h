/* The commands that the link forwards, because they act on more than the flight core: arming and
 * disarming, flight termination, reboot, entering HIL and the motor test. */
#ifndef TC_AUTOPILOT_SYSTEM_COMMANDS_H
#define TC_AUTOPILOT_SYSTEM_COMMANDS_H

#include "autopilot/autopilot.h"

/* Carries the command out or refuses it with a reason, and acknowledges it. */
void tc_run_system_command(tc_autopilot *autopilot, const tc_system_command *command);

#endif
