#include "link/frame.h"

enum { SIGNED = 1 }; /* the only incompatibility flag that MAVLink 2 defines */

/* The checksum is CRC-16/MCRF4XX: division by x^16 + x^12 + x^5 + 1, lowest bit first. Shifts by
 * 4, 11 and 16 stand for its lower terms. Call their sum u; then the quotient is the data times
 * 1 / (1 + u), and within 32 bits that is (1 + u) (1 + u^2) (1 + u^4). */
static inline TC_ALWAYS_INLINE uint32_t add_word(uint32_t sum, uint32_t word) {
    uint32_t quotient = sum ^ word;
    quotient ^= quotient << 4 ^ quotient << 11 ^ quotient << 16;
    quotient ^= quotient << 8 ^ quotient << 22;
    quotient ^= quotient << 16;
    return quotient >> 28 ^ quotient >> 21 ^ quotient >> 16;
}

/* The same for the first `count` octets of a word, 1 to 4: leading zeros leave no remainder. */
static inline TC_ALWAYS_INLINE uint32_t add_octets(uint32_t sum, uint32_t word, size_t count) {
    return (count == 1U ? sum >> 8 : 0U) ^ add_word(0, (sum ^ word) << (32U - 8U * count));
}

/* Covers all between the start octet and `end`, then the CRC extra. `end` is at least 4. */
static uint32_t checksum(const tc_octet *octets, size_t end, uint32_t row) {
    uint32_t sum = 0xFFFFU;
    const tc_octet *at = octets + 1;
    size_t left = end - 1U;
    for (; left >= 16U; left -= 16U, at += 16) {
        sum = add_word(add_word(sum, tc_get32(at)), tc_get32(at + 4));
        sum = add_word(add_word(sum, tc_get32(at + 8)), tc_get32(at + 12));
    }
    for (; left >= 4U; left -= 4U, at += 4) {
        sum = add_word(sum, tc_get32(at));
    }
    const uint32_t last_four = tc_get32(octets + end - 4U) >> 8 | row << 24;
    return add_octets(sum, last_four >> (24U - 8U * left), left + 1U);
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
        trailer = octets[2] == SIGNED ? TC_CHECKSUM_SIZE + TC_SIGNATURE_SIZE : TC_CHECKSUM_SIZE;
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

size_t tc_frame_finalize(tc_octet *octets, size_t length, uint32_t row, tc_sender *sender) {
    const tc_octet *payload = octets + TC_HEADER_V2;
    while (length > 4U && tc_get32(payload + length - 4U) == 0U) {
        length -= 4U;
    }
    while (length > 1U && payload[length - 1U] == 0U) {
        length--;
    }
    tc_put32(octets, TC_START_V2 | (uint32_t)length << 8 | (uint32_t)sender->signs << 16);
    tc_put8(octets + 4, sender->sequence++);
    tc_put8(octets + 5, sender->system);
    tc_put32(octets + 6, sender->component | (row & ~UINT32_C(0xFF)));
    const size_t end = TC_HEADER_V2 + length;
    tc_put16(octets + end, checksum(octets, end, row));
    return end + TC_CHECKSUM_SIZE;
}
