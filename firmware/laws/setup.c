#include "laws/setup.h"

tc_real tc_setup_get(const tc_setup *setup, int index) {
    return tc_real_from_real32(setup->parameters[index]);
}

tc_real tc_setup_per_tick(const tc_setup *setup, int index) {
    return tc_real_multiply(tc_setup_get(setup, index), setup->period);
}

int32_t tc_setup_fit(tc_setup *setup, tc_real value, int q, int index) {
    int32_t fixed;
    if (!tc_real_to_fixed(value, q, &fixed)) {
        tc_setup_refuse(setup, index);
    }
    return fixed;
}

int32_t tc_setup_fixed(tc_setup *setup, int index, int q) {
    return tc_setup_fit(setup, tc_setup_get(setup, index), q, index);
}

int32_t tc_setup_per_authority(tc_setup *setup, int index, int axis, int q) {
    return tc_setup_fit(setup, tc_real_divide(tc_setup_get(setup, index), setup->authority[axis]),
                        q, index);
}

void tc_setup_refuse(tc_setup *setup, int index) {
    if (setup->misfit == TC_NO_MISFIT) {
        setup->misfit = index;
    }
}
