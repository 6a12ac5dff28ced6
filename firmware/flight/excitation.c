#include "flight/excitation.h"

#define MOST_TORQUE TC_RATIO(1, 5, 27)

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
        const bool fits =
            tc_real_to_fixed(tc_real_divide(acceleration, setup->authority[axis]), 27, &share);
        excitation->size[axis] = fits ? tc_min(share, MOST_TORQUE) : MOST_TORQUE;
    }
    excitation->first = in_ticks(setup, tc_setup_get(setup, TC_EXCITE_AFTER), TC_EXCITE_AFTER);
    excitation->last =
        excitation->first + in_ticks(setup, tc_setup_get(setup, TC_EXCITE_TIME), TC_EXCITE_TIME);
    /* One chance in eight of a flip every 6 ms: the spectrum is even up to 7 Hz, then falls. */
    excitation->hold = in_ticks(setup, tc_real_ratio(6, 1000), TC_LOOP_RATE);
}

bool tc_excitation_step(tc_excitation *excitation, int32_t torque[3]) {
    if (excitation->ticks++ < excitation->first) {
        return false;
    }
    if (--excitation->held <= 0) {
        excitation->held = excitation->hold;
        /* The generator of Numerical Recipes. Only its top bits are random enough. */
        excitation->random = excitation->random * UINT32_C(1664525) + UINT32_C(1013904223);
        for (int axis = 0; axis < 3; axis++) {
            if (((excitation->random >> (29 - 3 * axis)) & 7U) == 0) {
                excitation->signs ^= 1 << axis;
            }
        }
    }
    for (int axis = 0; axis < 3; axis++) {
        const int32_t size = excitation->size[axis];
        const bool up = (excitation->signs & (1 << axis)) != 0;
        torque[axis] = tc_clip(torque[axis] + (up ? size : -size), TC_ONE(27));
    }
    return true;
}
