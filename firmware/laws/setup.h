/* Turns parameters into settings: the one conversion from REAL32 to each Q format.
 *
 * A parameter within its range may still be unusable, as when a gain over a small vehicle's
 * authority overflows its format. The first such parameter is recorded as the `misfit`, and the
 * vehicle then refuses to arm and names it. Configuring goes on, so callers need no error path. */
#ifndef TC_LAWS_SETUP_H
#define TC_LAWS_SETUP_H

#include "math/real.h"
#include "tables/parameters.h"

enum { TC_NO_MISFIT = -1 };

typedef struct {
    const uint32_t *parameters; /* REAL32 bit patterns, by index */
    tc_real period;             /* s, of one tick */
    const tc_real *authority;   /* rad/s^2 that full torque gives, per axis: 0.5 to 8000 */
    int32_t misfit;             /* the first parameter found unusable, or TC_NO_MISFIT */
} tc_setup;

tc_real tc_setup_get(const tc_setup *setup, int index);

/* A parameter times the tick's period: a rate per second becomes a step, a frequency cycles per
 * sample. */
tc_real tc_setup_per_tick(const tc_setup *setup, int index);

/* A value in Qq. If it does not fit, this refuses the parameter `index`, from which it came. */
int32_t tc_setup_fit(tc_setup *setup, tc_real value, int q, int index);

/* The parameter itself in Qq. */
int32_t tc_setup_fixed(tc_setup *setup, int index, int q);

/* The parameter over an axis's authority, in Qq. */
int32_t tc_setup_per_authority(tc_setup *setup, int index, int axis, int q);

/* Records a parameter as the misfit, unless there already is one. */
void tc_setup_refuse(tc_setup *setup, int index);

#endif
