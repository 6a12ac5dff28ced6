// SPI as master, polled one octet at a time.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"
#include "boards/stm32/wait.h"

#define OCTET_REGISTER(address) (*(volatile uint8_t *)(uintptr_t)(address))

enum { FUNCTION = 5, OCTET_LIMIT_US = 50 };

static uint32_t unit_of(const tc_spi_bus *bus) {
    return bus->number == 1 ? SPI1 : SPI4;
}

// The clock is the kernel's over 2 << code.
static uint32_t divider_code(uint32_t kernel_hz, uint32_t hertz) {
    uint32_t code = 0;
    while (code < 7 && kernel_hz >> (code + 1) > hertz) {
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
#define CFG1_OCTETS (7U | 7U << 16)
// Master in mode 3 with a select of our own, which holds the pins while it is off.
#define CFG2_MASTER (BIT(22) | BIT(24) | BIT(25) | BIT(26) | BIT(31))
#define SR_EOT BIT(3)
#define IFCR_EOT_AND_TXTF (BIT(3) | BIT(4))

static void set_up(uint32_t unit) {
    REGISTER(unit + CR1) = CR1_SSI; // first, or becoming master is a mode fault
    REGISTER(unit + CFG2) = CFG2_MASTER;
}

static void begin(uint32_t unit, uint32_t hertz, size_t count) {
    const clock_plan *plan = &board_clocks;
    const uint32_t kernel_hz = plan->crystal_hz / plan->m * plan->n / plan->q;
    REGISTER(unit + CFG1) = CFG1_OCTETS | divider_code(kernel_hz, hertz) << 28;
    REGISTER(unit + CR2) = count;
    REGISTER(unit + CR1) = CR1_SSI | CR1_SPE;
    REGISTER(unit + CR1) = CR1_SSI | CR1_SPE | CR1_CSTART;
}

static bool finished(uint32_t unit) {
    return wait_until(unit + SR, SR_EOT, SR_EOT, OCTET_LIMIT_US);
}

static void end(uint32_t unit) {
    REGISTER(unit + IFCR) = IFCR_EOT_AND_TXTF;
    REGISTER(unit + CR1) = CR1_SSI;
}
#else
enum { CR1 = 0x00, CR2 = 0x04, SR = 0x08, TXDR = 0x0C, RXDR = 0x0C };
// Master in mode 3 with a select of our own.
#define CR1_MASTER (BIT(0) | BIT(1) | BIT(2) | BIT(8) | BIT(9))
#define CR1_SPE BIT(6)
#define CR2_OCTETS (7U << 8 | BIT(12))
#define SR_BSY BIT(7)

static void set_up(uint32_t unit) {
    REGISTER(unit + CR1) &= ~CR1_SPE;
#ifdef STM32_F7
    REGISTER(unit + CR2) = CR2_OCTETS;
#endif
    REGISTER(unit + CR1) = CR1_MASTER;
}

static void begin(uint32_t unit, uint32_t hertz, size_t count) {
    (void)count;
    const uint32_t wanted = CR1_MASTER | divider_code(bus_hz(unit), hertz) << 3;
    const uint32_t present = REGISTER(unit + CR1);
    if (present != (wanted | CR1_SPE)) {
        REGISTER(unit + CR1) = present & ~CR1_SPE;
        REGISTER(unit + CR1) = wanted;
        REGISTER(unit + CR1) = wanted | CR1_SPE;
    }
    // A transfer that timed out may have left an octet.
    if (REGISTER(unit + SR) & BIT(0)) {
        (void)OCTET_REGISTER(unit + RXDR);
    }
}

static bool finished(uint32_t unit) {
    return wait_until(unit + SR, SR_BSY, 0, OCTET_LIMIT_US);
}

static void end(uint32_t unit) {
    (void)unit;
}
#endif

#define SR_RECEIVED BIT(0)

void tc_port_spi_open(const tc_spi_bus *bus) {
    clock_enable(unit_of(bus));
    set_up(unit_of(bus));
    pin_connect((signal){bus->clock, FUNCTION}, PIN_FAST | PIN_PULL_UP);
    pin_connect((signal){bus->out, FUNCTION}, PIN_FAST);
    pin_connect((signal){bus->in, FUNCTION}, PIN_PULL_UP);
}

bool tc_port_spi_exchange(const tc_spi_bus *bus, tc_pin select, uint32_t hertz, uint8_t *octets,
                          size_t count) {
    const uint32_t unit = unit_of(bus);
    begin(unit, hertz, count);
    tc_port_pin_write(select, false);
    size_t done = 0;
    for (; done < count; done++) {
        OCTET_REGISTER(unit + TXDR) = octets[done];
        if (!wait_until(unit + SR, SR_RECEIVED, SR_RECEIVED, OCTET_LIMIT_US)) {
            break;
        }
        octets[done] = OCTET_REGISTER(unit + RXDR);
    }
    const bool complete = done == count && finished(unit);
    tc_port_pin_write(select, true);
    end(unit);
    return complete;
}
