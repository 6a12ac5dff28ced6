// Time, and the two ways to wait for hardware. Both have a limit.
#ifndef TERCEL_BOARDS_STM32_WAIT_H
#define TERCEL_BOARDS_STM32_WAIT_H

#include "boards/stm32/chip.h"
#include "drivers/port.h"

// For use before the clocks run: at least 100 ms on the internal oscillator.
bool poll_until(uint32_t address, uint32_t mask, uint32_t value);

// Starts tc_port_microseconds(), which the functions below need.
void microseconds_start(void);

void delay(uint32_t us);
bool keep_waiting(uint32_t address, uint32_t mask, uint32_t value, uint32_t limit_us);

static inline bool wait_until(uint32_t address, uint32_t mask, uint32_t value, uint32_t limit_us) {
    return (REGISTER(address) & mask) == value || keep_waiting(address, mask, value, limit_us);
}

#endif
