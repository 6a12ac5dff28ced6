#include "math/fixed.h"

int32_t tc_saturate(int64_t wide, tc_saturations *saturations) {
    if (tc_fits(wide)) {
        return (int32_t)wide;
    }
    saturations->count++;
    return wide < 0 ? -INT32_MAX : INT32_MAX;
}
