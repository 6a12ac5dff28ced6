// I2C as master in fast mode, polled.
#include "boards/stm32/clock.h"
#include "boards/stm32/gpio.h"
#include "boards/stm32/wait.h"

enum { CR1 = 0x00, CR2 = 0x04, TIMINGR = 0x10, ISR = 0x18, ICR = 0x1C, RXDR = 0x24, TXDR = 0x28 };
enum { ALTERNATE_FUNCTION = 4, HALF_BIT_US = 2 };

// The longest transfer, of ten bytes with its addresses, takes 240 us with sharp edges, and 345 us
// with the slowest edges and filter that fast mode allows.
enum { TRANSFER_TIMEOUT_US = 450 };

#define CR1_PE BIT(0)
#define CR2_READ BIT(10)
#define CR2_START BIT(13)
#define CR2_NBYTES(count) ((count) << 16)
#define CR2_AUTOEND BIT(25)
#define ISR_TXIS BIT(1)
#define ISR_RXNE BIT(2)
#define ISR_NACKF BIT(4)
#define ISR_STOPF BIT(5)
#define ISR_TC BIT(6)
#define ISR_ARLO BIT(9)
// BERR is ignored: ST's errata say that a master sees it spuriously, and that its transfer goes on.

// The bus's timing, in steps of 125 ns or a little more.
#define STEP_HZ 8000000U
#define TIMINGR_SCLL(steps) ((steps) - 1U)
#define TIMINGR_SCLH(steps) (((steps) - 1U) << 8)
#define TIMINGR_SDADEL(steps) ((steps) << 16)
#define TIMINGR_SCLDEL(steps) (((steps) - 1U) << 20)
#define TIMINGR_PRESC_SHIFT 28
#define FAST_MODE (TIMINGR_SCLL(12) | TIMINGR_SCLH(7) | TIMINGR_SDADEL(2) | TIMINGR_SCLDEL(4))

static uint32_t peripheral_of(const tc_i2c_bus *bus) {
#ifdef STM32_H7
    if (bus->number == 4) {
        return I2C4;
    }
#endif
    return I2C1 + PERIPHERAL_SPACING * (bus->number - 1U);
}

static void drive_half_bit(tc_pin pin, bool high) {
    tc_port_pin_write(pin, high);
    delay_us(HALF_BIT_US);
}

// A transfer that is cut short can leave the chip holding the data line, until it is clocked on.
// The clock must stop as soon as the line is free: nine pulses would lead from one acknowledgement
// to the next. A start and a stop then end the chip's transfer.
static void recover_bus(const tc_i2c_bus *bus) {
    pin_drive(bus->clock, true, PIN_OPEN_DRAIN | PIN_PULL_UP);
    pin_drive(bus->data, true, PIN_OPEN_DRAIN | PIN_PULL_UP);
    for (int pulse = 0; pulse < 9 && !tc_port_pin_read(bus->data); pulse++) {
        drive_half_bit(bus->clock, false);
        drive_half_bit(bus->clock, true);
    }
    drive_half_bit(bus->data, false);
    drive_half_bit(bus->data, true);
}

void tc_port_i2c_open(const tc_i2c_bus *bus) {
    const uint32_t peripheral = peripheral_of(bus);
    clock_enable(peripheral);
    REGISTER(peripheral + CR1) = 0;
    recover_bus(bus);
    pin_connect((af_pin){bus->data, ALTERNATE_FUNCTION}, PIN_OPEN_DRAIN | PIN_PULL_UP);
    pin_connect((af_pin){bus->clock, ALTERNATE_FUNCTION}, PIN_OPEN_DRAIN | PIN_PULL_UP);
    REGISTER(peripheral + TIMINGR) = FAST_MODE | (bus_hz(peripheral) - 1) / STEP_HZ
                                                     << TIMINGR_PRESC_SHIFT;
    REGISTER(peripheral + CR1) = CR1_PE;
}

// True when `flag` rises, and false as soon as one of `failures` does or the time is up.
static bool wait_for_flag(uint32_t peripheral, uint32_t flag, uint32_t failures, uint32_t start) {
    for (;;) {
        const uint32_t status = REGISTER(peripheral + ISR);
        if (status & (flag | failures)) {
            return !(status & failures);
        }
        if (tc_port_microseconds() - start > TRANSFER_TIMEOUT_US) {
            return false;
        }
    }
}

static bool write_then_read(uint32_t peripheral, uint32_t start, uint8_t address,
                            const uint8_t *out, size_t out_count, uint8_t *in, size_t in_count) {
    const uint32_t target = (uint32_t)address << 1 | CR2_START;
    const uint32_t failures = ISR_NACKF | ISR_ARLO;
    REGISTER(peripheral + CR2) = target | CR2_NBYTES(out_count) | (in_count == 0 ? CR2_AUTOEND : 0);
    for (size_t i = 0; i < out_count; i++) {
        if (!wait_for_flag(peripheral, ISR_TXIS, failures, start)) {
            return false;
        }
        REGISTER(peripheral + TXDR) = out[i];
    }
    if (!wait_for_flag(peripheral, in_count == 0 ? ISR_STOPF : ISR_TC, failures, start)) {
        return false;
    }
    if (in_count > 0) {
        REGISTER(peripheral + CR2) = target | CR2_NBYTES(in_count) | CR2_READ | CR2_AUTOEND;
    }
    for (size_t i = 0; i < in_count; i++) {
        if (!wait_for_flag(peripheral, ISR_RXNE, failures, start)) {
            return false;
        }
        in[i] = (uint8_t)REGISTER(peripheral + RXDR);
    }
    return true;
}

bool tc_port_i2c_transfer(const tc_i2c_bus *bus, uint8_t address, const uint8_t *out,
                          size_t out_count, uint8_t *in, size_t in_count) {
    const uint32_t peripheral = peripheral_of(bus);
    const uint32_t start = tc_port_microseconds();
    const bool accepted = write_then_read(peripheral, start, address, out, out_count, in, in_count);
    // The peripheral sends a stop even after a NACK, so this waits for it in either case.
    if (wait_for_flag(peripheral, ISR_STOPF, ISR_ARLO, start) && accepted) {
        REGISTER(peripheral + ICR) = ISR_STOPF;
        return true;
    }
    tc_port_i2c_open(bus);
    return false;
}
