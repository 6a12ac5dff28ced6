/* What a fixed wing does unasked, as a table over airspeed and heading. `tercel formation fit`
 * compiles one from a Gaussian process. */
#ifndef TC_LAWS_FORMATION_WING_MODEL_H
#define TC_LAWS_FORMATION_WING_MODEL_H

#include "math/fixed.h"

enum { TC_WING_SPEEDS = 25, TC_WING_HEADINGS = 32, TC_WING_CELL_Q = 13 };

typedef struct {
    int32_t least_speed;    /* m/s Q16, of the first row */
    int32_t rows_per_speed; /* s/m Q16 */
    /* The rates of airspeed (m/s^2) and of heading (rad/s). Columns go once round from north. */
    int16_t cells[TC_WING_SPEEDS][TC_WING_HEADINGS][2];
} tc_wing_model;

/* Both rates in Q16, bilinear. An airspeed (m/s Q16, 0 to 120) outside the table takes its edge.
 * heading is in rad, Q29. */
void tc_wing_model_read(int32_t rates[2], const tc_wing_model *model, int32_t airspeed,
                        int32_t heading);

#endif
