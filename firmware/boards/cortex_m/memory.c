// Compilers call these to copy and clear structures, even in a freestanding program.
#include "math/fixed.h"

#include <stddef.h>
#include <stdint.h>

// Cortex-M3 and later load and store single words at any address.
typedef uint32_t __attribute__((may_alias, aligned(1))) word;

// Aligned words move several at a time.
typedef struct __attribute__((may_alias)) {
    uint32_t words[6];
} block;

void *memcpy(void *to, const void *from, size_t size) {
    uint8_t *out = to;
    const uint8_t *in = from;
    if ((((uintptr_t)out | (uintptr_t)in) & 3U) == 0) {
        TC_NO_UNROLL
        for (; size >= sizeof(block);
             size -= sizeof(block), out += sizeof(block), in += sizeof(block)) {
            *(block *)(void *)out = *(const block *)(const void *)in;
        }
    }
    TC_NO_UNROLL
    for (; size >= 4; size -= 4, out += 4, in += 4) {
        *(word *)out = *(const word *)in;
    }
    while (size-- > 0) {
        *out++ = *in++;
    }
    return to;
}

void *memset(void *to, int byte, size_t size) {
    uint8_t *out = to;
    const uint32_t pattern = (uint8_t)byte * 0x01010101U;
    // Most structures are small, so choosing a way into an unrolled loop costs more than it saves.
    TC_NO_UNROLL
    for (; size >= 16; size -= 16, out += 16) {
        word *words = (word *)out;
        words[0] = words[1] = words[2] = words[3] = pattern;
    }
    TC_NO_UNROLL
    for (; size >= 4; size -= 4, out += 4) {
        *(word *)out = pattern;
    }
    while (size-- > 0) {
        *out++ = (uint8_t)byte;
    }
    return to;
}
