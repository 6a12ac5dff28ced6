#include "drivers/io_link.h"

enum { BAUD = 1500000, HEADER = 4, COUNT = 0x3F, WRITE = 0x40, ERROR = 0x80, MAX_POLLS = 3 };

static const uint8_t polynomial_07[256] =
    TC_CRC8_TABLE(0x89, 0xC7, 0xE0, 0x70, 0x38, 0x1C, 0x0E, 0x07);

void tc_io_link_open(void) {
    tc_port_uart_open(TC_UART_IO, BAUD);
}

/* A read is padded to its full count, which PX4's firmware needs and ArduPilot's accepts. */
static size_t pack(uint8_t *frame, uint8_t page, uint8_t offset, const uint16_t *values,
                   uint8_t count) {
    frame[0] = values != NULL ? WRITE | count : count;
    frame[1] = 0; /* the CRC covers its own place as 0 */
    frame[2] = page;
    frame[3] = offset;
    for (size_t i = 0; i < count; i++) {
        const uint16_t value = values != NULL ? values[i] : 0;
        frame[HEADER + 2 * i] = (uint8_t)value;
        frame[HEADER + 2 * i + 1] = (uint8_t)(value >> 8);
    }
    const size_t size = HEADER + 2 * (size_t)count;
    frame[1] = tc_crc8(polynomial_07, frame, size);
    return size;
}

void tc_io_link_set_failsafe_write(uint8_t page, const uint16_t *values, uint8_t count) {
    uint8_t frame[HEADER + 2 * TC_IO_MAX_REGISTERS];
    tc_port_uart_set_failsafe_frame(frame, pack(frame, page, 0, values, count));
}

static void request(tc_io_link *link, uint8_t page, uint8_t offset, const uint16_t *values,
                    uint8_t count) {
    uint8_t frame[sizeof link->reply];
    const size_t size = pack(frame, page, offset, values, count);

    /* Whatever has arrived by now answers something else. */
    (void)tc_port_uart_read(TC_UART_IO, link->reply, sizeof link->reply);
    link->page = page;
    link->offset = offset;
    link->expected = values != NULL ? 0 : count;
    link->polls = link->received = 0;
    (void)tc_port_uart_write(TC_UART_IO, frame, size);
}

void tc_io_link_read(tc_io_link *link, uint8_t page, uint8_t offset, uint8_t count) {
    request(link, page, offset, NULL, count);
}

void tc_io_link_write(tc_io_link *link, uint8_t page, uint8_t offset, const uint16_t *values,
                      uint8_t count) {
    request(link, page, offset, values, count);
}

tc_io_outcome tc_io_link_poll(tc_io_link *link) {
    uint8_t *reply = link->reply;
    link->received += (uint8_t)tc_port_uart_read(TC_UART_IO, reply + link->received,
                                                 sizeof link->reply - link->received);
    const size_t size = HEADER + 2 * (size_t)(reply[0] & COUNT);
    if (link->received < size) {
        return ++link->polls < MAX_POLLS ? TC_IO_PENDING : TC_IO_FAILED;
    }
    const uint8_t crc = reply[1];
    reply[1] = 0;
    if (crc != tc_crc8(polynomial_07, reply, size)) {
        return TC_IO_FAILED;
    }
    if (reply[0] == ERROR) {
        return TC_IO_REFUSED;
    }
    /* ArduPilot's answer to a write does not name the page. */
    const bool ours = link->expected == 0 || (reply[2] == link->page && reply[3] == link->offset);
    return reply[0] == link->expected && ours ? TC_IO_DONE : TC_IO_FAILED;
}
