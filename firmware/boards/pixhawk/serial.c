// The UARTs that drivers use.
#include "boards/pixhawk/board.h"

enum { RING_SIZE = 512, LONGEST_WRITE = 128 };

typedef struct {
    volatile uint8_t ring[RING_SIZE];
    uint8_t sending[LONGEST_WRITE];
    uint32_t read_at;
    bool open;
} buffers;

static buffers serial[COUNT(board.serial)];

void tc_port_uart_open(tc_uart uart, uint32_t baud) {
    if (serial[uart].open) {
        uart_set_baud(&board.serial[uart], baud);
    } else {
        uart_open(&board.serial[uart], baud, serial[uart].ring, RING_SIZE);
        serial[uart].open = true;
    }
}

size_t tc_port_uart_read(tc_uart uart, uint8_t *octets, size_t capacity) {
    buffers *own = &serial[uart];
    const uint32_t write_at = uart_write_position(&board.serial[uart], RING_SIZE);
    size_t count = 0;
    for (; count < capacity && own->read_at != write_at; count++) {
        octets[count] = own->ring[own->read_at];
        own->read_at = (own->read_at + 1) % RING_SIZE;
    }
    return count;
}

bool tc_port_uart_write(tc_uart uart, const uint8_t *octets, size_t count) {
    const dma_route *route = &board.serial[uart].tx_dma;
    if (!route->controller || count == 0 || count > LONGEST_WRITE || dma_busy(route)) {
        return false;
    }
    __builtin_memcpy(serial[uart].sending, octets, count);
    uart_send(&board.serial[uart], serial[uart].sending, count);
    return true;
}
