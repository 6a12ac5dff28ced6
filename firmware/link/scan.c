#include "link/scan.h"

typedef struct {
    const tc_scanner *scanner;
    const tc_octet *octets;
    uint32_t size;
    bool last;
} chunk;

static tc_frame_status inspect(const chunk *in, uint32_t at, tc_frame *frame) {
    const size_t available = (size_t)(in->size - at);
    tc_frame_status status = tc_frame_header(frame, in->octets + at, available);
    if (status == TC_FRAME_FOUND) {
        status = tc_frame_verify(frame, in->octets + at, available, &in->scanner->dialect);
    }
    return status == TC_FRAME_SHORT && in->last ? TC_FRAME_ABSENT : status;
}

/* For a frame whose id is unknown: UNKNOWN if it is plausible, else ABSENT or SHORT. `clear` is the
 * offset up to which no valid frame starts; keeping it means that no octet is searched twice. */
static tc_frame_status judge_unknown(const chunk *in, uint32_t at, uint32_t size, uint32_t *clear) {
    const uint32_t end = at + size, next = end + in->scanner->prefix;
    if (next >= in->size && !in->last) {
        return TC_FRAME_SHORT;
    }
    const bool followed = next < in->size && tc_starts_frame(in->octets[next]);
    if (end > in->size || (end < in->size && !followed)) {
        return TC_FRAME_ABSENT;
    }
    for (*clear = *clear > at ? *clear : at + 1U; *clear < end; ++*clear) {
        tc_frame hidden;
        const tc_frame_status status =
            tc_starts_frame(in->octets[*clear]) ? inspect(in, *clear, &hidden) : TC_FRAME_ABSENT;
        if (status == TC_FRAME_FOUND || status == TC_FRAME_SHORT) {
            return status == TC_FRAME_FOUND ? TC_FRAME_ABSENT : TC_FRAME_SHORT;
        }
    }
    return TC_FRAME_UNKNOWN;
}

uint32_t tc_scan(tc_scanner *scanner, const tc_octet *octets, uint32_t size, bool last,
                 tc_found *found, uint32_t capacity) {
    const chunk in = {scanner, octets, size, last};
    uint32_t count = 0, clear = 0, at = scanner->prefix;
    while (at < size && count < capacity) {
        tc_found *next = &found[count];
        tc_frame_status status =
            tc_starts_frame(octets[at]) ? inspect(&in, at, &next->frame) : TC_FRAME_ABSENT;
        if (status == TC_FRAME_UNKNOWN) {
            status = judge_unknown(&in, at, next->frame.size, &clear);
        }
        if (status == TC_FRAME_SHORT) {
            break;
        }
        if (status == TC_FRAME_FOUND || status == TC_FRAME_UNKNOWN) {
            next->offset = at;
            next->verified = status == TC_FRAME_FOUND;
            count++;
            at += next->frame.size + scanner->prefix;
        } else {
            scanner->corrupt += status == TC_FRAME_CORRUPT;
            scanner->junk++;
            at++;
        }
    }
    scanner->used = at - scanner->prefix;
    if (last && at >= size) {
        scanner->junk += size - scanner->used;
        scanner->used = size;
    }
    return count;
}
