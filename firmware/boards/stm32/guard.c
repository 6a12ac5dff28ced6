#include "boards/stm32/guard.h"

#include "boards/stm32/timer.h"

#define NVIC_ISER0 REGISTER(0xE000E100)
#define NVIC_ICPR0 REGISTER(0xE000E280)
#define NVIC_IPR7 REGISTER(0xE000E41C)
#define TIM2_INTERRUPT BIT(28)
#define DIER_CC1IE BIT(1)

enum { SLOT_US = 500 };

void guard_start(void) {
    NVIC_IPR7 = 0; // a bootloader can leave TIM2 a priority that the guarded call masks
    NVIC_ISER0 = TIM2_INTERRUPT;
}

bool guard(void (*step)(tc_flight *), tc_flight *flight) {
    REGISTER(TIM2 + TIM_CCR1) = REGISTER(TIM2 + TIM_CNT) + SLOT_US;
    REGISTER(TIM2 + TIM_SR) = 0;
    REGISTER(TIM2 + TIM_DIER) = DIER_CC1IE;
    const bool finished = call_until_exception(flight, (void (*)(void))step);
    REGISTER(TIM2 + TIM_DIER) = 0;
    (void)REGISTER(TIM2 + TIM_DIER); // the request must have dropped before it is cleared
    // Even after a finished call: an alarm that rang just behind it would end the next at once.
    NVIC_ICPR0 = TIM2_INTERRUPT;
    return finished;
}
