// The AUX outputs.
#include "boards/pixhawk/board.h"
#include "boards/stm32/restart.h"
#include "boards/stm32/timer.h"

#define CCMR_PWM_WITH_PRELOAD 0x68U
#define BDTR_MOE BIT(15)

void pwm_start(void) {
    for (const pwm_output *out = board.aux; out < board.aux + COUNT(board.aux) && out->timer;
         out++) {
        const uint32_t index = out->channel - 1U;
        timer_start(out->timer, timer_hz(out->timer) / 1000000, 1000000 / TC_PORT_PWM_HERTZ - 1);
        set_field(out->timer + TIM_CCMR1 + index / 2 * 4, index % 2 * 8, 8, CCMR_PWM_WITH_PRELOAD);
        REGISTER(out->timer + TIM_CCER) |= BIT(4 * index);
        if (out->timer == TIM1) {
            REGISTER(TIM1 + TIM_BDTR) = BDTR_MOE;
        }
        pin_connect(out->wire, 0);
    }
}

void tc_port_pwm_write(unsigned output, uint16_t microseconds) {
    if (output < COUNT(board.aux) && board.aux[output].timer) {
        const pwm_output *out = &board.aux[output];
        REGISTER(out->timer + TIM_CCR1 + 4 * (out->channel - 1U)) = microseconds;
    }
}

// A reset alone would let the pins float, which can stretch a pulse that is under way.
void stop_motors(void) {
    for (size_t output = 0; output < COUNT(board.aux); output++) {
        tc_port_pin_output(board.aux[output].wire.pin, false);
    }
    serial_send_bequest(); // or MAIN would hold its widths until the IO's time-out
}
