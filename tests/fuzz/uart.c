#include "uart.h"

enum { MOST_CALLS = 16 };

fake_uart uart;

void uart_reset(void) {
    uart.microseconds = UINT32_MAX - 1000000;
    uart.arrived = uart.read = 0;
    uart_begin_step(0);
}

void uart_feed(const uint8_t *bytes, size_t count) {
    REQUIRE(uart.arrived + count <= UART_HISTORY);
    memcpy(uart.history + uart.arrived, bytes, count);
    uart.arrived += count;
}

void uart_feed_noise(script *from) {
    uint8_t noise[63];
    uart_feed(noise, take_run(from, noise, sizeof noise));
}

void uart_begin_step(uint32_t milliseconds) {
    uart.microseconds += 1000 * milliseconds;
    uart.written = uart.calls = 0;
}

uint32_t tc_port_microseconds(void) {
    return uart.microseconds;
}

void tc_port_uart_open(tc_uart which, uint32_t baud) {
    (void)which;
    REQUIRE(baud >= 9600 && baud <= 1500000);
}

size_t tc_port_uart_read(tc_uart which, uint8_t *bytes, size_t capacity) {
    (void)which;
    uart.calls++;
    REQUIRE(uart.calls <= MOST_CALLS && capacity <= 256);
    const size_t unread = uart.arrived - uart.read;
    const size_t count = unread < capacity ? unread : capacity;
    memcpy(bytes, uart.history + uart.read, count);
    uart.read += count;
    return count;
}

bool tc_port_uart_write(tc_uart which, const uint8_t *bytes, size_t count) {
    (void)which;
    REQUIRE(uart.written == 0 && count <= UART_WRITE_MOST);
    memcpy(uart.sent, bytes, count);
    uart.written = count;
    return true;
}

void tc_port_uart_set_failsafe_frame(const uint8_t *bytes, size_t count) {
    (void)bytes;
    REQUIRE(count <= 20);
}
