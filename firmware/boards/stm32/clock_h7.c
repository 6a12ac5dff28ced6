// The clock tree of the H743 (RM0433): the AHB at half the core's clock, each APB at a quarter.
#include "boards/stm32/clock.h"

#include "boards/stm32/clock_steps.h"

#define RCC_CR (RCC + 0x00)
#define RCC_CFGR (RCC + 0x10)
#define RCC_D1CFGR (RCC + 0x18)
#define RCC_D2CFGR (RCC + 0x1C)
#define RCC_D3CFGR (RCC + 0x20)
#define RCC_PLLCKSELR (RCC + 0x28)
#define RCC_PLLCFGR (RCC + 0x2C)
#define RCC_PLL1DIVR (RCC + 0x30)
#define RCC_PLL3DIVR (RCC + 0x40)
#define RCC_D1CCIPR (RCC + 0x4C)
#define RCC_D2CCIP1R (RCC + 0x50)
#define RCC_D2CCIP2R (RCC + 0x54)
#define RCC_D3CCIPR (RCC + 0x58)
#define RCC_CIER (RCC + 0x60)
#define RCC_AHB1ENR (RCC + 0xD8)
#define RCC_AHB4ENR (RCC + 0xE0)
#define RCC_APB1LENR (RCC + 0xE8)
#define RCC_APB2ENR (RCC + 0xF0)
#define RCC_APB4ENR (RCC + 0xF4)
#define RCC_AHB1LPENR (RCC + 0x100)
#define RCC_AHB1RSTR (RCC + 0x80)
#define RCC_APB1LRSTR (RCC + 0x90)
#define RCC_APB2RSTR (RCC + 0x98)
#define RCC_APB4RSTR (RCC + 0x9C)
#define PWR_CR1 (PWR + 0x00)
#define PWR_CSR1 (PWR + 0x04)
#define PWR_CR3 (PWR + 0x0C)
#define PWR_D3CR (PWR + 0x18)
#define FLASH_ACR (FLASH + 0x00)
#define AXI_SRAM_ISSUING 0x51008108U

#define CR_HSION BIT(0)
#define CR_HSIRDY BIT(2)
#define CR_HSIDIV (3U << 3)
#define CR_HSEON BIT(16)
#define CR_HSERDY BIT(17)
#define CR_PLL1_AND_3 (BIT(24) | BIT(28))
#define CR_ALL_PLLS (BIT(24) | BIT(26) | BIT(28))
#define CFGR_SW_PLL1 3U
#define CFGR_SWS (7U << 3)
#define PLLCFGR_INPUTS_8_TO_16_MHZ (3U << 2 | 3U << 10)
#define PLLCFGR_P1_Q1_Q3 (BIT(16) | BIT(17) | BIT(23))
#define AHB_BY_2 8U
#define APB_BY_2 4U
#define USB_FROM_PLL3 (2U << 20)
#define ADC_FROM_HSI (2U << 16)
#define USB_ULPI_IN_SLEEP BIT(28)
#define CR1_DETECT_2V85 (6U << 1 | 1U)
#define CR3_LDOEN BIT(1)
#define CR3_USB33DEN BIT(24)
#define PWR_READY BIT(13)
#define PWR_SCALE_1 (3U << 14)
#define ACR_WRHIGHFREQ (2U << 4)
#define ENR_TO_LPENR 0x28
#define INTERNAL_HZ 64000000U

void clock_enable(uint32_t peripheral) {
    // Most enable bits stand in the order of the peripherals' addresses.
    uint32_t gate = peripheral < APB2 ? RCC_APB1LENR : RCC_APB2ENR;
    uint32_t bit = peripheral >> 10 & 31;
    if (peripheral > OTG_FS) {
        gate = peripheral >= GPIOA ? RCC_AHB4ENR : RCC_APB4ENR;
    } else if (peripheral >= DMA1) {
        gate = RCC_AHB1ENR;
        bit = peripheral == OTG_FS ? 27 : bit;
        bit = peripheral == ADC1 ? 5 : bit;
    }
    open_gate(gate, gate + ENR_TO_LPENR, BIT(bit));
}

