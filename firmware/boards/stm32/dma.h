// DMA streams that move octets between memory and one register.
#ifndef TERCEL_BOARDS_STM32_DMA_H
#define TERCEL_BOARDS_STM32_DMA_H

#include "boards/stm32/chip.h"

typedef struct {
    uint32_t controller;
    uint8_t stream;
    uint8_t request; // the channel, or on the H7 the multiplexer's input
} dma_route;

void dma_connect(const dma_route *route, uint32_t data_register);

// Fills `ring` round and round.
void dma_receive(const dma_route *route, volatile void *ring, uint32_t size);

// The stream must be idle, and `octets` must not change until it is idle again.
void dma_send(const dma_route *route, const void *octets, uint32_t count);

// Octets left to send, or until the end of the ring.
uint32_t dma_remaining(const dma_route *route);

bool dma_busy(const dma_route *route);

#endif
