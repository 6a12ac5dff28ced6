// Serial ports, 8N1 with no flow control. DMA moves every byte.
#ifndef TERCEL_BOARDS_STM32_UART_H
#define TERCEL_BOARDS_STM32_UART_H

#include "boards/stm32/dma.h"
#include "boards/stm32/gpio.h"

enum { UART_BITS_PER_BYTE = 10 }; // with the start and stop bits

typedef struct {
    uint32_t peripheral;
    af_pin tx, rx;
    dma_config tx_dma, rx_dma; // with no `tx` and `tx_dma`, the port only receives

    // Zero, or a timer whose updates trigger `tx_dma`, a little slower than the line can send. It
    // is needed where the UART's only transmit stream is another UART's only receive stream.
    uint32_t tx_timer;
} uart_config;

// Receives into `ring` from now on.
void uart_open(const uart_config *port, uint32_t baud, volatile void *ring, uint32_t size);

void uart_set_baud(const uart_config *port, uint32_t baud);

// `bytes` must not change, and nothing more may be sent, while dma_busy(&port->tx_dma).
void uart_send(const uart_config *port, const void *bytes, uint32_t count);

// Where in the ring the next byte will land.
static inline uint32_t uart_write_position(const uart_config *port, uint32_t size) {
    return (size - dma_remaining(&port->rx_dma)) % size;
}

#endif
