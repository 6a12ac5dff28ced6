#include "boards/stm32/telemetry.h"

void telemetry_open(telemetry *self, const uart_plan *port, uint32_t baud, tc_channel *channel) {
    *self = (telemetry){.port = port, .channel = channel};
    channel->octets_per_second = baud / 10;
    uart_open(port, baud, channel->received, TC_RECEIVE_SIZE);
}

void telemetry_receive(telemetry *self) {
    self->channel->write_at = uart_write_position(self->port, TC_RECEIVE_SIZE);
    // Released here, the room is free for the replies of this same tick.
    if (self->in_flight > 0 && !dma_busy(&self->port->tx_dma)) {
        tc_channel_sent(self->channel, self->in_flight);
        self->in_flight = 0;
    }
}

void telemetry_send(telemetry *self) {
    if (self->in_flight == 0) {
        const tc_octet *octets;
        self->in_flight = tc_channel_pending(self->channel, &octets);
        if (self->in_flight > 0) {
            uart_send(self->port, octets, self->in_flight);
        }
    }
}
