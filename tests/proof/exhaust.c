/* Runs on the host, and prints how many of all possible inputs break each bound of lemmas.h. */
#include "lemmas.h"
#include <stdio.h>

#include "math/elementary.c"
#include "math/fixed.c"
#include "tables/lookup.c"

static bool reciprocal_holds(uint64_t x) {
    const int64_t result = tc_reciprocal((uint32_t)x);
    const uint64_t one = UINT64_C(1) << 62;
    return result > 0 && result * x <= one && (result + RECIPROCAL_SHORTFALL + 1) * x > one;
}

static bool root_holds(uint64_t x) {
    const uint64_t root = scaled_root((uint32_t)x), above = root + ROOT_SHORTFALL + 1;
    return root * root <= x << 30 && above * above > x << 30;
}

int main(void) {
    unsigned long reciprocals = 0, roots = 0;
    for (uint64_t x = UINT64_C(1) << 31; x <= UINT32_MAX; x++) {
        reciprocals += !reciprocal_holds(x);
    }
    for (uint64_t x = UINT64_C(1) << 30; x <= UINT32_MAX; x++) {
        roots += !root_holds(x);
    }
    printf("%lu %lu\n", reciprocals, roots);
}
