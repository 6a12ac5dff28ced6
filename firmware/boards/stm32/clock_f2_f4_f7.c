// The clock tree of the F2, F4 and F7 (RM0033, RM0090, RM0410).
#include "boards/stm32/clock.h"

#include "boards/stm32/clock_steps.h"

#define RCC_CR (RCC + 0x00)
#define RCC_PLLCFGR (RCC + 0x04)
#define RCC_CFGR (RCC + 0x08)
#define RCC_CIR (RCC + 0x0C)
#define RCC_AHB1ENR (RCC + 0x30)
#define RCC_AHB2ENR (RCC + 0x34)
#define RCC_APB1ENR (RCC + 0x40)
#define RCC_APB2ENR (RCC + 0x44)
#define RCC_DCKCFGR2 (RCC + 0x90)
#define RCC_AHB1RSTR (RCC + 0x10)
#define RCC_AHB2RSTR (RCC + 0x14)
#define RCC_APB1RSTR (RCC + 0x20)
#define RCC_APB2RSTR (RCC + 0x24)
#define PWR_CR (PWR + 0x00)
#define PWR_CSR (PWR + 0x04)
#define FLASH_ACR (FLASH + 0x00)

#define CR_HSION BIT(0)
#define CR_HSIRDY BIT(1)
#define CR_HSEON BIT(16)
#define CR_HSERDY BIT(17)
#define CR_CSSON BIT(19)
#define CR_PLLON BIT(24)
#define CR_PLLRDY BIT(25)
#define CFGR_SW_PLL 2U
#define CFGR_SWS (3U << 2)
#define PLLCFGR_FROM_HSE BIT(22)
#define PLLCFGR_KEPT 0xF0000000U
#define PWR_SCALE_1 (3U << 14)
#define PWR_VOSRDY BIT(14)
#define PWR_OVERDRIVE BIT(16)
#define PWR_OVERDRIVE_SWITCH BIT(17)
#define ACR_CACHES (BIT(9) | BIT(10))
#define ENR_TO_LPENR 0x20
#define INTERNAL_HZ 16000000U

void clock_enable(uint32_t peripheral) {
    // Most enable bits stand in the order of the peripherals' addresses.
    uint32_t gate = RCC_APB1ENR + (peripheral >> 16 == APB2 >> 16 ? 4 : 0);
    uint32_t bit = peripheral >> 10 & 31;
    if (peripheral == OTG_FS) {
        gate = RCC_AHB2ENR;
        bit = 7;
    } else if (peripheral >= GPIOA) {
        gate = RCC_AHB1ENR;
        bit -= peripheral >= DMA1 ? 3 : 0;
    }
    open_gate(gate, gate + ENR_TO_LPENR, BIT(bit));
}

// ArduPilot's bootloader hands over with the PLL still driving the core.
static void use_internal_oscillator(void) {
    REGISTER(RCC_CR) |= CR_HSION;
    expect(RCC_CR, CR_HSIRDY, CR_HSIRDY);
    set_field(RCC_CFGR, 0, 2, 0);
    expect(RCC_CFGR, CFGR_SWS, 0);
    REGISTER(RCC_CFGR) = 0;
    REGISTER(RCC_CIR) = 0;
    REGISTER(RCC_CR) &= ~(CR_PLLON | CR_CSSON);
    expect(RCC_CR, CR_PLLRDY, 0);
}

static void start_pll(const clock_plan *plan, bool crystal) {
    const uint32_t m =
        crystal ? plan->m : plan->m * (INTERNAL_HZ / 1000) / (plan->crystal_hz / 1000);
    REGISTER(RCC_PLLCFGR) = (REGISTER(RCC_PLLCFGR) & PLLCFGR_KEPT) | m | plan->n << 6 |
                            (plan->p / 2 - 1) << 16 | plan->q << 24 |
                            (crystal ? PLLCFGR_FROM_HSE : 0);
#ifndef STM32_F2
    REGISTER(PWR_CR) |= PWR_SCALE_1; // writable only while the PLL is off
#endif
    REGISTER(RCC_CR) |= CR_PLLON;
#ifdef STM32_F7
    REGISTER(PWR_CR) |= PWR_OVERDRIVE;
    expect(PWR_CSR, PWR_OVERDRIVE, PWR_OVERDRIVE);
    REGISTER(PWR_CR) |= PWR_OVERDRIVE_SWITCH;
    expect(PWR_CSR, PWR_OVERDRIVE_SWITCH, PWR_OVERDRIVE_SWITCH);
    REGISTER(RCC_DCKCFGR2) = 0; // UARTs and I2C on their bus clocks, USB on the PLL
#endif
    expect(RCC_CR, CR_PLLRDY, CR_PLLRDY);
#ifndef STM32_F2
    expect(PWR_CSR, PWR_VOSRDY, PWR_VOSRDY);
#endif
}

static uint32_t bus_prescaler(uint32_t divider) {
    return divider == 1 ? 0 : 3U + (uint32_t)__builtin_ctz(divider);
}

bool clock_start(void) {
    const clock_plan *plan = &board_clocks;
    use_internal_oscillator();
    reset_peripherals(RCC_AHB1RSTR, BIT(21) | BIT(22)); // DMA
    reset_peripherals(RCC_AHB2RSTR, BIT(7));            // USB
    reset_peripherals(RCC_APB1RSTR, ~BIT(28));          // all but the power controller
    reset_peripherals(RCC_APB2RSTR, UINT32_MAX);

    REGISTER(RCC_CR) |= CR_HSEON;
    const bool crystal = poll_until(RCC_CR, CR_HSERDY, CR_HSERDY);
    clock_enable(PWR);
    start_pll(plan, crystal);

#ifdef STM32_F7
    REGISTER(FLASH_ACR) = plan->flash_wait_states; // the core's own cache serves this bus
#else
    REGISTER(FLASH_ACR) = plan->flash_wait_states | ACR_CACHES;
#endif
    expect(FLASH_ACR, 15, plan->flash_wait_states);
    REGISTER(RCC_CFGR) = bus_prescaler(plan->core_hz / plan->apb1_hz) << 10 |
                         bus_prescaler(plan->core_hz / plan->apb2_hz) << 13;
    REGISTER(RCC_CFGR) |= CFGR_SW_PLL;
    expect(RCC_CFGR, CFGR_SWS, CFGR_SW_PLL << 2);
    return crystal;
}
