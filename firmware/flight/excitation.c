#include "flight/excitation.h"

#include "math/elementary.h"

/* The law needs the rest of the authority to go on flying. */
#define MAX_AMPLITUDE TC_PERCENT(20, TC_Q_TORQUE)

/* Every 6 ms, each sign flips if three random bits are all zero. That gives a spectrum which is
 * flat up to 7 Hz and then falls. */
enum { DRAW_PERIOD_MS = 6, DRAW_BITS = 3 };

static int32_t in_ticks(tc_setup *setup, tc_real seconds, int blame) {
    return tc_setup_fit(setup, tc_real_divide(seconds, setup->period), 0, blame);
}

void tc_excitation_configure(tc_excitation *excitation, tc_setup *setup) {
    const tc_real acceleration = tc_setup_get(setup, TC_EXCITE_ACCEL);
    *excitation = (tc_excitation){0};
    if (acceleration.mantissa == 0) {
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        int32_t share;
        const bool fits = tc_real_to_fixed(tc_real_divide(acceleration, setup->authority[axis]),
                                           TC_Q_TORQUE, &share);
        excitation->amplitude[axis] = fits ? tc_min(share, MAX_AMPLITUDE) : MAX_AMPLITUDE;
    }
    excitation->start = in_ticks(setup, tc_setup_get(setup, TC_EXCITE_AFTER), TC_EXCITE_AFTER);
    excitation->end =
        excitation->start + in_ticks(setup, tc_setup_get(setup, TC_EXCITE_TIME), TC_EXCITE_TIME);
    excitation->draw_period = in_ticks(setup, tc_real_ratio(DRAW_PERIOD_MS, 1000), TC_LOOP_RATE);
}

bool tc_excitation_step(tc_excitation *excitation, int32_t scale, int32_t torque[3]) {
    if (excitation->ticks++ < excitation->start) {
        return false;
    }
    if (--excitation->until_draw <= 0) {
        excitation->until_draw = excitation->draw_period;
        /* The linear congruential generator of Numerical Recipes. Only its top bits are random
         * enough. */
        excitation->random = excitation->random * UINT32_C(1664525) + UINT32_C(1013904223);
        for (int axis = 0; axis < 3; axis++) {
            const uint32_t bits = excitation->random >> (32 - DRAW_BITS - DRAW_BITS * axis);
            if (bits % (1U << DRAW_BITS) == 0) {
                excitation->signs ^= 1 << axis;
            }
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        tc_saturations ignored = {0};
        const int32_t told = excitation->amplitude[axis];
        const int32_t amplitude =
            scale == TC_ONE(TC_Q_THRUST) ? told : tc_divide(told, scale, TC_Q_THRUST, &ignored);
        const bool positive = (excitation->signs & (1 << axis)) != 0;
        torque[axis] =
            tc_clip(torque[axis] + (positive ? amplitude : -amplitude), TC_ONE(TC_Q_TORQUE));
    }
    return true;
}
