// Steps that every family's clock set-up takes.
#ifndef TERCEL_BOARDS_STM32_CLOCK_STEPS_H
#define TERCEL_BOARDS_STM32_CLOCK_STEPS_H

#include "boards/stm32/restart.h"
#include "boards/stm32/wait.h"

// Waits for bits of a register. Nothing can run on a clock tree that does not respond, so a timeout
// restarts the chip.
static inline void wait_or_restart(uint32_t address, uint32_t mask, uint32_t value) {
    if (!poll_until(address, mask, value)) {
        restart(RESTART_CLOCK, address);
    }
}

// Most enable bits are in the order of their peripherals' addresses.
static inline uint32_t usual_enable_bit(uint32_t peripheral) {
    return peripheral / PERIPHERAL_SPACING % 32;
}

// Enables a clock in sleep too. The loop sleeps between ticks, and ArduPilot's bootloader leaves
// every APB clock set to stop then. A timer that stopped would stretch its pulse, which an ESC
// takes for more throttle.
static inline void enable_clock_bit(uint32_t enable_register, uint32_t sleep_enable_register,
                                    uint32_t bits) {
    REGISTER(sleep_enable_register) |= bits;
    REGISTER(enable_register) |= bits;
    (void)REGISTER(enable_register); // The clock takes two bus cycles to arrive.
}

static inline void reset_peripherals(uint32_t reset_register, uint32_t bits) {
    REGISTER(reset_register) = bits;
    (void)REGISTER(reset_register);
    REGISTER(reset_register) = 0;
}

#endif
