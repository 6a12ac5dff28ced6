/* Constants in a Q format, written as their physical values.
 *
 * Each macro is an integer constant expression, so the compiler folds it, and the bits do not
 * depend on its floating point. Results are rounded to nearest and must fit 32 bits. No argument
 * may be negative: put the sign in front of the macro. */
#ifndef TC_MATH_CONSTANTS_H
#define TC_MATH_CONSTANTS_H

#include <stdint.h>

#include "tables/formats.h"

#define TC_ONE(q) ((int32_t)1 << (q))
#define TC_WHOLE(count, q) ((count) * TC_ONE(q))
#define TC_RATIO(numerator, denominator, q)                                                        \
    ((int32_t)((((int64_t)(numerator) << (q)) + (denominator) / 2) / (denominator)))
#define TC_PERCENT(count, q) TC_RATIO(count, 100, q)

/* Thousandths of the format's unit: millimetres, milliseconds or milliradians. */
#define TC_MILLI(count, q) TC_RATIO(count, 1000, q)

/* Up to 7,000 whole degrees as radians, or degrees a second as rad/s. q is at most 55. */
#define TC_DEGREES(count, q) ((int32_t)((((count) * TC_DEGREE_Q56 >> (55 - (q))) + 1) >> 1))
#define TC_DEGREE_Q56 INT64_C(1257642267027278) /* pi / 180 */

/* 1 / x in Qq, for a constant x in Qx_q. The two formats add up to 62 at most. */
#define TC_RECIPROCAL(x, x_q, q) TC_RATIO(1, x, (x_q) + (q))

/* Standard gravity in m/s^2, and its inverse. */
#define TC_GRAVITY(q) TC_RATIO(980665, 100000, q)
#define TC_PER_GRAVITY(q) TC_RATIO(100000, 980665, q)

/* The same in their usual formats, and pi as an angle. */
#define TC_GRAVITY_Q22 TC_GRAVITY(TC_Q_ACCELERATION)
#define TC_PER_GRAVITY_Q32 TC_PER_GRAVITY(32)
#define TC_PI_Q29 TC_DEGREES(180, TC_Q_ANGLE)

#endif
