// ADC1 of the F4 and F7: single 12-bit conversions, left-aligned so that they read as 16 bits.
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

// Every channel samples for the longest time, because a power module's divider has large resistors.
#define SMPR1_ALL_480_CYCLES 0x07FFFFFFU
#define SMPR2_ALL_480_CYCLES 0x3FFFFFFFU

bool tc_port_adc_start(tc_adc_input input) {
    static bool powered;
    if (!powered) {
        clock_enable(ADC1);
        ADC_CCR = CCR_CLOCK_BY_4;
        ADC_SMPR1 = SMPR1_ALL_480_CYCLES;
        ADC_SMPR2 = SMPR2_ALL_480_CYCLES;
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
