/* Saturating, rounding Q arithmetic. A value in Qn is its integer divided by 2^n.
 *
 * Write each equation as a 64-bit sum of tc_wide() products and store it once, with tc_narrow().
 * Every result is rounded to nearest, with halves upward. */
#ifndef TC_MATH_FIXED_H
#define TC_MATH_FIXED_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#ifdef __GNUC__
#define TC_UNLIKELY(condition) __builtin_expect((condition), 0)
#define TC_NOINLINE __attribute__((noinline))
#define TC_ALWAYS_INLINE __attribute__((always_inline))
#define TC_UNROLL _Pragma("GCC unroll 9")
#else
#define TC_UNLIKELY(condition) (condition)
#define TC_NOINLINE
#define TC_ALWAYS_INLINE
#define TC_UNROLL
#endif

#ifndef TC_INLINE
#define TC_INLINE static inline TC_ALWAYS_INLINE
#endif

/* 1 in Qq, and numerator / denominator in Qq, as constants. */
#define TC_ONE(q) ((int32_t)1 << (q))
#define TC_RATIO(numerator, denominator, q)                                                        \
    ((int32_t)((((int64_t)(numerator) << (q)) + (denominator) / 2) / (denominator)))

#define TC_PI_Q29 INT32_C(1686629713)

/* Counts the results that their Q format could not hold. A limit that a law applies on purpose
 * (tc_clip, tc_clamp) is not counted. */
typedef struct {
    uint32_t count;
} tc_saturations;

TC_INLINE int64_t tc_wide(int32_t a, int32_t b) {
    return (int64_t)a * b;
}

/* x 2^shift, for adding a stored value to a sum of products. shift is 0 to 31. */
TC_INLINE int64_t tc_widen(int32_t x, int shift) {
    return x * ((int64_t)1 << shift);
}

/* wide / 2^shift, still 64 bits wide. shift is 0 to 62. */
TC_INLINE int64_t tc_round_wide(int64_t wide, int shift) {
    return (wide + (((int64_t)1 << shift) >> 1)) >> shift;
}

/* wide / 2^shift, where the caller knows that the result fits. */
TC_INLINE int32_t tc_round(int64_t wide, int shift) {
    return (int32_t)tc_round_wide(wide, shift);
}

/* wide / 2^shift, saturated and counted. */
TC_INLINE int32_t tc_narrow(int64_t wide, int shift, tc_saturations *saturations) {
    const int64_t result = tc_round_wide(wide, shift);
    if (TC_UNLIKELY(result != (int32_t)result)) {
        saturations->count++;
        return wide < 0 ? -INT32_MAX : INT32_MAX;
    }
    return (int32_t)result;
}

/* a b / 2^shift. */
TC_INLINE int32_t tc_multiply(int32_t a, int32_t b, int shift, tc_saturations *saturations) {
    return tc_narrow(tc_wide(a, b), shift, saturations);
}

/* a b / 2^32: the cheapest product, and one that cannot overflow. */
TC_INLINE int32_t tc_multiply_high(int32_t a, int32_t b) {
    return tc_round(tc_wide(a, b), 32);
}

TC_INLINE int32_t tc_add(int32_t a, int32_t b, tc_saturations *saturations) {
    return tc_narrow((int64_t)a + b, 0, saturations);
}

TC_INLINE int32_t tc_subtract(int32_t a, int32_t b, tc_saturations *saturations) {
    return tc_narrow((int64_t)a - b, 0, saturations);
}

TC_INLINE uint32_t tc_magnitude(int32_t x) {
    return x < 0 ? 0U - (uint32_t)x : (uint32_t)x;
}

TC_INLINE int32_t tc_min(int32_t a, int32_t b) {
    return a < b ? a : b;
}

TC_INLINE int32_t tc_max(int32_t a, int32_t b) {
    return a > b ? a : b;
}

/* |x|, for any x but INT32_MIN, which gives INT32_MAX. */
TC_INLINE int32_t tc_abs(int32_t x) {
    return x < 0 ? -tc_max(x, -INT32_MAX) : x;
}

TC_INLINE int32_t tc_clamp(int32_t x, int32_t low, int32_t high) {
    return tc_max(tc_min(x, high), low);
}

/* x within +-limit. limit is not negative. */
TC_INLINE int32_t tc_clip(int32_t x, int32_t limit) {
    return tc_clamp(x, -limit, limit);
}

/* wide / 2^shift within +-limit, however large wide is. */
TC_INLINE int32_t tc_narrow_clip(int64_t wide, int shift, int32_t limit) {
    const int64_t result = tc_round_wide(wide, shift);
    if (TC_UNLIKELY(result != (int32_t)result)) {
        return wide < 0 ? -limit : limit;
    }
    return tc_clip((int32_t)result, limit);
}

/* x is not zero. */
TC_INLINE int tc_leading_zeros(uint32_t x) {
#if defined(__GNUC__) && UINT_MAX == UINT32_MAX
    return __builtin_clz(x);
#else
    int zeros = 0;
    for (; x < UINT32_C(0x80000000); x <<= 1) {
        zeros++;
    }
    return zeros;
#endif
}

/* x is not zero. */
TC_INLINE int tc_leading_zeros_wide(uint64_t x) {
    const uint32_t high = (uint32_t)(x >> 32);
    return high != 0 ? tc_leading_zeros(high) : 32 + tc_leading_zeros((uint32_t)x);
}

#endif
