#include "laws/formation/wing_model.h"

#define COLUMNS_PER_RADIAN_Q19 INT32_C(2670177) /* 32 / 2 pi */

void tc_wing_model_read(int32_t rates[2], const tc_wing_model *model, int32_t airspeed,
                        int32_t heading) {
    const int32_t down =
        tc_clamp(tc_narrow_clip(tc_wide(airspeed - model->least_speed, model->rows_per_speed), 16,
                                INT32_MAX),
                 0, (TC_WING_SPEEDS - 1) * TC_ONE(16) - 1);
    const uint32_t round = (uint32_t)tc_multiply_high(heading, COLUMNS_PER_RADIAN_Q19);
    const int row = (int)(down >> 16), column = (int)((round >> 16) % TC_WING_HEADINGS);
    const int next = (column + 1) % TC_WING_HEADINGS;
    const int32_t faster = down & INT32_C(0xFFFF), turned = (int32_t)(round & 0xFFFFU) / 4;
    TC_UNROLL
    for (int rate = 0; rate < 2; rate++) {
        int32_t edges[2]; /* Q27 */
        TC_UNROLL
        for (int edge = 0; edge < 2; edge++) {
            const int32_t first = model->cells[row + edge][column][rate];
            edges[edge] =
                first * TC_ONE(14) + (model->cells[row + edge][next][rate] - first) * turned;
        }
        rates[rate] = tc_round(tc_widen(edges[0], 16) + tc_wide(edges[1] - edges[0], faster), 27);
    }
}
