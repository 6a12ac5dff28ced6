/* SHA-256 (FIPS 180-4), in slices short enough for the link's budget. */
#ifndef TC_LINK_SHA256_H
#define TC_LINK_SHA256_H

#include "link/octets.h"

enum { TC_SHA256_KEY_WORDS = 8, TC_SHA256_SLICE_COST = 660 };

typedef struct {
    uint32_t digest[8];    /* big-endian words */
    uint32_t working[8];   /* the standard's a to h */
    uint32_t schedule[16]; /* the message schedule for one slice */
    uint16_t slices;       /* done so far; four make a block */
    bool done;             /* then `digest` is the hash */
} tc_sha256;

TC_INLINE void tc_sha256_restart(tc_sha256 *hash) {
    hash->slices = 0;
    hash->done = false;
}

/* Does 16 rounds of the hash of `key` followed by `count` octets, at most 4,000, and sets `done`
 * after the last. Key and octets must stay the same from slice to slice. */
void tc_sha256_slice(tc_sha256 *hash, const uint32_t key[TC_SHA256_KEY_WORDS],
                     const tc_octet *octets, size_t count);

TC_INLINE uint32_t tc_swap_octets(uint32_t word) {
    return word << 24 | (word & 0xFF00U) << 8 | (word >> 8 & 0xFF00U) | word >> 24;
}

#endif
