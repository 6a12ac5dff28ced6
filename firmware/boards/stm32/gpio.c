#include "boards/stm32/gpio.h"

#include "boards/stm32/clock.h"

enum {
    MODER = 0x00,
    OTYPER = 0x04,
    OSPEEDR = 0x08,
    PUPDR = 0x0C,
    IDR = 0x10,
    BSRR = 0x18,
    AFR = 0x20
};

static uint32_t port_of(tc_pin pin) {
    return GPIOA + 0x400 * (pin >> 4 & 15U);
}

void pin_configure(tc_pin pin, pin_mode mode, uint32_t options) {
    if (pin) {
        const uint32_t port = port_of(pin);
        const uint32_t number = pin & 15;
        clock_enable(port);
        set_field(port + OTYPER, number, 1, options & PIN_OPEN_DRAIN ? 1 : 0);
        set_field(port + OSPEEDR, 2 * number, 2, options & PIN_FAST ? 2 : 1);
        set_field(port + PUPDR, 2 * number, 2, options & (PIN_PULL_UP | PIN_PULL_DOWN));
        set_field(port + MODER, 2 * number, 2, mode);
    }
}

void pin_connect(signal wire, uint32_t options) {
    if (wire.pin) {
        const uint32_t port = port_of(wire.pin);
        clock_enable(port);
        set_field(port + AFR + (wire.pin & 8U) / 2, 4 * (wire.pin & 7U), 4, wire.function);
        pin_configure(wire.pin, PIN_ALTERNATE, options);
    }
}

void pin_drive(tc_pin pin, bool high, uint32_t options) {
    if (pin) {
        clock_enable(port_of(pin));
        tc_port_pin_write(pin, high);
        pin_configure(pin, PIN_OUTPUT, options);
    }
}

void tc_port_pin_output(tc_pin pin, bool high) {
    pin_drive(pin, high, 0);
}

void tc_port_pin_input(tc_pin pin, tc_pull pull) {
    pin_configure(pin, PIN_INPUT, pull);
}

void tc_port_pin_write(tc_pin pin, bool high) {
    if (pin) {
        REGISTER(port_of(pin) + BSRR) = BIT((pin & 15) + (high ? 0 : 16));
    }
}

bool tc_port_pin_read(tc_pin pin) {
    return pin && REGISTER(port_of(pin) + IDR) & BIT(pin & 15);
}
