/* MAVLink framing. Versions 1 and 2 are read, version 2 is written, and signatures are left to
 * link/signing.h.
 *
 *   v1  FE length sequence system component id payload checksum[2]
 *   v2  FD length incompatible compatible sequence system component id[3] payload checksum[2]
 *       signature[13], if `incompatible` is 1 */
#ifndef TC_LINK_FRAME_H
#define TC_LINK_FRAME_H

#include "link/octets.h"

enum {
    TC_START_V1 = 0xFE,
    TC_START_V2 = 0xFD,
    TC_HEADER_V1 = 6,
    TC_HEADER_V2 = 10,
    TC_CHECKSUM_SIZE = 2,
    TC_SIGNATURE_SIZE = 13,
    TC_PAYLOAD_MAX = 255,
    TC_FRAME_OVERHEAD = TC_HEADER_V2 + TC_CHECKSUM_SIZE,
    TC_FRAME_MAX = TC_FRAME_OVERHEAD + TC_PAYLOAD_MAX + TC_SIGNATURE_SIZE
};

/* The messages that a reader knows. A message's row is its id << 8 | its CRC extra. The rows
 * ascend, and there is at least one. */
typedef struct {
    const uint32_t *rows;
    uint32_t count;
} tc_dialect;

typedef struct {
    uint32_t id;     /* of the message */
    uint16_t size;   /* octets in the whole frame */
    uint16_t header; /* octets before the payload: TC_HEADER_V1 or TC_HEADER_V2 */
    uint16_t length; /* octets in the payload */
    uint16_t sequence, system, component; /* the sender's */
} tc_frame;

typedef enum {
    TC_FRAME_FOUND,
    TC_FRAME_ABSENT,  /* no frame starts here */
    TC_FRAME_SHORT,   /* more octets are needed */
    TC_FRAME_UNKNOWN, /* its id is not in the dialect, so its checksum cannot be checked */
    TC_FRAME_CORRUPT  /* its checksum is wrong */
} tc_frame_status;

TC_INLINE bool tc_starts_frame(tc_octet octet) {
    return octet == TC_START_V2 || octet == TC_START_V1;
}

/* Reads the header of a frame that begins at octets[0]: FOUND, ABSENT or SHORT. */
tc_frame_status tc_frame_header(tc_frame *frame, const tc_octet *octets, size_t available);

/* Checks the frame behind a header: FOUND, UNKNOWN, SHORT or CORRUPT. After UNKNOWN or CORRUPT,
 * search on from octets[1], since the start may have been false and hide a true one. */
tc_frame_status tc_frame_verify(const tc_frame *frame, const tc_octet *octets, size_t available,
                                const tc_dialect *dialect);

/* What goes into the header of each frame that is sent. */
typedef struct {
    uint16_t sequence; /* of the next frame; the wire takes its low octet */
    uint16_t system, component;
    bool signs; /* then a frame is marked as signed, and the caller appends the signature */
} tc_sender;

/* Puts a header and a checksum round the `length` octets at octets[TC_HEADER_V2], drops their
 * trailing zeros, and returns the frame's size. `row` is the message's id << 8 | CRC extra. */
size_t tc_frame_finalize(tc_octet *octets, size_t length, uint32_t row, tc_sender *sender);

#endif
