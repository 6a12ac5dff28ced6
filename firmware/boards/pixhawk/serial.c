// The UARTs that drivers use.
#include "boards/pixhawk/board.h"
#include "boards/stm32/wait.h"

enum { RING_SIZE = 512, LONGEST_WRITE = 128 };
enum { EXCHANGE_US = 600 }; // the longest request to the IO and its reply take 430 us on the line

typedef struct {
    volatile uint8_t ring[RING_SIZE];
    uint8_t sending[LONGEST_WRITE];
    uint32_t read_at;
    bool open;
} buffers;

static buffers serial[COUNT(board.serial)];

static struct {
    uint8_t octets[20];
    size_t count;
} bequest;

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
    const uint32_t read_at = own->read_at, arrived = (write_at - read_at) % RING_SIZE;
    const size_t count = arrived < capacity ? arrived : capacity;
    for (size_t index = 0; index < count; index++) {
        octets[index] = own->ring[(read_at + index) % RING_SIZE];
    }
    own->read_at = (read_at + count) % RING_SIZE;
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

void tc_port_uart_set_failsafe_frame(const uint8_t *octets, size_t count) {
    bequest.count = count <= sizeof bequest.octets ? count : 0;
    __builtin_memcpy(bequest.octets, octets, bequest.count);
}

// Twice, as the IO drops a frame that comes while it is still answering.
void serial_send_bequest(void) {
    if (bequest.count == 0 || bequest.count > sizeof bequest.octets) {
        return;
    }
    for (int round = 0; round < 2; round++) {
        delay(EXCHANGE_US);
        (void)tc_port_uart_write(TC_UART_IO, bequest.octets, bequest.count);
    }
    delay(EXCHANGE_US / 2);
}
