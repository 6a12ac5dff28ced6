// Software resets, the watchdog, and the cause of the last reset.
#ifndef TERCEL_BOARDS_STM32_RESTART_H
#define TERCEL_BOARDS_STM32_RESTART_H

#include "boards/stm32/chip.h"

typedef enum {
    RESTART_REQUESTED,
    RESTART_INTO_BOOTLOADER,
    RESTART_FAULT,
    RESTART_CLOCK,
} restart_cause;

// Stops the motors, records the cause and an address that goes with it, and resets the chip.
_Noreturn void restart(restart_cause cause, uint32_t address);

// Describes the last reset if a failure caused it, and otherwise returns NULL. This clears the
// cause, so call it once.
const char *restart_report(void);

// Starts the watchdog or changes its timeout, which is at most 8,000 ms. Its oscillator is only
// good to -32 % and +88 % of that time. Nothing but a reset stops it.
void watchdog_start(uint32_t milliseconds);
void watchdog_feed(void);

// Each image defines this. It must work at any moment after reset.
void stop_motors(void);

#endif
