/* Stands in for a board's clock and for the one UART that a driver talks on. */
#ifndef FUZZ_UART_H
#define FUZZ_UART_H

#include "drivers/port.h"
#include "harness.h"

enum { UART_HISTORY = 1 << 17, UART_WRITE_MOST = 128 };

typedef struct {
    uint32_t microseconds;
    size_t arrived, read; /* places in `history` */
    size_t written;       /* in this step */
    unsigned calls;       /* of the port, in this step */
    uint8_t sent[UART_WRITE_MOST];
    uint8_t history[UART_HISTORY]; /* all that has arrived */
} fake_uart;

extern fake_uart uart;

/* The clock starts a second before it wraps. */
void uart_reset(void);
void uart_feed(const uint8_t *bytes, size_t count);
void uart_feed_noise(script *from);

/* Call it before each step of the driver. A step may call the port only a few times. */
void uart_begin_step(uint32_t milliseconds);

#endif
