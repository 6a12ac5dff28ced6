#include "mavlink_wire.h"

#include "link/sha256.h"

enum { UNKNOWN = -1 };

static int extra_of(uint32_t id) {
    static uint16_t extras[UINT16_MAX + 1]; /* plus 1 */
    for (size_t index = extras[0] ? SIZE_MAX : 0; index < tc_tercel_dialect.count; index++) {
        const uint32_t row = tc_tercel_dialect.rows[index];
        extras[row >> 8] = (row & 0xFF) + 1;
    }
    return id <= UINT16_MAX ? extras[id] - 1 : UNKNOWN;
}

static unsigned accumulate(unsigned sum, unsigned octet) {
    const unsigned mixed = ((octet ^ sum) ^ (octet ^ sum) << 4) & 0xFF;
    return (sum >> 8 ^ mixed << 8 ^ mixed << 3 ^ mixed >> 4) & 0xFFFF;
}

static uint16_t checksum(const uint8_t *frame, size_t end, int extra) {
    unsigned sum = 0xFFFF;
    for (size_t index = 1; index < end; index++) {
        sum = accumulate(sum, frame[index]);
    }
    return (uint16_t)accumulate(sum, (unsigned)extra);
}

void wire_take(script *from, wire_message *message) {
    message->id = take16(from);
    message->system = take8(from);
    message->length = (uint8_t)take_run(from, message->payload, TC_PAYLOAD_MAX);
}

size_t wire_pack(uint8_t frame[TC_FRAME_MAX], const wire_message *message, wire_form form) {
    const uint8_t low = (uint8_t)message->id, high = (uint8_t)(message->id >> 8);
    const uint8_t system = message->system, length = message->length, has = form == WIRE_SIGNED;
    const uint8_t v1[] = {0xFE, length, 0, system, 190, low};
    const uint8_t v2[] = {0xFD, length, has, 0, 0, system, 190, low, high, 0};
    const bool old = form == WIRE_V1 && high == 0;
    const size_t header = old ? sizeof v1 : sizeof v2, end = header + length;
    memcpy(frame, old ? v1 : v2, header);
    memcpy(frame + header, message->payload, length);
    const uint16_t sum = checksum(frame, end, extra_of(message->id));
    memcpy(frame + end, &sum, sizeof sum);
    memset(frame + end + sizeof sum, 0, TC_SIGNATURE_SIZE);
    return end + sizeof sum + (has ? TC_SIGNATURE_SIZE : 0);
}

void wire_sign(uint8_t *frame, size_t size, const uint32_t *key, uint8_t link, uint64_t stamp) {
    uint8_t *signature = frame + size - TC_SIGNATURE_SIZE;
    signature[0] = link;
    memcpy(signature + 1, &stamp, 6);
    tc_sha256 hash;
    for (tc_sha256_restart(&hash); !hash.done;) {
        tc_sha256_slice(&hash, key, frame, size - 6);
    }
    const uint32_t proof[] = {tc_swap_octets(hash.digest[0]), tc_swap_octets(hash.digest[1])};
    memcpy(signature + 7, proof, 6);
}

size_t wire_valid_size(const uint8_t *octets, size_t available) {
    const bool old = available >= 8 && octets[0] == 0xFE;
    if (!old && !(available >= 12 && octets[0] == 0xFD && octets[2] <= 1)) {
        return 0;
    }
    const int extra =
        extra_of(old ? octets[5] : (uint32_t)(octets[9] << 16 | octets[8] << 8 | octets[7]));
    const size_t end = (old ? 6U : 10U) + octets[1];
    const size_t size = end + 2 + (!old && octets[2] ? TC_SIGNATURE_SIZE : 0);
    const bool valid = extra != UNKNOWN && size <= available &&
                       checksum(octets, end, extra) == (octets[end + 1] << 8 | octets[end]);
    return valid ? size : 0;
}
