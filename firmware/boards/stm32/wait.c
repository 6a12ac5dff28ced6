#include "boards/stm32/wait.h"

#include "boards/stm32/timer.h"

// A poll takes at least five cycles. The H7 starts at 64 MHz, and the others at 16 MHz.
#ifdef STM32_H7
#define POLLS_IN_100_MS 1280000
#else
#define POLLS_IN_100_MS 320000
#endif

bool poll_until(uint32_t address, uint32_t mask, uint32_t value) {
    for (uint32_t polls = 0; polls < POLLS_IN_100_MS; polls++) {
        if ((REGISTER(address) & mask) == value) {
            return true;
        }
    }
    return false;
}

void microseconds_start(void) {
    timer_start(TIM2, timer_hz(TIM2) / ONE_MHZ, UINT32_MAX);
}

uint32_t tc_port_microseconds(void) {
    return REGISTER(TIM2 + TIM_CNT);
}

bool poll_with_timeout(uint32_t address, uint32_t mask, uint32_t value, uint32_t timeout_us) {
    const uint32_t start = tc_port_microseconds();
    for (;;) {
        // The register is read last, because a flash erase can stall the processor for seconds.
        const bool late = tc_port_microseconds() - start > timeout_us;
        const bool done = (REGISTER(address) & mask) == value;
        if (done || late) {
            return done;
        }
    }
}

void delay_us(uint32_t us) {
    const uint32_t start = tc_port_microseconds();
    while (tc_port_microseconds() - start <= us) {
    }
}
