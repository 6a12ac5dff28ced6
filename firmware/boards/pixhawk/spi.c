// SPI as master, polled one byte at a time.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"
#include "boards/stm32/wait.h"

#define BYTE_REGISTER(address) (*(volatile uint8_t *)(uintptr_t)(address))

#define SR_RECEIVED BIT(0) // RXNE, or RXP on the H7

enum { ALTERNATE_FUNCTION = 5, BYTE_TIMEOUT_US = 50, MAX_DIVIDER_CODE = 7 };

static uint32_t peripheral_of(const tc_spi_bus *bus) {
    return bus->number == 1 ? SPI1 : SPI4;
}

// The smallest code for which the bus clock, kernel_hz / 2^(code + 1), is not above `hertz`.
static uint32_t divider_code(uint32_t kernel_hz, uint32_t hertz) {
    uint32_t code = 0;
    while (code < MAX_DIVIDER_CODE && kernel_hz >> (code + 1) > hertz) {
        code++;
    }
    return code;
}

#ifdef STM32_H7
enum { CR1 = 0x00, CR2 = 0x04, CFG1 = 0x08, CFG2 = 0x0C, SR = 0x14, IFCR = 0x18 };
enum { TXDR = 0x20, RXDR = 0x30 };
#define CR1_SPE BIT(0)
#define CR1_CSTART BIT(9)
#define CR1_SSI BIT(12)
#define CFG1_8_BIT_FRAMES (7U | 7U << 16) // DSIZE and CRCSIZE
#define CFG1_MBR_SHIFT 28
#define CFG2_MASTER BIT(22)
#define CFG2_MODE_3 (BIT(24) | BIT(25))
#define CFG2_SSM BIT(26)    // The chip selects are ordinary outputs.
#define CFG2_AFCNTR BIT(31) // The pins keep their levels between transfers.
#define SR_EOT BIT(3)
#define IFCR_EOT_AND_TXTF (BIT(3) | BIT(4))

static void configure_master(uint32_t peripheral) {
    REGISTER(peripheral + CR1) = CR1_SSI; // Without this, becoming master is a mode fault.
    REGISTER(peripheral + CFG2) = CFG2_MASTER | CFG2_MODE_3 | CFG2_SSM | CFG2_AFCNTR;
}

static void begin_transfer(uint32_t peripheral, uint32_t hertz, size_t count) {
    const clock_config *config = &board_clocks;
    const uint32_t kernel_hz = config->crystal_hz / config->m * config->n / config->q;
    REGISTER(peripheral + CFG1) = CFG1_8_BIT_FRAMES | divider_code(kernel_hz, hertz)
                                                          << CFG1_MBR_SHIFT;
    REGISTER(peripheral + CR2) = count;
    REGISTER(peripheral + CR1) = CR1_SSI | CR1_SPE;
    REGISTER(peripheral + CR1) = CR1_SSI | CR1_SPE | CR1_CSTART;
}

static bool wait_for_end(uint32_t peripheral) {
    return wait_until(peripheral + SR, SR_EOT, SR_EOT, BYTE_TIMEOUT_US);
}

static void end_transfer(uint32_t peripheral) {
    REGISTER(peripheral + IFCR) = IFCR_EOT_AND_TXTF;
    REGISTER(peripheral + CR1) = CR1_SSI;
}
#else
enum { CR1 = 0x00, CR2 = 0x04, SR = 0x08, TXDR = 0x0C, RXDR = 0x0C };
#define CR1_MODE_3 (BIT(0) | BIT(1))
#define CR1_MSTR BIT(2)
#define CR1_SSI_AND_SSM (BIT(8) | BIT(9)) // The chip selects are ordinary outputs.
#define CR1_MASTER (CR1_MODE_3 | CR1_MSTR | CR1_SSI_AND_SSM)
#define CR1_BR_SHIFT 3
#define CR1_SPE BIT(6)
#define CR2_8_BIT_FRAMES (7U << 8 | BIT(12)) // DS and FRXTH
#define SR_BSY BIT(7)

static void configure_master(uint32_t peripheral) {
    REGISTER(peripheral + CR1) &= ~CR1_SPE;
#ifdef STM32_F7
    REGISTER(peripheral + CR2) = CR2_8_BIT_FRAMES;
#endif
    REGISTER(peripheral + CR1) = CR1_MASTER;
}

static void begin_transfer(uint32_t peripheral, uint32_t hertz, size_t count) {
    (void)count;
    const uint32_t wanted = CR1_MASTER | divider_code(bus_hz(peripheral), hertz) << CR1_BR_SHIFT;
    const uint32_t present = REGISTER(peripheral + CR1);
    if (present != (wanted | CR1_SPE)) {
        REGISTER(peripheral + CR1) = present & ~CR1_SPE;
        REGISTER(peripheral + CR1) = wanted;
        REGISTER(peripheral + CR1) = wanted | CR1_SPE;
    }
    // A transfer that timed out may have left a byte.
    if (REGISTER(peripheral + SR) & SR_RECEIVED) {
        (void)BYTE_REGISTER(peripheral + RXDR);
    }
}

static bool wait_for_end(uint32_t peripheral) {
    return wait_until(peripheral + SR, SR_BSY, 0, BYTE_TIMEOUT_US);
}

static void end_transfer(uint32_t peripheral) {
    (void)peripheral;
}
#endif

void tc_port_spi_open(const tc_spi_bus *bus) {
    clock_enable(peripheral_of(bus));
    configure_master(peripheral_of(bus));
    pin_connect((af_pin){bus->clock, ALTERNATE_FUNCTION}, PIN_FAST | PIN_PULL_UP);
    pin_connect((af_pin){bus->out, ALTERNATE_FUNCTION}, PIN_FAST);
    pin_connect((af_pin){bus->in, ALTERNATE_FUNCTION}, PIN_PULL_UP);
}

bool tc_port_spi_exchange(const tc_spi_bus *bus, tc_pin select, uint32_t hertz, uint8_t *bytes,
                          size_t count) {
    const uint32_t peripheral = peripheral_of(bus);
    begin_transfer(peripheral, hertz, count);
    tc_port_pin_write(select, false);
    size_t done = 0;
    for (; done < count; done++) {
        BYTE_REGISTER(peripheral + TXDR) = bytes[done];
        if (!wait_until(peripheral + SR, SR_RECEIVED, SR_RECEIVED, BYTE_TIMEOUT_US)) {
            break;
        }
        bytes[done] = BYTE_REGISTER(peripheral + RXDR);
    }
    const bool complete = done == count && wait_for_end(peripheral);
    tc_port_pin_write(select, true);
    end_transfer(peripheral);
    return complete;
}
