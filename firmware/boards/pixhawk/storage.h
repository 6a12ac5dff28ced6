// Keeps the parameters and the signing key in internal flash. A power cut at any moment leaves the
// old set or the new.
#ifndef TERCEL_BOARDS_PIXHAWK_STORAGE_H
#define TERCEL_BOARDS_PIXHAWK_STORAGE_H

#include "autopilot/autopilot.h"

// Restores what was stored. It may erase a sector, so the watchdog must allow ERASE_WATCHDOG_MS.
void storage_load(tc_autopilot *autopilot);

// Saves any change, one flash line in each call, and only while disarmed. Call it every tick.
void storage_poll(tc_autopilot *autopilot);

// Stores how far the signing timestamp may advance, so that a reboot never reuses one. Call it
// every tick, after tc_autopilot_poll(). It writes at most one line and never erases. From the tick
// after arming until disarming it writes nothing.
void storage_renew_lease(tc_autopilot *autopilot);

// True while a reboot would lose a change.
bool storage_busy(const tc_autopilot *autopilot);

#endif
