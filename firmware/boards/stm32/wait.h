// Delays, and waits until the bits of a register under `mask` equal `value`. Every wait has a
// timeout, at which it returns false.
#ifndef TERCEL_BOARDS_STM32_WAIT_H
#define TERCEL_BOARDS_STM32_WAIT_H

#include "boards/stm32/chip.h"
#include "drivers/port.h"

// Needs no timer, so it works before the clocks run. On the internal oscillator it waits for at
// least 100 ms.
bool poll_until(uint32_t address, uint32_t mask, uint32_t value);

// Starts tc_port_microseconds(), which the functions below need.
void microseconds_start(void);

void delay_us(uint32_t us);
bool poll_with_timeout(uint32_t address, uint32_t mask, uint32_t value, uint32_t timeout_us);

// As poll_with_timeout(), but with no call when the bits are already right, as they mostly are.
static inline bool wait_until(uint32_t address, uint32_t mask, uint32_t value,
                              uint32_t timeout_us) {
    return (REGISTER(address) & mask) == value ||
           poll_with_timeout(address, mask, value, timeout_us);
}

#endif
