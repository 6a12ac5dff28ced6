/* The serial link to a Pixhawk's IO coprocessor: one request at a time, on pages of registers.
 *
 * A frame is a count with a code in its top two bits, a CRC-8, a page, an offset, and `count`
 * little-endian registers. An idle line ends it. */
#ifndef TC_DRIVERS_IO_LINK_H
#define TC_DRIVERS_IO_LINK_H

#include "drivers/bytes.h"
#include "drivers/port.h"

enum { TC_IO_MAX_REGISTERS = 22 }; /* ArduPilot's limit */

typedef enum { TC_IO_PENDING, TC_IO_DONE, TC_IO_REFUSED, TC_IO_FAILED } tc_io_outcome;

typedef struct {
    uint8_t page, offset, expected; /* of the request; a write expects no registers back */
    uint8_t polls;                  /* since the request */
    uint8_t received;               /* bytes in `reply` */
    uint8_t reply[4 + 2 * TC_IO_MAX_REGISTERS];
} tc_io_link;

void tc_io_link_open(void);
void tc_io_link_read(tc_io_link *link, uint8_t page, uint8_t offset, uint8_t count);
void tc_io_link_write(tc_io_link *link, uint8_t page, uint8_t offset, const uint16_t *values,
                      uint8_t count);

/* Prepares a write for the board to send if it faults. Should the fault have damaged that memory,
 * the CRC makes the IO ignore it. */
void tc_io_link_set_failsafe_write(uint8_t page, const uint16_t *values, uint8_t count);

/* Call once a millisecond after a request, until it is no longer pending: three times at most. */
tc_io_outcome tc_io_link_poll(tc_io_link *link);

static inline uint16_t tc_io_link_register(const tc_io_link *link, size_t index) {
    return tc_little_16(link->reply + 4 + 2 * index);
}

#endif
