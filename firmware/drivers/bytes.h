/* Numbers in the byte streams of chips and receivers. */
#ifndef TC_DRIVERS_BYTES_H
#define TC_DRIVERS_BYTES_H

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

/* Removes the first `done` of `count` bytes, and returns how many are left. */
static inline uint8_t tc_drop_bytes(uint8_t *bytes, size_t count, size_t done) {
    for (size_t i = done; done != 0 && i < count; i++) {
        bytes[i - done] = bytes[i];
    }
    return (uint8_t)(count - done);
}

/* The CRCs of all bytes, from those of the bytes 128, 64 and so on down to 1: a CRC is linear. */
#define TC_CRC8_TABLE(...) {TC_CRC8_256(0, __VA_ARGS__)}
#define TC_CRC8_256(x, bit, ...) TC_CRC8_128(x, __VA_ARGS__), TC_CRC8_128((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_128(x, bit, ...) TC_CRC8_64(x, __VA_ARGS__), TC_CRC8_64((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_64(x, bit, ...) TC_CRC8_32(x, __VA_ARGS__), TC_CRC8_32((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_32(x, bit, ...) TC_CRC8_16(x, __VA_ARGS__), TC_CRC8_16((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_16(x, bit, ...) TC_CRC8_8(x, __VA_ARGS__), TC_CRC8_8((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_8(x, bit, ...) TC_CRC8_4(x, __VA_ARGS__), TC_CRC8_4((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_4(x, bit, ...) TC_CRC8_2(x, __VA_ARGS__), TC_CRC8_2((x) ^ (bit), __VA_ARGS__)
#define TC_CRC8_2(x, bit) (x), (x) ^ (bit)

/* A CRC-8 that starts at 0 and shifts left. */
static inline uint8_t tc_crc8(const uint8_t table[256], const uint8_t *bytes, size_t count) {
    uint8_t crc = 0;
    for (size_t i = 0; i < count; i++) {
        crc = table[crc ^ bytes[i]];
    }
    return crc;
}

#endif
