/* Numbers in the octet streams of chips and receivers. */
#ifndef TC_DRIVERS_OCTETS_H
#define TC_DRIVERS_OCTETS_H

#include <stddef.h>
#include <stdint.h>

#define TC_COUNT(array) (sizeof(array) / sizeof(array)[0])

static inline uint16_t tc_big_16(const uint8_t *at) {
    return (uint16_t)(at[0] << 8 | at[1]);
}

static inline uint16_t tc_little_16(const uint8_t *at) {
    return (uint16_t)(at[1] << 8 | at[0]);
}

static inline uint32_t tc_little_32(const uint8_t *at) {
    return (uint32_t)tc_little_16(at + 2) << 16 | tc_little_16(at);
}

/* Removes the first `done` of `count` octets, and returns how many are left. */
static inline uint8_t tc_drop_octets(uint8_t *octets, size_t count, size_t done) {
    for (size_t i = done; done != 0 && i < count; i++) {
        octets[i - done] = octets[i];
    }
    return (uint8_t)(count - done);
}

/* A CRC-8 that starts at 0 and shifts left. `table` holds the CRCs of the octets 0 to 15. */
static inline uint8_t tc_crc8(const uint8_t table[16], const uint8_t *octets, size_t count) {
    uint8_t crc = 0;
    for (size_t i = 0; i < count; i++) {
        crc ^= octets[i];
        crc = (uint8_t)(crc << 4 ^ table[crc >> 4]);
        crc = (uint8_t)(crc << 4 ^ table[crc >> 4]);
    }
    return crc;
}

#endif
