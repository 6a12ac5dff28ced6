/* Between a caller's floats and the core's fixed point. */
#ifndef TC_PACKAGE_FLOATS_H
#define TC_PACKAGE_FLOATS_H

#include "math/quaternion.h"
#include "math/real.h"
#include "tables/parameters.h"

TC_INLINE uint32_t tc_float_bits(float value) {
    const union {
        float value;
        uint32_t bits;
    } both = {value};
    return both.bits;
}

TC_INLINE float tc_float_from_bits(uint32_t bits) {
    const union {
        uint32_t bits;
        float value;
    } both = {bits};
    return both.value;
}

TC_INLINE float tc_float_from_fixed(int32_t fixed, int q) {
    return (float)fixed / (float)TC_ONE(q);
}

/* False if any value is not finite or does not fit. */
TC_INLINE bool tc_floats_to_fixed(int32_t *fixed, const float *values, int count, int q) {
    bool fits = true;
    for (int index = 0; index < count; index++) {
        fits = tc_real32_to_fixed(tc_float_bits(values[index]), q, &fixed[index]) && fits;
    }
    return fits;
}

TC_INLINE bool tc_floats_to_quaternion(int32_t unit[4], const float values[4]) {
    int32_t fixed[4];
    return tc_floats_to_fixed(fixed, values, 4, TC_Q_UNIT) && tc_quaternion_accept(unit, fixed);
}

TC_INLINE bool tc_float_suits(const tc_parameter_row *row, float value) {
    const int32_t rank = tc_real32_rank(tc_float_bits(value));
    return rank >= tc_real32_rank(row->minimum) && rank <= tc_real32_rank(row->maximum) &&
           (!row->whole || rank == tc_real32_rank(tc_float_bits((float)(int32_t)value)));
}

#endif
