#include "drivers/crsf.h"

#include "drivers/bytes.h"
#include "drivers/port.h"

enum { BAUD = 420000, CENTRE = 992, BYTES_PER_STEP = 64 };

/* A frame is a sync byte, the count of the bytes after the count, a type, a payload and a CRC. */
enum { SYNC, LENGTH, TYPE, PAYLOAD };
enum { CHANNELS = 0x16, MIN_LENGTH = 24, MAX_FRAME = 64 };
_Static_assert(sizeof((tc_crsf *)0)->buffer >= MAX_FRAME + BYTES_PER_STEP, "a step must fit");

static const uint8_t polynomial_d5[256] =
    TC_CRC8_TABLE(0xEF, 0x9D, 0xA4, 0x52, 0x29, 0xFE, 0x7F, 0xD5);

void tc_crsf_init(tc_crsf *receiver) {
    *receiver = (tc_crsf){0};
    tc_port_uart_open(TC_UART_RECEIVER, BAUD);
}

/* Eleven bits each, low bits first, in steps of 5/8 us. */
static void unpack(const uint8_t *packed, tc_radio *radio) {
    for (unsigned i = 0; i < TC_RADIO_CHANNELS; i++) {
        const uint8_t *at = packed + 11 * i / 8;
        const uint32_t value = ((uint32_t)at[2] << 16 | tc_little_16(at)) >> 11 * i % 8 & 0x7FF;
        radio->channels[i] = (uint16_t)((5 * value + 4) / 8 + 1500 - 5 * CENTRE / 8);
    }
    radio->fresh = true;
}

/* A frame may start with the usual sync byte, the broadcast address, or the address of the
 * handset, the receiver or the transmitter. */
static bool is_sync(uint8_t byte) {
    return byte == 0xC8 || byte == 0x00 || byte == 0xEA || byte == 0xEC || byte == 0xEE;
}

/* Other types are passed over. Later versions may add fields after the sixteen channels. */
static bool begins_channels(const uint8_t *frame) {
    return frame[TYPE] == CHANNELS && frame[LENGTH] >= MIN_LENGTH &&
           frame[LENGTH] <= MAX_FRAME - TYPE && is_sync(frame[SYNC]);
}

/* Returns how many bytes to discard from `start` on, or 0 to wait for more. After a false start
 * only one goes, since a true frame may begin within it. */
static size_t parse(tc_crsf *receiver, size_t start, size_t end) {
    const uint8_t *frame = receiver->buffer + start;
    if (end - start < PAYLOAD) {
        return 0;
    }
    const size_t size = TYPE + (size_t)frame[LENGTH];
    if (!begins_channels(frame)) {
        return 1;
    }
    if (end - start < size) {
        return 0;
    }
    if (tc_crc8(polynomial_d5, frame + TYPE, size - PAYLOAD) != frame[size - 1]) {
        return 1;
    }
    /* A frame that was whole in an earlier step, but hidden by a false start, is too old to fly. */
    if (start + size > receiver->received) {
        unpack(frame + PAYLOAD, &receiver->radio);
    }
    return size;
}

void tc_crsf_step(tc_crsf *receiver) {
    uint8_t *end = receiver->buffer + receiver->received;
    const size_t count =
        receiver->received + tc_port_uart_read(TC_UART_RECEIVER, end, BYTES_PER_STEP);
    size_t done = 0;
    for (size_t step = 1; step != 0; done += step) {
        step = parse(receiver, done, count);
    }
    receiver->received = tc_drop_bytes(receiver->buffer, count, done);
}
