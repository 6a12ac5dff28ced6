// What every image does at start-up and between ticks.
#ifndef TERCEL_BOARDS_STM32_LIFE_H
#define TERCEL_BOARDS_STM32_LIFE_H

#include "autopilot/autopilot.h"

enum { LOOP_WATCHDOG_MS = 50, SLOW_WATCHDOG_MS = 8000 };

// Starts the clocks and the autopilot, and tells it of a failed restart or an unfit chip.
void life_begin(tc_autopilot *autopilot);

// Sends a text about start-up now, and again when a channel first hears from its other end, since
// nobody may have been listening.
void life_report(tc_autopilot *autopilot, const char *text);

// Call it once all else is set up.
void life_start_ticking(void);

// False if the tick is late, because the last one overran.
bool life_await_tick(tc_autopilot *autopilot);

void life_reboot_if_asked(const tc_autopilot *autopilot);

#endif
