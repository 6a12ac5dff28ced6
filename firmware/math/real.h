/* Numbers as a mantissa and an exponent, in integer operations. They carry parameters from
 * MAVLink's REAL32 to the Q formats of settings, across any range of vehicle. An operation takes
 * some 50 instructions and errs by less than 8e-9 of its result. */
#ifndef TC_MATH_REAL_H
#define TC_MATH_REAL_H

#include "math/fixed.h"

/* mantissa 2^exponent. The mantissa is 0, or its magnitude is at least 2^30 and below 2^31. An
 * operand's exponent is within +-2^28, and every q below is within +-62. */
typedef struct {
    int32_t mantissa, exponent;
} tc_real;

/* 2 pi. */
#define TC_REAL_TURN ((tc_real){INT32_C(1686629713), -28})

/* The real number that `value` stands for in Qq. */
tc_real tc_real_from_wide(int64_t value, int32_t q);
tc_real tc_real_ratio(int32_t numerator, int32_t denominator);

TC_INLINE tc_real tc_real_whole(int32_t value) {
    return tc_real_from_wide(value, 0);
}

/* Writes x in Qq. If that does not fit, writes the nearest value that does and returns false. */
bool tc_real_to_fixed(tc_real x, int q, int32_t *fixed);

tc_real tc_real_add(tc_real a, tc_real b);
tc_real tc_real_subtract(tc_real a, tc_real b);
tc_real tc_real_multiply(tc_real a, tc_real b);
/* A zero b gives a value too large for any Q format. */
tc_real tc_real_divide(tc_real a, tc_real b);
bool tc_real_less(tc_real a, tc_real b);
tc_real tc_real_min(tc_real a, tc_real b);

/* Natural logarithms, within +-128. */
enum { TC_Q_LOG = 24 };

/* The logarithm of a positive x, and its inverse. Each errs by under 2e-7. Zero gives -64. */
int32_t tc_real_log(tc_real x);
tc_real tc_real_exp(int32_t logarithm);

/* IEEE 754 single-precision bit patterns. Denormals read as 0. */
TC_INLINE bool tc_real32_is_finite(uint32_t bits) {
    return (bits & UINT32_C(0x7F800000)) != UINT32_C(0x7F800000);
}

TC_INLINE bool tc_real32_is_nan(uint32_t bits) {
    return (bits & UINT32_C(0x7FFFFFFF)) > UINT32_C(0x7F800000);
}

/* An integer that sorts as the number does. NaNs sort beyond the infinities. */
TC_INLINE int32_t tc_real32_rank(uint32_t bits) {
    const int32_t magnitude = (int32_t)(bits & UINT32_C(0x7FFFFFFF));
    return (bits >> 31) != 0U ? -magnitude : magnitude;
}

/* A NaN or an infinity gives a value too large for any Q format. */
tc_real tc_real_from_real32(uint32_t bits);

/* False for a NaN, an infinity or a value that does not fit. */
TC_INLINE bool tc_real32_to_fixed(uint32_t bits, int q, int32_t *fixed) {
    return tc_real_to_fixed(tc_real_from_real32(bits), q, fixed);
}

uint32_t tc_real32_from_fixed(int32_t fixed, int q);

/* For 0, or a magnitude between 1e-9 and 1e27. */
TC_INLINE uint32_t tc_real32_from_real(tc_real x) {
    return tc_real32_from_fixed(x.mantissa, (int)-x.exponent);
}

#endif
