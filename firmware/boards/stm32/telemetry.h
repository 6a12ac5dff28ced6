// A MAVLink channel on a UART. DMA works directly on the channel's own buffers.
#ifndef TERCEL_BOARDS_STM32_TELEMETRY_H
#define TERCEL_BOARDS_STM32_TELEMETRY_H

#include "boards/stm32/uart.h"
#include "link/channel.h"

typedef struct {
    const uart_config *port;
    tc_channel *channel;
    size_t sending; // bytes that DMA is sending
} telemetry;

void telemetry_open(telemetry *self, const uart_config *port, uint32_t baud, tc_channel *channel);
void telemetry_receive(telemetry *self);
void telemetry_send(telemetry *self);

#endif
