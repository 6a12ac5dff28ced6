#include "laws/formation/wing_model.h"

enum {
    Q_PLACE = 16,        /* a place in the table, in rows or columns */
    Q_COLUMN_SHARE = 14, /* the fraction of a column, with room to multiply a cell in 32 bits */
    Q_EDGE = TC_WING_CELL_Q + Q_COLUMN_SHARE,
};

#define FRACTION (TC_ONE(Q_PLACE) - 1)
/* TC_WING_HEADINGS / (2 pi), in the format Q_PLACE + TC_Q_HIGH - TC_Q_ANGLE. */
#define COLUMNS_PER_RADIAN INT32_C(2670177)

void tc_wing_model_read(int32_t rates[2], const tc_wing_model *model, int32_t airspeed,
                        int32_t heading) {
    const int32_t row_place =
        tc_clamp(tc_narrow_clip(tc_wide(airspeed - model->least_speed, model->rows_per_speed),
                                2 * TC_Q_FORMATION - Q_PLACE, INT32_MAX),
                 0, (TC_WING_SPEEDS - 1) * TC_ONE(Q_PLACE) - 1);
    const uint32_t column_place = (uint32_t)tc_multiply_high(heading, COLUMNS_PER_RADIAN);
    const int row = (int)(row_place >> Q_PLACE);
    const int column = (int)((column_place >> Q_PLACE) % TC_WING_HEADINGS);
    const int next = (column + 1) % TC_WING_HEADINGS;
    const int32_t row_share = row_place & FRACTION;
    const int32_t column_share =
        (int32_t)(column_place & FRACTION) / TC_ONE(Q_PLACE - Q_COLUMN_SHARE);
    TC_UNROLL
    for (int rate = 0; rate < 2; rate++) {
        int32_t edges[2]; /* Q_EDGE */
        TC_UNROLL
        for (int edge = 0; edge < 2; edge++) {
            const int32_t first = model->cells[row + edge][column][rate];
            edges[edge] = first * TC_ONE(Q_COLUMN_SHARE) +
                          (model->cells[row + edge][next][rate] - first) * column_share;
        }
        rates[rate] =
            tc_round(tc_widen(edges[0], Q_PLACE) + tc_wide(edges[1] - edges[0], row_share),
                     Q_EDGE + Q_PLACE - TC_Q_FORMATION);
    }
}
