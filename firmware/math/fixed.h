/* Saturating, rounding Q arithmetic. A value in Qn is its integer divided by 2^n.
 *
 * Write each equation as a 64-bit sum of tc_wide() products and store it once, with tc_narrow().
 * Every result is rounded to nearest, with halves upward, so a sum must stay half a unit of the
 * result below 2^63.
 *
 * The format of a product is the sum of its factors' formats. Write a shift as the formats going in
 * less the format coming out, so that it can be checked against the operands beside it:
 *
 *     torque = tc_multiply(gain, rate, Q_GAIN + TC_Q_RATE - TC_Q_TORQUE, saturations);
 *
 * The standard formats, TC_Q_..., are declared in generate/tables/formats.toml. */
#ifndef TC_MATH_FIXED_H
#define TC_MATH_FIXED_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "math/constants.h"

#ifdef __GNUC__
#define TC_UNLIKELY(condition) __builtin_expect((condition), 0)
#define TC_NOINLINE __attribute__((noinline))
#define TC_ALWAYS_INLINE __attribute__((always_inline))
#define TC_UNROLL _Pragma("GCC unroll 9")
#define TC_UNROLL_TABLE _Pragma("GCC unroll 64") /* for a loop over a constant table */
#define TC_NO_UNROLL _Pragma("GCC unroll 1")
#else
#define TC_NO_UNROLL
#define TC_UNLIKELY(condition) (condition)
#define TC_NOINLINE
#define TC_ALWAYS_INLINE
#define TC_UNROLL
#define TC_UNROLL_TABLE
#endif

#ifndef TC_INLINE
#define TC_INLINE static inline TC_ALWAYS_INLINE
#endif

/* Counts the results that their Q format could not hold. A limit that a law applies on purpose
 * (tc_clip, tc_clamp) is not counted. */
typedef struct {
    uint32_t count;
} tc_saturations;

/* The nearest 32-bit value. Counts one saturation if that is another value. */
int32_t tc_saturate(int64_t wide, tc_saturations *saturations);

TC_INLINE int64_t tc_wide(int32_t a, int32_t b) {
    return (int64_t)a * b;
}

TC_INLINE int64_t tc_square(int32_t x) {
    return (int64_t)x * x;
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
#if defined(__GNUC__) && defined(__thumb2__)
    /* The bit shifted out last is the rounding carry: two instructions where C gives four. */
    if (__builtin_constant_p(shift) && shift > 0 && shift < 32) {
        int32_t result;
        __asm__("lsrs %0, %1, %3\n\tadc %0, %0, %2, lsl %4"
                : "=&r"(result)
                : "r"((uint32_t)wide), "r"((int32_t)(wide >> 32)), "i"(shift), "i"(32 - shift)
                : "cc");
        return result;
    }
#endif
    return (int32_t)tc_round_wide(wide, shift);
}

TC_INLINE bool tc_fits(int64_t wide) {
#ifdef __GNUC__ /* which defines the conversion of a value that does not fit */
    return wide == (int32_t)wide;
#else
    return wide >= INT32_MIN && wide <= INT32_MAX;
#endif
}

/* True only if wide / 2^shift fits 32 bits, judged cheaply from the high word: it may be false for
 * a result of 2^30 or more. */
TC_INLINE bool tc_surely_fits(int64_t wide, int shift) {
    if (shift < 2 || shift > 32) {
        return tc_fits(tc_round_wide(wide, shift));
    }
    return (uint32_t)(wide >> 32) + (UINT32_C(1) << (shift - 2)) < UINT32_C(1) << (shift - 1);
}

/* wide / 2^shift, saturated and counted. */
TC_INLINE int32_t tc_narrow(int64_t wide, int shift, tc_saturations *saturations) {
    if (TC_UNLIKELY(!tc_surely_fits(wide, shift))) {
        return tc_saturate(tc_round_wide(wide, shift), saturations);
    }
    return tc_round(wide, shift);
}

/* a b / 2^shift. */
TC_INLINE int32_t tc_multiply(int32_t a, int32_t b, int shift, tc_saturations *saturations) {
    return tc_narrow(tc_wide(a, b), shift, saturations);
}

/* A factor in this format lies within +-0.5, and tc_multiply_high() by it keeps the
 * other's format. */
enum { TC_Q_HIGH = 32 };

/* a b / 2^32: the cheapest product, and one that cannot overflow. */
TC_INLINE int32_t tc_multiply_high(int32_t a, int32_t b) {
    return tc_round(tc_wide(a, b), TC_Q_HIGH);
}

TC_INLINE int32_t tc_add(int32_t a, int32_t b, tc_saturations *saturations) {
#ifdef __GNUC__
    int32_t sum;
    if (!TC_UNLIKELY(__builtin_add_overflow(a, b, &sum))) {
        return sum;
    }
#endif
    return tc_saturate((int64_t)a + b, saturations);
}

TC_INLINE int32_t tc_subtract(int32_t a, int32_t b, tc_saturations *saturations) {
#ifdef __GNUC__
    int32_t difference;
    if (!TC_UNLIKELY(__builtin_sub_overflow(a, b, &difference))) {
        return difference;
    }
#endif
    return tc_saturate((int64_t)a - b, saturations);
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

/* |x| > limit, for a limit that is not negative. */
TC_INLINE bool tc_exceeds(int32_t x, int32_t limit) {
    return (uint32_t)x + (uint32_t)limit > 2U * (uint32_t)limit;
}

TC_INLINE int32_t tc_clamp(int32_t x, int32_t low, int32_t high) {
    return tc_max(tc_min(x, high), low);
}

/* x within +-limit, for a limit that is not negative. Cheaper than tc_clamp when x is inside. */
TC_INLINE int32_t tc_clip(int32_t x, int32_t limit) {
    if (TC_UNLIKELY(tc_exceeds(x, limit))) {
        return x < 0 ? -limit : limit;
    }
    return x;
}

/* wide / 2^shift within +-limit, for a limit that is not negative. */
TC_INLINE int32_t tc_narrow_clip(int64_t wide, int shift, int32_t limit) {
    if (TC_UNLIKELY(!tc_surely_fits(wide, shift))) {
        const int64_t result = tc_round_wide(wide, shift);
        return result > limit ? limit : result < -limit ? -limit : (int32_t)result;
    }
    return tc_clip(tc_round(wide, shift), limit);
}

/* x within -2^bits to 2^bits - 1, which is one instruction on a Cortex-M. bits is 1 to 30. For an x
 * in Qq, q bits give a limit of +-1, q + 1 bits a limit of +-2, and so on. */
TC_INLINE int32_t tc_confine(int32_t x, int bits) {
    return tc_clamp(x, -TC_ONE(bits), TC_ONE(bits) - 1);
}

/* wide / 2^shift, confined likewise, however large wide is. shift is 2 to 32. */
TC_INLINE int32_t tc_narrow_confine(int64_t wide, int shift, int bits) {
    if (TC_UNLIKELY(!tc_surely_fits(wide, shift))) {
        return wide < 0 ? -TC_ONE(bits) : TC_ONE(bits) - 1;
    }
    return tc_confine(tc_round(wide, shift), bits);
}

/* x must not be zero, here and below. */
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

TC_INLINE int tc_leading_zeros_wide(uint64_t x) {
    const uint32_t high = (uint32_t)(x >> 32);
    return high != 0 ? tc_leading_zeros(high) : 32 + tc_leading_zeros((uint32_t)x);
}

#endif
