// I2C as master in fast mode, polled.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"
#include "boards/stm32/wait.h"

enum { CR1 = 0x00, CR2 = 0x04, TIMINGR = 0x10, ISR = 0x18, ICR = 0x1C, RXDR = 0x24, TXDR = 0x28 };
enum { FUNCTION = 4, HALF_BIT_US = 2 };

// The longest transfer, of ten octets with its addresses, takes 240 us with sharp edges, and 345 us
// with the slowest edges and filter that fast mode allows.
enum { TRANSFER_LIMIT_US = 450 };

#define CR1_PE BIT(0)
#define CR2_READ BIT(10)
#define CR2_START BIT(13)
#define CR2_AUTOEND BIT(25)
#define ISR_TXIS BIT(1)
#define ISR_RXNE BIT(2)
#define ISR_NACKF BIT(4)
#define ISR_STOPF BIT(5)
#define ISR_TC BIT(6)
// BERR is no failure: by ST's errata a master sees it spuriously, and its transfer goes on.
#define ISR_ARLO BIT(9)

// In steps of 125 ns or a little more: low 12, high 7, data hold 2, data set-up 4.
#define STEP_HZ 8000000U
#define TIMING (11U | 6U << 8 | 2U << 16 | 3U << 20)

static uint32_t unit_of(const tc_i2c_bus *bus) {
#ifdef STM32_H7
    if (bus->number == 4) {
        return I2C4;
    }
#endif
    return I2C1 + 0x400 * (bus->number - 1U);
}

static void half_bit(tc_pin pin, bool high) {
    tc_port_pin_write(pin, high);
    delay(HALF_BIT_US);
}

// A transfer that is cut short can leave the chip holding the data line, until it is clocked on.
// The clock must stop as soon as the line is free: nine pulses would lead from one acknowledgement
// to the next. A start and a stop then end the chip's transfer.
static void free_data_line(const tc_i2c_bus *bus) {
    pin_drive(bus->clock, true, PIN_OPEN_DRAIN | PIN_PULL_UP);
    pin_drive(bus->data, true, PIN_OPEN_DRAIN | PIN_PULL_UP);
    for (int pulse = 0; pulse < 9 && !tc_port_pin_read(bus->data); pulse++) {
        half_bit(bus->clock, false);
        half_bit(bus->clock, true);
    }
    half_bit(bus->data, false);
    half_bit(bus->data, true);
}

void tc_port_i2c_open(const tc_i2c_bus *bus) {
    const uint32_t unit = unit_of(bus);
    clock_enable(unit);
    REGISTER(unit + CR1) = 0;
    free_data_line(bus);
    pin_connect((signal){bus->data, FUNCTION}, PIN_OPEN_DRAIN | PIN_PULL_UP);
    pin_connect((signal){bus->clock, FUNCTION}, PIN_OPEN_DRAIN | PIN_PULL_UP);
    REGISTER(unit + TIMINGR) = TIMING | (bus_hz(unit) - 1) / STEP_HZ << 28;
    REGISTER(unit + CR1) = CR1_PE;
}

// True when `flag` rises, and false as soon as one of `failures` does or the time is up.
static bool await(uint32_t unit, uint32_t flag, uint32_t failures, uint32_t start) {
    for (;;) {
        const uint32_t status = REGISTER(unit + ISR);
        if (status & (flag | failures)) {
            return !(status & failures);
        }
        if (tc_port_microseconds() - start > TRANSFER_LIMIT_US) {
            return false;
        }
    }
}

static bool converse(uint32_t unit, uint32_t start, uint8_t address, const uint8_t *out,
                     size_t out_count, uint8_t *in, size_t in_count) {
    const uint32_t target = (uint32_t)address << 1 | CR2_START, failures = ISR_NACKF | ISR_ARLO;
    REGISTER(unit + CR2) = target | out_count << 16 | (in_count == 0 ? CR2_AUTOEND : 0);
    for (size_t i = 0; i < out_count; i++) {
        if (!await(unit, ISR_TXIS, failures, start)) {
            return false;
        }
        REGISTER(unit + TXDR) = out[i];
    }
    if (!await(unit, in_count == 0 ? ISR_STOPF : ISR_TC, failures, start)) {
        return false;
    }
    if (in_count > 0) {
        REGISTER(unit + CR2) = target | in_count << 16 | CR2_READ | CR2_AUTOEND;
    }
    for (size_t i = 0; i < in_count; i++) {
        if (!await(unit, ISR_RXNE, failures, start)) {
            return false;
        }
        in[i] = (uint8_t)REGISTER(unit + RXDR);
    }
    return true;
}

bool tc_port_i2c_transfer(const tc_i2c_bus *bus, uint8_t address, const uint8_t *out,
                          size_t out_count, uint8_t *in, size_t in_count) {
    const uint32_t unit = unit_of(bus), start = tc_port_microseconds();
    const bool accepted = converse(unit, start, address, out, out_count, in, in_count);
    // The peripheral ends a refused transfer with a stop too.
    if (await(unit, ISR_STOPF, ISR_ARLO, start) && accepted) {
        REGISTER(unit + ICR) = ISR_STOPF;
        return true;
    }
    tc_port_i2c_open(bus);
    return false;
}
