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

static inline void reset_peripherals(uint32_t reset_register, uint32_t which) {
    REGISTER(reset_register) = which;
    (void)REGISTER(reset_register);
    REGISTER(reset_register) = 0;
}

#endif
