/* Finds every frame in a long run of octets: a log, or one chunk of a stream after another. */
#ifndef TC_LINK_SCAN_H
#define TC_LINK_SCAN_H

#include "link/frame.h"

typedef struct {
    uint32_t offset; /* of the start octet */
    tc_frame frame;
    /* 0 for an id outside the dialect. Its checksum cannot be checked, so it is listed
     * only if another start follows it and it hides no valid frame. */
    uint32_t verified;
} tc_found;

typedef struct {
    tc_dialect dialect;
    uint32_t prefix; /* octets before each frame that belong to it: 8 in a tlog, else 0 */
    uint32_t used;   /* octets that the last call dealt with; the next call starts there */
    /* Totals over all calls. */
    uint64_t corrupt; /* starts with a known id and a wrong checksum */
    uint64_t junk;    /* octets in no frame */
} tc_scanner;

/* Lists frames until `capacity` is reached or the octets run out, and returns how many. `last` says
 * that no more will come, so that an unfinished frame is junk. `size` is below 2^31, and fits a
 * size_t. */
uint32_t tc_scan(tc_scanner *scanner, const tc_octet *octets, uint32_t size, bool last,
                 tc_found *found, uint32_t capacity);

#endif
