/* Any parameters that the table allows, and their conversion to settings. */
#ifndef PROOF_PARAMETERS_H
#define PROOF_PARAMETERS_H

#include "arithmetic.h"

#include "laws/setup.c"
#include "tables/parameters.c"

#define TINY UINT32_C(0x35800000) /* 2^-20 */

static uint32_t parameters[TC_PARAMETER_COUNT];

/* The bit patterns from one magnitude to another, in pieces that share an exponent. */
CUTS uint32_t any_magnitude(uint32_t least, uint32_t most) {
    const uint32_t bits = between(least, most);
    if (bits < TINY) {
        return cut(bits, TC_ONE(23));
    }
    const int64_t first = (int64_t)each(TINY >> 23, most >> 23) << 23;
    SUPPOSE(bits >= first && bits < first + TC_ONE(23));
    return bits;
}

/* A range that starts at 0 allows -0 too. */
CUTS uint32_t any_allowed(int index) {
    const tc_parameter_row *row = &tc_parameter_table[index];
    const bool has_zero = tc_real32_rank(row->minimum) <= 0;
    CHECK(tc_real32_rank(row->maximum) > 0);
    if (has_zero && entropy) {
        return REAL32_SIGN + any_magnitude(0, row->minimum % REAL32_SIGN);
    }
    return any_magnitude(has_zero ? 0 : row->minimum, row->maximum);
}

/* Every reading chooses afresh, which covers more than any one set of parameters could. Two
 * parameters shape everything else, so a harness chooses them once. */
/* Eva: -eva-slevel-function=tc_setup_fixed:1000,tc_setup_per_tick:1000 */
CUTS tc_real tc_setup_get_by_cases(const tc_setup *setup, int index) {
    uint32_t chosen[TC_PARAMETER_COUNT];
    const bool held = index == TC_LOOP_RATE || index == TC_AF_ROTORS;
    chosen[index] = held ? parameters[index] : any_allowed(index);
    return (tc_setup_get)(&(tc_setup){chosen}, index);
}

/* As tc_flight_configure() makes it, with a path for each binade of the loop rate. */
CUTS tc_setup any_setup(void) {
    static tc_real authority[3];
    for (int axis = 0; axis < 3; axis++) { /* 1/4 to 8192: wider than tc_setup allows */
        authority[axis] = (tc_real){between(TC_ONE(30), INT32_MAX), between(-32, -18)};
    }
    parameters[TC_LOOP_RATE] = any_allowed(TC_LOOP_RATE);
    const tc_real rate = tc_real_from_real32(parameters[TC_LOOP_RATE]);
    return (tc_setup){parameters, tc_real_divide(tc_real_whole(1), rate), authority, TC_NO_MISFIT};
}

#endif
