/* A ground station's side of MAVLink's framing. It is written apart from the firmware's. */
#ifndef FUZZ_MAVLINK_WIRE_H
#define FUZZ_MAVLINK_WIRE_H

#include "harness.h"
#include "tables/mavlink.h"

typedef enum { WIRE_V2, WIRE_V1, WIRE_SIGNED, WIRE_FORMS } wire_form;

typedef struct {
    uint32_t id;
    uint8_t system, length;
    uint8_t payload[TC_PAYLOAD_MAX];
} wire_message;

/* An id, a sender and a run of payload. */
void wire_take(script *from, wire_message *message);

/* Returns the size. The checksum is right if the id is known. A signature is left as zeros. */
size_t wire_pack(uint8_t frame[TC_FRAME_MAX], const wire_message *message, wire_form form);

/* Fills in the signature, with the firmware's own SHA-256. */
void wire_sign(uint8_t *frame, size_t size, const uint32_t *key, uint8_t link, uint64_t stamp);

/* The size of the known frame with a right checksum that starts here, or 0. */
size_t wire_valid_size(const uint8_t *octets, size_t available);

#endif
