#include "boards/stm32/wait.h"

#include "boards/stm32/timer.h"

// A poll takes at least five cycles. The H7 starts at 64 MHz, and the others at 16 MHz.
#ifdef STM32_H7
#define POLLS 1280000
#else
#define POLLS 320000
#endif

bool poll_until(uint32_t address, uint32_t mask, uint32_t value) {
    for (uint32_t polls = 0; polls < POLLS; polls++) {
        if ((REGISTER(address) & mask) == value) {
            return true;
        }
    }
    return false;
}

void microseconds_start(void) {
    timer_start(TIM2, timer_hz(TIM2) / 1000000, UINT32_MAX);
}

uint32_t tc_port_microseconds(void) {
    return REGISTER(TIM2 + TIM_CNT);
}

bool keep_waiting(uint32_t address, uint32_t mask, uint32_t value, uint32_t limit_us) {
    const uint32_t start = tc_port_microseconds();
    for (;;) {
        // The register is read last, because a flash erase can stall the processor for seconds.
        const bool late = tc_port_microseconds() - start > limit_us;
        const bool done = (REGISTER(address) & mask) == value;
        if (done || late) {
            return done;
        }
    }
}

void delay(uint32_t us) {
    const uint32_t start = tc_port_microseconds();
    while (tc_port_microseconds() - start <= us) {
    }
}
