// Keeps the parameters and the signing key in internal flash. A power cut at any moment leaves the
// old set or the new.
#ifndef TERCEL_BOARDS_PIXHAWK_STORAGE_H
#define TERCEL_BOARDS_PIXHAWK_STORAGE_H

#include "autopilot/autopilot.h"

// Call it under the slow watchdog, as it may erase a sector.
void storage_load(tc_autopilot *autopilot);

// Call it every tick. It writes only while disarmed, a line at a time.
void storage_poll(tc_autopilot *autopilot);

// Call it after every poll, armed or not. It writes at most one line, never erases, and does
// nothing from the tick after arming until disarming.
void storage_renew_lease(tc_autopilot *autopilot);

// True while a reboot would lose a change.
bool storage_busy(const tc_autopilot *autopilot);

#endif
