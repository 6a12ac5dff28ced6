// ADC1 of the H7: single 16-bit conversions, slow enough for every revision without boost.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"

#define ADC_ISR REGISTER(ADC1 + 0x00)
#define ADC_CR REGISTER(ADC1 + 0x08)
#define ADC_SMPR1 REGISTER(ADC1 + 0x14)
#define ADC_SMPR2 REGISTER(ADC1 + 0x18)
#define ADC_PCSEL REGISTER(ADC1 + 0x1C)
#define ADC_SQR1 REGISTER(ADC1 + 0x30)
#define ADC_DR REGISTER(ADC1 + 0x40)
#define ADC_CCR REGISTER(ADC1 + 0x308)

#define ISR_ADRDY BIT(0)
#define ISR_EOC BIT(2)
#define CR_ADEN BIT(0)
#define CR_ADSTART BIT(2)
#define CR_ADCALLIN BIT(16)
#define CR_ADVREGEN BIT(28)
#define CR_ADCAL BIT(31)
#define CCR_CLOCK_BY_16 (7U << 18)
#define SMPR_ALL_64_CYCLES 05555555555U // in octal, one digit for each channel
#define SQR1_SQ1_SHIFT 6

// Takes one step in each call, so that the time between calls gives each step the delay that it
// needs. Returns true once the converter is ready.
static bool power_up(void) {
    static enum { OFF, POWERED, CALIBRATING, CALIBRATED, ENABLED } stage;
    switch (stage) {
    case OFF:
        clock_enable(ADC1);
        ADC_CCR = CCR_CLOCK_BY_16;
        ADC_CR = 0; // leaves deep power-down
        ADC_CR = CR_ADVREGEN;
        break;
    case POWERED:
        ADC_CR = CR_ADVREGEN | CR_ADCALLIN;
        ADC_CR |= CR_ADCAL;
        break;
    case CALIBRATING:
        if (ADC_CR & CR_ADCAL) {
            return false;
        }
        break;
    case CALIBRATED:
        ADC_SMPR1 = ADC_SMPR2 = SMPR_ALL_64_CYCLES;
        ADC_CR |= CR_ADEN;
        break;
    case ENABLED:
        return ADC_ISR & ISR_ADRDY;
    }
    stage++;
    return false;
}

bool tc_port_adc_start(tc_adc_input input) {
    if (!power_up()) {
        return false;
    }
    pin_configure(input.pin, PIN_ANALOG, 0);
    ADC_PCSEL |= BIT(input.channel);
    ADC_SQR1 = (uint32_t)input.channel << SQR1_SQ1_SHIFT;
    ADC_CR |= CR_ADSTART;
    return true;
}

bool tc_port_adc_result(uint16_t *share) {
    if (!(ADC_ISR & ISR_EOC)) {
        return false;
    }
    *share = (uint16_t)ADC_DR;
    return true;
}
