/* The sets that directions, unit quaternions and rotations lie in. */
#ifndef PROOF_GEOMETRY_H
#define PROOF_GEOMETRY_H

#include "arithmetic.h"

/* math.c shows that no part of a direction is larger. */
#define MOST_DIRECTION TC_RATIO(115, 100, 30)

static int32_t any_direction(int32_t direction[3]) {
    fill(direction, 3, -MOST_DIRECTION, MOST_DIRECTION);
    return between(0, INT32_MAX);
}

static void any_rotation(tc_rotation *rotation) {
    for (int row = 0; row < 3; row++) {
        fill(rotation->rows[row], 3, -TC_RATIO(13, 10, 30), TC_RATIO(13, 10, 30));
    }
}

/* Boxes that together hold every quaternion of a length up to 1.01. */
CUTS void any_unit(int32_t q[4]) {
    static const int32_t hundredths[] = {0, 51, 72, 88, 101};
    int32_t least_squared = 0;
    for (int i = 0; i < 4; i++) {
        const int band = each(0, 3);
        least_squared += hundredths[band] * hundredths[band];
        SUPPOSE(least_squared <= 101 * 101);
        q[i] = within(TC_RATIO(hundredths[band + 1], 100, 30));
    }
}

#endif
