// The UARTs that drivers use.
#include "boards/pixhawk/board.h"
#include "boards/stm32/wait.h"

enum { RING_SIZE = 512, MAX_WRITE = 128 };

// The longest request to the IO coprocessor and its reply take 430 us on the line.
enum { IO_EXCHANGE_US = 600 };

typedef struct {
    uint8_t ring[RING_SIZE];
    uint8_t sending[MAX_WRITE];
    uint32_t read_at;
    bool open;
} uart_buffers;

static uart_buffers serial[COUNT(board.serial)];

static struct {
    uint8_t bytes[20];
    size_t count;
} failsafe_frame;

void tc_port_uart_open(tc_uart uart, uint32_t baud) {
    if (serial[uart].open) {
        uart_set_baud(&board.serial[uart], baud);
    } else {
        uart_open(&board.serial[uart], baud, serial[uart].ring, RING_SIZE);
        serial[uart].open = true;
    }
}

size_t tc_port_uart_read(tc_uart uart, uint8_t *bytes, size_t capacity) {
    uart_buffers *buffers = &serial[uart];
    const uint32_t write_at = uart_write_position(&board.serial[uart], RING_SIZE);
    const uint32_t read_at = buffers->read_at;
    const uint32_t arrived = (write_at - read_at) % RING_SIZE;
    const size_t count = arrived < capacity ? arrived : capacity;
    const size_t first = count < RING_SIZE - read_at ? count : RING_SIZE - read_at;
    __asm__ volatile("" ::: "memory"); // The DMA has written the ring behind the compiler's back.
    if (first != 0) {
        __builtin_memcpy(bytes, buffers->ring + read_at, first);
    }
    if (first != count) {
        __builtin_memcpy(bytes + first, buffers->ring, count - first);
    }
    buffers->read_at = (read_at + count) % RING_SIZE;
    return count;
}

bool tc_port_uart_write(tc_uart uart, const uint8_t *bytes, size_t count) {
    const dma_config *dma = &board.serial[uart].tx_dma;
    if (!dma->controller || count == 0 || count > MAX_WRITE || dma_busy(dma)) {
        return false;
    }
    __builtin_memcpy(serial[uart].sending, bytes, count);
    uart_send(&board.serial[uart], serial[uart].sending, count);
    return true;
}

void tc_port_uart_set_failsafe_frame(const uint8_t *bytes, size_t count) {
    failsafe_frame.count = count <= sizeof failsafe_frame.bytes ? count : 0;
    __builtin_memcpy(failsafe_frame.bytes, bytes, failsafe_frame.count);
}

// The frame goes twice, because the IO coprocessor drops one that comes while it is still replying.
void serial_send_failsafe_frame(void) {
    if (failsafe_frame.count == 0 || failsafe_frame.count > sizeof failsafe_frame.bytes) {
        return;
    }
    for (int attempt = 0; attempt < 2; attempt++) {
        delay_us(IO_EXCHANGE_US);
        (void)tc_port_uart_write(TC_UART_IO, failsafe_frame.bytes, failsafe_frame.count);
    }
    delay_us(IO_EXCHANGE_US / 2); // The last byte must leave before the reset.
}
