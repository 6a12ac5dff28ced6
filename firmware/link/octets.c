#include "link/octets.h"

void tc_copy_octets(tc_octet *to, const tc_octet *from, size_t count) {
    for (; count >= 8U; count -= 8U, to += 8, from += 8) {
        tc_put32(to, tc_get32(from));
        tc_put32(to + 4, tc_get32(from + 4));
    }
    for (; count > 0U; count--) {
        *to++ = *from++;
    }
}

void tc_read_octets(tc_octet *to, tc_payload payload, size_t at, size_t count) {
    size_t done = 0;
    for (; done + 4U <= count; done += 4U) {
        tc_put32(to + done, tc_read32(payload, at + done));
    }
    for (; done < count; done++) {
        tc_put8(to + done, tc_read8(payload, at + done));
    }
}
