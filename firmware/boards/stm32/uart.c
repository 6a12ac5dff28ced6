#include "boards/stm32/uart.h"

#include "boards/stm32/timer.h"

#if defined(STM32_F7) || defined(STM32_H7)
enum { CR1 = 0x00, CR3 = 0x08, BRR = 0x0C, RDR = 0x24, TDR = 0x28 };
#define CR1_UE BIT(0)
#define CR3_OVRDIS BIT(12) // an overrun would otherwise stop reception for good
#else
enum { RDR = 0x04, TDR = 0x04, BRR = 0x08, CR1 = 0x0C, CR3 = 0x14 };
#define CR1_UE BIT(13)
#define CR3_OVRDIS 0
#endif

#define CR1_RE_TE (BIT(2) | BIT(3))
#define CR3_DMAR BIT(6)
#define CR3_DMAT BIT(7)
#define DIER_UDE BIT(8)

void uart_set_baud(const uart_plan *port, uint32_t baud) {
    const uint32_t divider = (bus_hz(port->unit) + baud / 2) / baud;
    REGISTER(port->unit + CR1) = 0;
    REGISTER(port->unit + BRR) = divider;
    REGISTER(port->unit + CR1) = CR1_UE | CR1_RE_TE;
    if (port->pacer) {
        // An octet takes ten bits. The timer allows ten and a quarter.
        timer_start(port->pacer, 41, divider * (timer_hz(port->pacer) / bus_hz(port->unit)) / 4);
    }
}

void uart_send(const uart_plan *port, const void *octets, uint32_t count) {
    if (port->pacer) {
        // A request left from the idle time would let the second octet overwrite the first.
        REGISTER(port->pacer + TIM_DIER) = 0;
        REGISTER(port->pacer + TIM_EGR) = 1;
        REGISTER(port->pacer + TIM_DIER) = DIER_UDE;
    }
    dma_send(&port->tx_dma, octets, count);
}

void uart_open(const uart_plan *port, uint32_t baud, volatile void *ring, uint32_t size) {
    clock_enable(port->unit);
    if (port->tx_dma.controller) {
        dma_connect(&port->tx_dma, port->unit + TDR);
    }
    dma_connect(&port->rx_dma, port->unit + RDR);
    dma_receive(&port->rx_dma, ring, size);
    REGISTER(port->unit + CR3) = CR3_OVRDIS | CR3_DMAR | (port->pacer ? 0 : CR3_DMAT);
    pin_connect(port->rx, PIN_PULL_UP);
    pin_connect(port->tx, PIN_PULL_UP);
    uart_set_baud(port, baud);
}
