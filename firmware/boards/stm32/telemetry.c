#include "boards/stm32/telemetry.h"

void telemetry_open(telemetry *self, const uart_config *port, uint32_t baud, tc_channel *channel) {
    *self = (telemetry){.port = port, .channel = channel};
    channel->octets_per_second = baud / UART_BITS_PER_BYTE;
    uart_open(port, baud, channel->received, TC_RECEIVE_SIZE);
}

void telemetry_receive(telemetry *self) {
    self->channel->write_at = uart_write_position(self->port, TC_RECEIVE_SIZE);
    // Sent bytes are released now, before the tick, so that its replies can use their room.
    if (self->sending > 0 && !dma_busy(&self->port->tx_dma)) {
        tc_channel_sent(self->channel, self->sending);
        self->sending = 0;
    }
}

void telemetry_send(telemetry *self) {
    if (self->sending == 0) {
        const tc_octet *bytes;
        self->sending = tc_channel_pending(self->channel, &bytes);
        if (self->sending > 0) {
            uart_send(self->port, bytes, self->sending);
        }
    }
}
