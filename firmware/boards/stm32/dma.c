#include "boards/stm32/dma.h"

#include "boards/stm32/clock.h"

enum { LIFCR = 0x08, CR = 0x10, NDTR = 0x14, PAR = 0x18, M0AR = 0x1C };

#define CR_EN BIT(0)
#define CR_FROM_MEMORY BIT(6)
#define CR_CIRC BIT(8)
#define CR_MINC BIT(10)
#define CR_HIGH_PRIORITY BIT(17)
#define CR_TRBUFF BIT(20)
#define ALL_FLAGS 0x3DU

static uint32_t stream_of(const dma_route *route) {
    return route->controller + 0x18U * route->stream;
}

void dma_connect(const dma_route *route, uint32_t data_register) {
    clock_enable(route->controller);
    REGISTER(stream_of(route) + PAR) = data_register;
#ifdef STM32_H7
    REGISTER(DMAMUX1 + 4U * (route->stream + (route->controller == DMA2 ? 8U : 0))) =
        route->request;
#endif
}

static void start(const dma_route *route, uintptr_t memory, uint32_t count, uint32_t mode) {
    const uint32_t stream = stream_of(route);
    const uint32_t shift = (route->stream & 1U) * 6 + (route->stream & 2U) * 8;
    // A stream does not start while a flag of its last transfer stands.
    REGISTER(route->controller + LIFCR + (route->stream & 4U)) = ALL_FLAGS << shift;
    REGISTER(stream + M0AR) = memory;
    REGISTER(stream + NDTR) = count;
#ifdef STM32_H7
    mode |= CR_TRBUFF; // or a UART's stream can lock up when another one runs (erratum, ES0392)
#else
    mode |= (uint32_t)route->request << 25;
#endif
    REGISTER(stream + CR) = mode | CR_MINC;
    barrier();
    REGISTER(stream + CR) = mode | CR_MINC | CR_EN;
}

void dma_receive(const dma_route *route, volatile void *ring, uint32_t size) {
    start(route, (uintptr_t)ring, size, CR_CIRC | CR_HIGH_PRIORITY);
}

void dma_send(const dma_route *route, const void *octets, uint32_t count) {
    start(route, (uintptr_t)octets, count, CR_FROM_MEMORY);
}

uint32_t dma_remaining(const dma_route *route) {
    const uint32_t remaining = REGISTER(stream_of(route) + NDTR);
    __asm__ volatile("dmb" ::: "memory"); // the ring is read after the count, never before
    return remaining;
}

bool dma_busy(const dma_route *route) {
    return REGISTER(stream_of(route) + CR) & CR_EN;
}
