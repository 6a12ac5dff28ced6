#include "link/sha256.h"

enum { KEY_SIZE = 4 * TC_SHA256_KEY_WORDS, BLOCK_SIZE = 64, PADDING_MIN = 9, SLICES = 4 };

/* Fractions of the square roots of the first 8 primes, and of the cube roots of the first 64. */
static const uint32_t first_digest[8] = {0x6A09E667UL, 0xBB67AE85UL, 0x3C6EF372UL, 0xA54FF53AUL,
                                         0x510E527FUL, 0x9B05688CUL, 0x1F83D9ABUL, 0x5BE0CD19UL};
static const uint32_t constants[64] = {
    0x428A2F98UL, 0x71374491UL, 0xB5C0FBCFUL, 0xE9B5DBA5UL, 0x3956C25BUL, 0x59F111F1UL,
    0x923F82A4UL, 0xAB1C5ED5UL, 0xD807AA98UL, 0x12835B01UL, 0x243185BEUL, 0x550C7DC3UL,
    0x72BE5D74UL, 0x80DEB1FEUL, 0x9BDC06A7UL, 0xC19BF174UL, 0xE49B69C1UL, 0xEFBE4786UL,
    0x0FC19DC6UL, 0x240CA1CCUL, 0x2DE92C6FUL, 0x4A7484AAUL, 0x5CB0A9DCUL, 0x76F988DAUL,
    0x983E5152UL, 0xA831C66DUL, 0xB00327C8UL, 0xBF597FC7UL, 0xC6E00BF3UL, 0xD5A79147UL,
    0x06CA6351UL, 0x14292967UL, 0x27B70A85UL, 0x2E1B2138UL, 0x4D2C6DFCUL, 0x53380D13UL,
    0x650A7354UL, 0x766A0ABBUL, 0x81C2C92EUL, 0x92722C85UL, 0xA2BFE8A1UL, 0xA81A664BUL,
    0xC24B8B70UL, 0xC76C51A3UL, 0xD192E819UL, 0xD6990624UL, 0xF40E3585UL, 0x106AA070UL,
    0x19A4C116UL, 0x1E376C08UL, 0x2748774CUL, 0x34B0BCB5UL, 0x391C0CB3UL, 0x4ED8AA4AUL,
    0x5B9CCA4FUL, 0x682E6FF3UL, 0x748F82EEUL, 0x78A5636FUL, 0x84C87814UL, 0x8CC70208UL,
    0x90BEFFFAUL, 0xA4506CEBUL, 0xBEF9A3F7UL, 0xC67178F2UL};

static inline TC_ALWAYS_INLINE uint32_t rotate(uint32_t word, int bits) {
    return word >> bits | word << (32 - bits);
}

/* Sixteen rounds. The standard shifts a to h along in each; this rotates their indices instead,
 * which costs nothing once the loop is unrolled. */
static void run_rounds(uint32_t working[8], const uint32_t *schedule, const uint32_t *constant) {
    uint32_t v[8];
    TC_UNROLL
    for (unsigned at = 0; at < 8U; at++) {
        v[at] = working[at];
    }
    TC_NO_UNROLL
    for (const uint32_t *end = constant + 16; constant != end; constant += 8, schedule += 8) {
        TC_UNROLL
        for (unsigned round = 0; round < 8U; round++) {
            const uint32_t a = v[(8U - round) % 8U], b = v[(9U - round) % 8U];
            const uint32_t c = v[(10U - round) % 8U], e = v[(12U - round) % 8U];
            const uint32_t f = v[(13U - round) % 8U], g = v[(14U - round) % 8U];
            const uint32_t sum = v[(15U - round) % 8U] + constant[round] + schedule[round] +
                                 rotate(e ^ rotate(e, 5) ^ rotate(e, 19), 6) + (g ^ (e & (f ^ g)));
            v[(11U - round) % 8U] += sum;
            v[(15U - round) % 8U] =
                sum + rotate(a ^ rotate(a, 11) ^ rotate(a, 20), 2) + (b ^ ((a ^ b) & (b ^ c)));
        }
    }
    TC_UNROLL
    for (unsigned at = 0; at < 8U; at++) {
        working[at] = v[at];
    }
}

static inline TC_ALWAYS_INLINE void extend_half(uint32_t w[16], unsigned first) {
    TC_UNROLL
    for (unsigned at = first; at < first + 8U; at++) {
        const uint32_t early = w[(at + 1U) % 16U], late = w[(at + 14U) % 16U];
        w[at] += (rotate(early, 7) ^ rotate(early, 18) ^ early >> 3) + w[(at + 9U) % 16U] +
                 (rotate(late, 17) ^ rotate(late, 19) ^ late >> 10);
    }
}

/* Fills `words` from octets[at] on, with the padding's one bit after the last and then zeros. */
static void load(uint32_t *words, const uint32_t *end, const tc_octet *octets, size_t at,
                 size_t count) {
    for (; words != end && at + 4U <= count; at += 4U) {
        *words++ = tc_swap_octets(tc_get32(octets + at));
    }
    if (words != end && at <= count) {
        const uint32_t rest = tc_read32((tc_payload){octets, count}, at);
        *words++ = tc_swap_octets(rest | UINT32_C(0x80) << 8U * (count - at));
    }
    while (words != end) {
        *words++ = 0;
    }
}

void tc_sha256_slice(tc_sha256 *hash, const uint32_t key[TC_SHA256_KEY_WORDS],
                     const tc_octet *octets, size_t count) {
    const size_t block = hash->slices / SLICES, slice = hash->slices % SLICES;
    const bool last = (block + 1U) * BLOCK_SIZE >= KEY_SIZE + count + PADDING_MIN;
    uint32_t *schedule = hash->schedule;
    if (slice != 0U) {
        extend_half(schedule, 0);
        extend_half(schedule, 8);
    } else if (block == 0U) {
        TC_UNROLL
        for (unsigned at = 0; at < 8U; at++) {
            hash->digest[at] = hash->working[at] = first_digest[at];
            schedule[at] = key[at];
        }
        load(schedule + 8, schedule + 16, octets, 0, count);
    } else {
        load(schedule, schedule + 16, octets, block * BLOCK_SIZE - KEY_SIZE, count);
    }
    if (slice == 0U && last) {
        schedule[15] = UINT32_C(8) * (uint32_t)(KEY_SIZE + count);
    }
    run_rounds(hash->working, schedule, constants + 16U * slice);
    hash->slices++;
    if (slice != SLICES - 1U) {
        return;
    }
    TC_UNROLL
    for (unsigned at = 0; at < 8U; at++) {
        hash->working[at] = hash->digest[at] += hash->working[at];
    }
    hash->done = last;
}
