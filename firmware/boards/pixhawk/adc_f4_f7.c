// ADC1 of the F4 and F7: single 12-bit conversions.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"

#define ADC_SR REGISTER(ADC1 + 0x00)
#define ADC_CR2 REGISTER(ADC1 + 0x08)
#define ADC_SMPR1 REGISTER(ADC1 + 0x0C)
#define ADC_SMPR2 REGISTER(ADC1 + 0x10)
#define ADC_SQR3 REGISTER(ADC1 + 0x34)
#define ADC_DR REGISTER(ADC1 + 0x4C)
#define ADC_CCR REGISTER(ADC1 + 0x304)

#define SR_EOC BIT(1)
#define CR2_ON_AND_LEFT_ALIGNED (BIT(0) | BIT(11))
#define CR2_SWSTART BIT(30)
#define CCR_CLOCK_BY_4 BIT(16)

bool tc_port_adc_start(tc_adc_input input) {
    static bool powered;
    if (!powered) {
        clock_enable(ADC1);
        ADC_CCR = CCR_CLOCK_BY_4;
        ADC_SMPR1 = 0x07FFFFFF; // 480 cycles on every channel, for the modules' large resistors
        ADC_SMPR2 = 0x3FFFFFFF;
        ADC_CR2 = CR2_ON_AND_LEFT_ALIGNED;
        powered = true;
        return false;
    }
    pin_configure(input.pin, PIN_ANALOG, 0);
    ADC_SQR3 = input.channel;
    ADC_CR2 = CR2_ON_AND_LEFT_ALIGNED | CR2_SWSTART;
    return true;
}

bool tc_port_adc_result(uint16_t *share) {
    if (!(ADC_SR & SR_EOC)) {
        return false;
    }
    *share = (uint16_t)ADC_DR;
    return true;
}
