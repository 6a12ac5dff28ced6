// Steps that every family's clock set-up takes.
#ifndef TERCEL_BOARDS_STM32_CLOCK_STEPS_H
#define TERCEL_BOARDS_STM32_CLOCK_STEPS_H

#include "boards/stm32/restart.h"
#include "boards/stm32/wait.h"

// Nothing can run on a clock tree that does not respond, so this restarts the chip.
static inline void expect(uint32_t address, uint32_t mask, uint32_t value) {
    if (!poll_until(address, mask, value)) {
        restart(RESTART_CLOCK, address);
    }
}

// The loop sleeps, and ArduPilot's bootloader leaves every APB clock set to stop in sleep. A timer
// that stopped would stretch its pulse, which a speed controller takes for throttle.
static inline void open_gate(uint32_t awake, uint32_t asleep, uint32_t which) {
    REGISTER(asleep) |= which;
    REGISTER(awake) |= which;
    (void)REGISTER(awake); // the clock takes two bus cycles to arrive
}

static inline void reset_peripherals(uint32_t reset_register, uint32_t which) {
    REGISTER(reset_register) = which;
    (void)REGISTER(reset_register);
    REGISTER(reset_register) = 0;
}

#endif
