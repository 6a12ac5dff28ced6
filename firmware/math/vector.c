#include "math/vector.h"

/* Returns the length. The largest part has a magnitude of 2^29 to 2^30, and none is +2^30. */
static int32_t divide_by_length(int32_t direction[3], const int32_t scaled[3]) {
    const int32_t length = tc_length(scaled);
    const int spare =
        tc_leading_zeros((uint32_t)length); /* 1 or 2, so it also equals 2^(spare - 1) */
    const int32_t reciprocal = tc_reciprocal((uint32_t)length << spare);
    for (int i = 0; i < 3; i++) {
        direction[i] = tc_round(tc_wide(scaled[i] * spare, reciprocal), 31);
    }
    return length;
}

int32_t tc_direction(int32_t direction[3], const int32_t v[3]) {
    const uint32_t bits = tc_magnitude(v[0]) | tc_magnitude(v[1]) | tc_magnitude(v[2]);
    if (bits == 0) {
        tc_copy(direction, v, 3);
        return 0;
    }
    /* Scaled to 30 bits first, a short vector gives as exact a direction as a long one. */
    const int zeros = tc_leading_zeros(bits);
    int32_t scaled[3];
    for (int i = 0; i < 3; i++) {
        scaled[i] = zeros < 2 ? v[i] >> (2 - zeros) : v[i] * TC_ONE(zeros - 2);
    }
    return tc_narrow_clip(tc_widen(divide_by_length(direction, scaled), 2), zeros, INT32_MAX);
}

bool tc_limit_length(int32_t v[3], int32_t limit) {
    if (tc_length(v) <= limit) {
        return false;
    }
    int32_t direction[3];
    tc_direction(direction, v);
    for (int i = 0; i < 3; i++) {
        v[i] = tc_round(tc_wide(direction[i], limit), TC_Q_UNIT);
    }
    return true;
}
