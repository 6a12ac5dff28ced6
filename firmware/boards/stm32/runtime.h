// What every image does at start-up and between ticks.
#ifndef TERCEL_BOARDS_STM32_RUNTIME_H
#define TERCEL_BOARDS_STM32_RUNTIME_H

#include "autopilot/autopilot.h"

// The watchdog's timeout in the loop, and during start-up or a flash erase.
enum { LOOP_WATCHDOG_MS = 50, ERASE_WATCHDOG_MS = 8000 };

// Starts the clocks and the autopilot. It reports a crash that caused the last reset, and sets the
// autopilot's fault if the processor is the wrong one or its crystal is dead.
void runtime_init(tc_autopilot *autopilot);

// Reports a problem at start-up. Nobody may be listening yet, so the text is sent again when each
// channel first receives something.
void runtime_report(tc_autopilot *autopilot, const char *text);

// Starts the 1 kHz tick and shortens the watchdog. Call it when all else is set up.
void runtime_start_ticks(void);

// Feeds the watchdog and sleeps until the next tick. Returns false if the last tick overran.
bool runtime_wait_for_tick(tc_autopilot *autopilot);

void runtime_reboot_if_requested(const tc_autopilot *autopilot);

#endif
