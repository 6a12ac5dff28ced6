/* Little-endian integers in arrays of octets, by shifts and masks, so that a cell may be
 * wider than 8 bits. A cell never holds more than 0xFF. */
#ifndef TC_LINK_OCTETS_H
#define TC_LINK_OCTETS_H

#include "math/fixed.h"
#include <stddef.h>

typedef uint_least8_t tc_octet;

TC_INLINE void tc_put8(tc_octet *at, uint32_t value) {
    at[0] = (tc_octet)(value & 0xFFU);
}

TC_INLINE void tc_put16(tc_octet *at, uint32_t value) {
    tc_put8(at, value);
    tc_put8(at + 1, value >> 8);
}

/* Compilers do not reliably merge the four octets, so a Cortex-M is told to. */
TC_INLINE void tc_put32(tc_octet *at, uint32_t value) {
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__ARMEL__)
    __builtin_memcpy(at, &value, 4);
#else
    tc_put16(at, value);
    tc_put16(at + 2, value >> 16);
#endif
}

TC_INLINE void tc_put64(tc_octet *at, uint64_t value) {
    tc_put32(at, (uint32_t)value);
    tc_put32(at + 4, (uint32_t)(value >> 32));
}

TC_INLINE uint32_t tc_get16(const tc_octet *at) {
    return (uint32_t)at[0] | (uint32_t)at[1] << 8;
}

TC_INLINE uint32_t tc_get32(const tc_octet *at) {
#if defined(__ARM_FEATURE_UNALIGNED) && defined(__ARMEL__)
    uint32_t value;
    __builtin_memcpy(&value, at, 4);
    return value;
#else
    return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
#endif
}

/* The two's-complement value of the low `bits` bits, 1 to 32. */
TC_INLINE int32_t tc_signed(uint32_t value, int bits) {
    const int64_t sign = (int64_t)1 << (bits - 1);
    return (int32_t)((value ^ sign) - sign);
}

/* A received payload. MAVLink 2 drops trailing zeros, so what lies past its end reads as zero. */
typedef struct {
    const tc_octet *octets;
    size_t length;
} tc_payload;

TC_INLINE uint32_t tc_read8(tc_payload payload, size_t at) {
    return at < payload.length ? payload.octets[at] : 0U;
}

TC_INLINE uint32_t tc_read16(tc_payload payload, size_t at) {
    return tc_read8(payload, at) | tc_read8(payload, at + 1U) << 8;
}

TC_INLINE uint32_t tc_read32(tc_payload payload, size_t at) {
    if (TC_UNLIKELY(at + 4U > payload.length)) {
        return at < payload.length ? tc_read16(payload, at) | tc_read8(payload, at + 2U) << 16 : 0U;
    }
    return tc_get32(payload.octets + at);
}

TC_INLINE uint64_t tc_read64(tc_payload payload, size_t at) {
    return tc_read32(payload, at) | (uint64_t)tc_read32(payload, at + 4U) << 32;
}

void tc_read_octets(tc_octet *to, tc_payload payload, size_t at, size_t count);

/* The two ranges do not overlap. */
void tc_copy_octets(tc_octet *to, const tc_octet *from, size_t count);

#endif
