#include "link/frame.h"
#include "tables/checksum.h"

enum { SIGNED = 1 };

static inline TC_ALWAYS_INLINE uint32_t add_octet(uint32_t sum, uint32_t octet) {
    return sum >> 8 ^ tc_checksum_table[0][(sum ^ octet) & 0xFFU];
}

static inline TC_ALWAYS_INLINE uint32_t add_word(uint32_t sum, uint32_t word) {
    const uint32_t mixed = sum ^ word;
    return (uint32_t)tc_checksum_table[3][mixed & 0xFFU] ^
           tc_checksum_table[2][mixed >> 8 & 0xFFU] ^ tc_checksum_table[1][mixed >> 16 & 0xFFU] ^
           tc_checksum_table[0][mixed >> 24];
}

/* CRC-16/MCRF4XX of all between the start octet and `end`, then of the CRC extra. */
static uint32_t checksum(const tc_octet *octets, size_t end, uint32_t row) {
    uint32_t sum = 0xFFFFU;
    const tc_octet *at = octets + 1;
    size_t left = end - 1U;
    for (; left >= 8U; left -= 8U, at += 8) {
        sum = add_word(add_word(sum, tc_get32(at)), tc_get32(at + 4));
    }
    for (; left > 0U; left--) {
        sum = add_octet(sum, *at++);
    }
    return add_octet(sum, row & 0xFFU);
}

/* The last row whose id is not above `id`, or the first row. */
static uint32_t nearest_row(const tc_dialect *dialect, uint32_t id) {
    const uint32_t key = id << 8 | 0xFFU;
    const uint32_t *first = dialect->rows;
    for (uint32_t count = dialect->count; count > 1U; count -= count / 2U) {
        first += first[count / 2U] <= key ? count / 2U : 0U;
    }
    return *first;
}

tc_frame_status tc_frame_header(tc_frame *frame, const tc_octet *octets, size_t available) {
    if (available > 0U && !tc_starts_frame(octets[0])) {
        return TC_FRAME_ABSENT;
    }
    if (available < TC_HEADER_V1) {
        return TC_FRAME_SHORT;
    }
    const tc_octet *sender = octets + 2;
    uint16_t trailer = TC_CHECKSUM_SIZE;
    if (octets[0] == TC_START_V1) {
        frame->header = TC_HEADER_V1;
        frame->id = octets[5];
    } else if (octets[2] > SIGNED) {
        return TC_FRAME_ABSENT;
    } else if (available < TC_HEADER_V2) {
        return TC_FRAME_SHORT;
    } else {
        frame->header = TC_HEADER_V2;
        frame->id = tc_get32(octets + 6) >> 8;
        sender = octets + 4;
        trailer += octets[2] == SIGNED ? TC_SIGNATURE_SIZE : 0;
    }
    frame->length = octets[1];
    frame->size = (uint16_t)(frame->header + frame->length + trailer);
    frame->sequence = sender[0];
    frame->system = sender[1];
    frame->component = sender[2];
    return TC_FRAME_FOUND;
}

tc_frame_status tc_frame_verify(const tc_frame *frame, const tc_octet *octets, size_t available,
                                const tc_dialect *dialect) {
    const uint32_t row = nearest_row(dialect, frame->id);
    if (row >> 8 != frame->id) {
        return TC_FRAME_UNKNOWN;
    }
    if (available < frame->size) {
        return TC_FRAME_SHORT;
    }
    const size_t end = (size_t)frame->header + frame->length;
    return checksum(octets, end, row) == tc_get16(octets + end) ? TC_FRAME_FOUND : TC_FRAME_CORRUPT;
}

size_t tc_frame_seal(tc_octet *octets, size_t length, uint32_t row, tc_sender *sender) {
    const tc_octet *payload = octets + TC_HEADER_V2;
    while (length > 4U && tc_get32(payload + length - 4U) == 0U) {
        length -= 4U;
    }
    while (length > 1U && payload[length - 1U] == 0U) {
        length--;
    }
    tc_put32(octets, TC_START_V2 | (uint32_t)length << 8);
    tc_put8(octets + 4, sender->sequence++);
    tc_put8(octets + 5, sender->system);
    tc_put32(octets + 6, sender->component | (row & ~UINT32_C(0xFF)));
    const size_t end = TC_HEADER_V2 + length;
    tc_put16(octets + end, checksum(octets, end, row));
    return end + TC_CHECKSUM_SIZE;
}
