#include "link/reals.h"

bool tc_reals_to_fixed(int32_t *fixed, const uint32_t *reals, int count, int q) {
    int32_t values[4];
    for (int index = 0; index < count; index++) {
        if (!tc_real32_to_fixed(reals[index], q, &values[index])) {
            return false;
        }
    }
    for (int index = 0; index < count; index++) {
        fixed[index] = values[index];
    }
    return true;
}

void tc_reals_from_fixed(uint32_t *reals, const int32_t *fixed, int count, int q) {
    for (int index = 0; index < count; index++) {
        reals[index] = tc_real32_from_fixed(fixed[index], q);
    }
}

bool tc_real32_to_whole(uint32_t real32, int32_t *whole) {
    return tc_real32_to_fixed(real32, 0, whole) &&
           tc_real32_rank(real32) == tc_real32_rank(tc_real32_from_fixed(*whole, 0));
}
