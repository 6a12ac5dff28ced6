/* Proves: link/scan.c */
#include "values.h"

#include "link/scan.c"

enum { LONGEST = 30000, ROOM = 64 };

static tc_octet cells[LONGEST];

/*@ requires \valid_read(octets + (0 .. count - 1)); assigns \nothing; */
void check_readable(const tc_octet *octets, size_t count);

/* These two do all that frame.c's proof allows the real ones to do. */
static tc_frame_status tc_frame_header_by_lemma(tc_frame *frame, const tc_octet *octets,
                                                size_t available) {
    check_readable(octets, available < TC_HEADER_V2 ? available : TC_HEADER_V2);
    frame->size = between(TC_HEADER_V1 + TC_CHECKSUM_SIZE, TC_FRAME_MAX);
    return entropy ? TC_FRAME_FOUND : entropy ? TC_FRAME_ABSENT : TC_FRAME_SHORT;
}

static tc_frame_status tc_frame_verify_by_lemma(const tc_frame *frame, const tc_octet *octets,
                                                size_t available, const tc_dialect *dialect) {
    check_readable(octets, available < TC_FRAME_MAX ? available : TC_FRAME_MAX);
    return entropy ? TC_FRAME_FOUND : between(TC_FRAME_SHORT, TC_FRAME_CORRUPT);
}

/* Each place near the end on a path of its own. */
APART tc_frame_status inspect_anywhere(const chunk *in, tc_frame *frame) {
    const uint32_t at = between(0, in->size - 1U);
    return (inspect)(in, at + TC_FRAME_MAX < in->size ? at : pieces(at, TC_FRAME_MAX), frame);
}

static tc_frame_status inspect_by_cases(const chunk *in, uint32_t at, tc_frame *frame) {
    static tc_frame seen;
    CHECK(at < in->size);
    const tc_frame_status status = inspect_anywhere(in, &seen);
    *frame = seen;
    return status;
}

APART void prove_scan(void) {
    static const uint16_t sizes[] = {0, 1, 2, 7, 8, 9, 17, 279, 280, 281, 300, LONGEST};
    const uint32_t size = sizes[each(0, 11)];
    tc_scanner scanner = {.prefix = 8 * each(0, 1), .corrupt = entropy, .junk = entropy};
    static tc_found found[ROOM];
    cells[between(0, LONGEST - 1)] = between(0, 0xFF);
    tc_scan(&scanner, cells + LONGEST - size, size, entropy != 0, found, ROOM);
}
