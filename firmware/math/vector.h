/* Three-vectors as int32_t[3], and rotation matrices. Results may not alias inputs. */
#ifndef TC_MATH_VECTOR_H
#define TC_MATH_VECTOR_H

#include "math/elementary.h"

/* TC_Q_UNIT, with entries within +-1.3. Takes a vector from the body frame to the world frame. */
typedef struct {
    int32_t rows[3][3];
} tc_rotation;

TC_INLINE void tc_copy(int32_t *target, const int32_t *source, int count) {
    for (int i = 0; i < count; i++) {
        target[i] = source[i];
    }
}

/* The product of the two lengths, as integers, is below 2^63: true if either is a unit vector. */
TC_INLINE int64_t tc_dot(const int32_t a[3], const int32_t b[3]) {
    return tc_wide(a[0], b[0]) + tc_wide(a[1], b[1]) + tc_wide(a[2], b[2]);
}

/* a x b / 2^shift, for a shift of 0 to 31. */
TC_INLINE void tc_cross(int32_t result[3], const int32_t a[3], const int32_t b[3], int shift,
                        tc_saturations *saturations) {
    result[0] = tc_narrow(tc_wide(a[1], b[2]) - tc_wide(a[2], b[1]), shift, saturations);
    result[1] = tc_narrow(tc_wide(a[2], b[0]) - tc_wide(a[0], b[2]), shift, saturations);
    result[2] = tc_narrow(tc_wide(a[0], b[1]) - tc_wide(a[1], b[0]), shift, saturations);
}

/* In the vector's own format, and at most INT32_MAX. */
TC_INLINE int32_t tc_length(const int32_t v[3]) {
    return tc_sqrt_wide((uint64_t)tc_square(v[0]) + (uint64_t)tc_square(v[1]) +
                        (uint64_t)tc_square(v[2]));
}

/* Body to world. The vector keeps its format. */
TC_INLINE void tc_rotate(int32_t result[3], const tc_rotation *rotation, const int32_t v[3],
                         tc_saturations *saturations) {
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        result[i] = tc_narrow(tc_dot(rotation->rows[i], v), TC_Q_UNIT, saturations);
    }
}

/* World to body. The vector keeps its format. */
TC_INLINE void tc_rotate_back(int32_t result[3], const tc_rotation *rotation, const int32_t v[3],
                              tc_saturations *saturations) {
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int32_t column[3] = {rotation->rows[0][i], rotation->rows[1][i],
                                   rotation->rows[2][i]};
        result[i] = tc_narrow(tc_dot(column, v), TC_Q_UNIT, saturations);
    }
}

/* Writes v's direction in TC_Q_UNIT and returns its length. A zero vector gives zeros. */
int32_t tc_direction(int32_t direction[3], const int32_t v[3]);

/* Shortens v, in place, to a length of at most `limit`, from 0 to below 2^30. Returns whether it
 * had to. */
bool tc_limit_length(int32_t v[3], int32_t limit);

#endif
