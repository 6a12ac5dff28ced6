// What every image does at start-up and between ticks.
#ifndef TERCEL_BOARDS_STM32_LIFE_H
#define TERCEL_BOARDS_STM32_LIFE_H

#include "link/autopilot.h"

enum { LOOP_WATCHDOG_MS = 50, SLOW_WATCHDOG_MS = 8000 };

// Starts the clocks and the autopilot, and tells it of a failed restart or an unfit chip.
void life_begin(tc_autopilot *autopilot);

// Call it once all else is set up.
void life_start_ticking(void);

void life_await_tick(void);

void life_reboot_if_asked(const tc_autopilot *autopilot);

#endif
