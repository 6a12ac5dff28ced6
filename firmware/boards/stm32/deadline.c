#include "boards/stm32/deadline.h"

#include "boards/stm32/timer.h"

#define NVIC_ISER0 REGISTER(0xE000E100)
#define NVIC_ICPR0 REGISTER(0xE000E280)
#define NVIC_IPR7 REGISTER(0xE000E41C)
#define TIM2_INTERRUPT BIT(28)
#define DIER_CC1IE BIT(1)

enum { DEADLINE_US = 500 };

void deadline_init(void) {
    // A bootloader can leave TIM2 with a priority that call_until_exception() masks.
    NVIC_IPR7 = 0;
    NVIC_ISER0 = TIM2_INTERRUPT;
}

// TIM2 counts microseconds, and its compare interrupt aborts the call.
bool call_with_deadline(void (*step)(tc_flight *), tc_flight *flight) {
    REGISTER(TIM2 + TIM_CCR1) = REGISTER(TIM2 + TIM_CNT) + DEADLINE_US;
    REGISTER(TIM2 + TIM_SR) = 0;
    REGISTER(TIM2 + TIM_DIER) = DIER_CC1IE;
    const bool finished = call_until_exception(flight, (void (*)(void))step);
    REGISTER(TIM2 + TIM_DIER) = 0;
    (void)REGISTER(TIM2 + TIM_DIER); // The write must take effect before the clearing below.
    // The timer may have fired just after the call returned. Left pending, that interrupt would
    // abort the next call at once.
    NVIC_ICPR0 = TIM2_INTERRUPT;
    return finished;
}
