/* A formation's messages, TERCEL_BEACON and TERCEL_SLOT, for an autopilot or a bare member. */
#ifndef TC_LINK_FORMATION_H
#define TC_LINK_FORMATION_H

#include "laws/formation/member.h"
#include "link/request.h"

bool tc_handle_formation(const tc_request *request);

/* Sends the beacon on the radio's port, or in HIL on the simulator's. */
void tc_formation_broadcast(tc_link *link);

enum { TC_PACKET_OCTETS = TC_FRAME_OVERHEAD + TC_LENGTH_TERCEL_BEACON };

/* One frame, as a radio carries it. */
typedef struct {
    uint32_t size; /* octets in use */
    tc_octet octets[TC_PACKET_OCTETS];
} tc_packet;

/* Frames the member's beacon. The size is 0 unless the latest step made one. */
void tc_member_write(const tc_member *member, tc_packet *packet);

/* Anything but a valid frame of one of the two messages is ignored. */
void tc_member_read(tc_member *member, const tc_packet *packet);

#endif
