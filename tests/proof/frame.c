/* Proves: link/frame.h link/frame.c */
/* Eva: -eva-slevel-function=checksum:100 -eva-min-loop-unroll=10 */
#include "values.h"

#include "link/frame.c"

enum { MOST_ROWS = 512 };

static tc_octet any_octet(void) {
    return between(0, 0xFF);
}

/* A read past what is available finds a cell that was never written, and so raises an alarm. */
APART void prove_header(void) {
    tc_octet octets[TC_HEADER_V2];
    tc_frame frame;
    for (size_t available = 0; available < TC_HEADER_V2; available++) {
        tc_frame_header(&frame, octets, available);
        octets[available] = any_octet();
    }
    tc_frame_header(&frame, octets, between(TC_HEADER_V2, (size_t)-1));
}

/* Eva: -eva-split-return-function=tc_frame_header:0 -eva-slevel-function=tc_frame_header:9 */
APART void verify(const tc_octet *octets, size_t least_size) {
    const uint32_t row = any_unsigned();
    const tc_dialect dialect = {&row, 1};
    tc_frame frame;
    if (tc_frame_header(&frame, octets, least_size) != TC_FRAME_FOUND) {
        return;
    }
    CHECK_WITHIN(frame.size, least_size, least_size + TC_SIGNATURE_SIZE);
    tc_frame_verify(&frame, NULL, between(0, least_size - 1U), &dialect);
    tc_frame_verify(&frame, octets, between(least_size, (size_t)-1), &dialect);
}

/* Every length of either version, in no more octets than it has without a signature. */
APART void prove_verify(void) {
    tc_octet octets[TC_FRAME_MAX];
    const bool first_version = each(0, 1);
    size_t size = 0;
    while (size < (first_version ? TC_HEADER_V1 : TC_HEADER_V2) + TC_CHECKSUM_SIZE) {
        octets[size++] = any_octet();
    }
    octets[0] = first_version ? TC_START_V1 : TC_START_V2;
    for (int length = 0; length <= TC_PAYLOAD_MAX; length++) {
        octets[1] = length;
        verify(octets, size);
        octets[size++] = any_octet();
    }
}

APART void prove_dialects(void) {
    uint32_t rows[MOST_ROWS];
    for (uint32_t count = 1; count <= MOST_ROWS; count++) {
        rows[count - 1U] = any_unsigned();
        nearest_row(&(tc_dialect){rows, count}, any_unsigned());
    }
}

static uint32_t checksum_by_cases(const tc_octet *octets, size_t end, uint32_t row) {
    return (checksum)(octets, pieces(end, TC_FRAME_MAX), row);
}

static void prove_seal(void) {
    tc_octet octets[TC_FRAME_OVERHEAD + TC_PAYLOAD_MAX];
    tc_sender sender = {between(0, UINT16_MAX), between(0, UINT16_MAX), between(0, UINT16_MAX),
                        between(0, 1)};
    //@ loop unroll TC_PAYLOAD_MAX;
    for (int i = 0; i < TC_PAYLOAD_MAX; i++) {
        octets[TC_HEADER_V2 + i] = any_octet();
    }
    tc_frame_finalize(octets, between(0, TC_PAYLOAD_MAX), any_unsigned(), &sender);
}
