/* A fixed wing's drift, the rates of airspeed and heading that its commands do not explain, as a
 * table over airspeed and heading. `tercel formation fit`
 * compiles one from a Gaussian process. */
#ifndef TC_LAWS_FORMATION_WING_MODEL_H
#define TC_LAWS_FORMATION_WING_MODEL_H

#include "math/fixed.h"

enum { TC_WING_SPEEDS = 25, TC_WING_HEADINGS = 32, TC_WING_CELL_Q = 13 };

typedef struct {
    int32_t least_speed;    /* TC_Q_FORMATION, m/s, of the first row */
    int32_t rows_per_speed; /* TC_Q_FORMATION, s/m */
    /* The rates of airspeed (m/s^2) and of heading (rad/s), with TC_WING_CELL_Q fraction bits.
     * Columns go once round from north. */
    int16_t cells[TC_WING_SPEEDS][TC_WING_HEADINGS][2];
} tc_wing_model;

/* Interpolates both rates bilinearly, in TC_Q_FORMATION. The airspeed is in that format too, from 0
 * to 120 m/s, and outside the table takes its edge. The heading is in TC_Q_ANGLE. */
void tc_wing_model_read(int32_t rates[2], const tc_wing_model *model, int32_t airspeed,
                        int32_t heading);

#endif
