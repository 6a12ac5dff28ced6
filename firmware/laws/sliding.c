#include "laws/sliding.h"

enum { LEAK_TIME = 20 }; /* s */

tc_layer tc_layer_configure(tc_setup *setup, int index, int q) {
    const tc_real per_width = tc_real_divide(tc_real_whole(1), tc_setup_get(setup, index));
    return (tc_layer){tc_setup_fixed(setup, index, q),
                      tc_setup_fit(setup, per_width, TC_Q_PER_LAYER, index)};
}

int32_t tc_step_gain(tc_setup *setup, int index, tc_real scale, int q) {
    return tc_setup_fit(setup, tc_real_multiply(tc_setup_per_tick(setup, index), scale), q, index);
}

int32_t tc_weight_leak(tc_setup *setup) {
    return -tc_setup_fit(setup, setup->period, TC_Q_HIGH, TC_LOOP_RATE) / LEAK_TIME;
}

void tc_learn_leaky(int32_t *weights, const int32_t *basis, int count, int32_t step, int32_t leak) {
    for (int i = 0; i < count; i++) {
        /* The two are rounded together, because the leak alone may be below the last bit. */
        const int32_t change =
            tc_round(tc_wide(step, basis[i]) + tc_wide(leak, weights[i]), TC_Q_HIGH);
        weights[i] = tc_clip(weights[i] + change, TC_WEIGHT_LIMIT);
    }
}
