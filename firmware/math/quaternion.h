/* Unit quaternions as int32_t[4] in TC_Q_UNIT, scalar first, turning the body frame into the world
 * frame. Only tc_quaternion_accept() takes one longer than 1.01. Results may not alias inputs. */
#ifndef TC_MATH_QUATERNION_H
#define TC_MATH_QUATERNION_H

#include "math/vector.h"

TC_INLINE void tc_quaternion_multiply(int32_t result[4], const int32_t a[4], const int32_t b[4]) {
    const int32_t w = a[0], x = a[1], y = a[2], z = a[3];
    result[0] = tc_round(
        tc_wide(w, b[0]) + tc_wide(-x, b[1]) + tc_wide(-y, b[2]) + tc_wide(-z, b[3]), TC_Q_UNIT);
    result[1] = tc_round(tc_wide(w, b[1]) + tc_wide(x, b[0]) + tc_wide(y, b[3]) + tc_wide(-z, b[2]),
                         TC_Q_UNIT);
    result[2] = tc_round(tc_wide(w, b[2]) + tc_wide(-x, b[3]) + tc_wide(y, b[0]) + tc_wide(z, b[1]),
                         TC_Q_UNIT);
    result[3] = tc_round(tc_wide(w, b[3]) + tc_wide(x, b[2]) + tc_wide(-y, b[1]) + tc_wide(z, b[0]),
                         TC_Q_UNIT);
}

/* conj(from) to: how `to` is turned from `from`, the short way round, so that result[0] >= 0. Its
 * vector part read in TC_Q_ANGLE is the usual attitude error, 2 sin(angle / 2) along the axis. */
TC_INLINE void tc_quaternion_between(int32_t result[4], const int32_t from[4],
                                     const int32_t to[4]) {
    const int32_t conjugate[4] = {from[0], -from[1], -from[2], -from[3]};
    tc_quaternion_multiply(result, conjugate, to);
    if (result[0] < 0) {
        TC_UNROLL
        for (int i = 0; i < 4; i++) {
            result[i] = -result[i];
        }
    }
}

TC_INLINE void tc_rotation_from_quaternion(tc_rotation *rotation, const int32_t q[4]) {
    /* Each product is doubled, by a shift of one less. A doubled square reaches 2, which the format
     * cannot hold, so it is offset by 1/2. Two such offsets make the 1 on the diagonal. */
    const int shift = TC_Q_UNIT - 1;
    const int64_t quarter = (int64_t)1 << (2 * TC_Q_UNIT - 2);
    const int32_t w = q[0], x = q[1], y = q[2], z = q[3];
    const int32_t xx = tc_round(tc_square(x) - quarter, shift);
    const int32_t yy = tc_round(tc_square(y) - quarter, shift);
    const int32_t zz = tc_round(tc_square(z) - quarter, shift);
    const int32_t xy = tc_round(tc_wide(x, y), shift), wz = tc_round(tc_wide(w, z), shift);
    const int32_t xz = tc_round(tc_wide(x, z), shift), wy = tc_round(tc_wide(w, y), shift);
    const int32_t yz = tc_round(tc_wide(y, z), shift), wx = tc_round(tc_wide(w, x), shift);
    *rotation = (tc_rotation){{
        {-yy - zz, xy - wz, xz + wy},
        {xy + wz, -xx - zz, yz - wx},
        {xz - wy, yz + wx, -xx - yy},
    }};
}

/* Writes `candidate` at unit length, if its length is within 5 % of 1. Otherwise writes nothing
 * and returns false. Any four integers may be offered. */
bool tc_quaternion_accept(int32_t result[4], const int32_t candidate[4]);

/* rad: the most that tc_quaternion_turn() takes about each axis. */
#define TC_QUATERNION_MAX_TURN TC_MILLI(400, TC_Q_UNIT)

/* Turns q in place by a body-frame rotation vector in rad, TC_Q_UNIT, with parts within +-0.4. The
 * angle errs by its fifth power over 480. */
void tc_quaternion_turn(int32_t q[4], const int32_t rotation[3]);

/* Euler angles are roll, pitch and yaw in TC_Q_ANGLE, applied in the order yaw, pitch, roll. */
void tc_quaternion_from_euler(int32_t q[4], const int32_t angles[3]);
void tc_euler_from_rotation(int32_t angles[3], const tc_rotation *rotation);

#endif