// ArduPilot's bootloader hands over with the PLL still driving the core.
static void use_internal_oscillator(void) {
    REGISTER(RCC_CR) |= CR_HSION;
    expect(RCC_CR, CR_HSIRDY, CR_HSIRDY);
    REGISTER(RCC_CFGR) = 0;
    expect(RCC_CFGR, CFGR_SWS, 0);
    REGISTER(RCC_CIER) = 0;
    REGISTER(RCC_CR) &= ~CR_ALL_PLLS;
    expect(RCC_CR, CR_ALL_PLLS << 1, 0);
    REGISTER(RCC_CR) &= ~CR_HSIDIV;
}

static void raise_voltage(void) {
    // The supply can be chosen once after power-up. Both bootloaders choose this one.
    REGISTER(PWR_CR3) = CR3_LDOEN | CR3_USB33DEN;
    expect(PWR_CSR1, PWR_READY, PWR_READY);
    REGISTER(PWR_D3CR) = PWR_SCALE_1;
    expect(PWR_D3CR, PWR_READY, PWR_READY);
    set_field(PWR_CR1, 4, 4, CR1_DETECT_2V85); // for the flash's sake
}

static uint32_t dividers(uint32_t n, uint32_t p, uint32_t q) {
    return (n - 1) | (p - 1) << 9 | (q - 1) << 16 | BIT(24);
}

// Both PLLs take 8 MHz. The third makes USB's 48 MHz.
static void start_plls(const clock_plan *plan, bool crystal) {
    const uint32_t m = crystal ? plan->m : plan->m * INTERNAL_HZ / plan->crystal_hz;
    REGISTER(RCC_PLLCKSELR) = (crystal ? 2 : 0) | m << 4 | m << 20;
    REGISTER(RCC_PLLCFGR) = PLLCFGR_INPUTS_8_TO_16_MHZ | PLLCFGR_P1_Q1_Q3;
    REGISTER(RCC_PLL1DIVR) = dividers(plan->n, plan->p, plan->q);
    REGISTER(RCC_PLL3DIVR) = dividers(48, 2, 8);
    REGISTER(RCC_CR) |= CR_PLL1_AND_3;
    expect(RCC_CR, CR_PLL1_AND_3 << 1, CR_PLL1_AND_3 << 1);
}

bool clock_start(void) {
    const clock_plan *plan = &board_clocks;
    if (REGISTER(DBGMCU) < 0x20000000) {
        REGISTER(AXI_SRAM_ISSUING) = 1; // before revision V, parallel reads can corrupt this RAM
    }
    use_internal_oscillator();
    reset_peripherals(RCC_AHB1RSTR, BIT(0) | BIT(1) | BIT(5) | BIT(27)); // DMA, ADC, USB
    reset_peripherals(RCC_APB1LRSTR, UINT32_MAX);
    reset_peripherals(RCC_APB2RSTR, UINT32_MAX);
    reset_peripherals(RCC_APB4RSTR, BIT(7)); // I2C4
    raise_voltage();

    REGISTER(RCC_CR) |= CR_HSEON;
    const bool crystal = poll_until(RCC_CR, CR_HSERDY, CR_HSERDY);
    start_plls(plan, crystal);

    REGISTER(FLASH_ACR) = plan->flash_wait_states | ACR_WRHIGHFREQ;
    expect(FLASH_ACR, 15, plan->flash_wait_states);
    REGISTER(RCC_D1CFGR) = AHB_BY_2 | APB_BY_2 << 4;
    REGISTER(RCC_D2CFGR) = APB_BY_2 << 4 | APB_BY_2 << 8;
    REGISTER(RCC_D3CFGR) = APB_BY_2 << 4;
    REGISTER(RCC_D1CCIPR) = 0;
    REGISTER(RCC_D2CCIP1R) = 0;
    REGISTER(RCC_D2CCIP2R) = USB_FROM_PLL3;
    REGISTER(RCC_D3CCIPR) = ADC_FROM_HSI;
    REGISTER(RCC_AHB1LPENR) &= ~USB_ULPI_IN_SLEEP; // or USB stops whenever the core sleeps
    REGISTER(RCC_CFGR) = CFGR_SW_PLL1;
    expect(RCC_CFGR, CFGR_SWS, CFGR_SW_PLL1 << 3);
    return crystal;
}
