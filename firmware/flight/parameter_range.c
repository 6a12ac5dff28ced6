#include "flight/parameter_range.h"

uint32_t tc_parameter_nearest(int index, tc_real value) {
    const tc_parameter_row *row = &tc_parameter_table[index];
    const uint32_t real32 = tc_real32_from_real(value);
    if (tc_real32_rank(real32) < tc_real32_rank(row->minimum)) {
        return row->minimum;
    }
    return tc_real32_rank(real32) > tc_real32_rank(row->maximum) ? row->maximum : real32;
}
