/* Positions in the world frame, north-east-down, in TC_Q_POSITION.
 *
 * A position has two parts, which are given and held separately: TC_GIVEN_POSITION is north and
 * east, and TC_GIVEN_HEIGHT is down. An argument named `parts` holds those bits. */
#ifndef TC_FLIGHT_COORDINATES_H
#define TC_FLIGHT_COORDINATES_H

#include "math/elementary.h"
#include "tables/records.h"

enum { TC_BOTH_PARTS = TC_GIVEN_POSITION | TC_GIVEN_HEIGHT };

/* No setpoint is further than this from the origin on any axis, so an offset of up to 2 km can be
 * added to one without overflow. */
#define TC_MAX_COORDINATE TC_WHOLE(30000, TC_Q_POSITION)

/* The part that an axis belongs to. */
TC_INLINE int32_t tc_axis_part(int axis) {
    return axis < 2 ? TC_GIVEN_POSITION : TC_GIVEN_HEIGHT;
}

/* a - b, saturated, since two coordinates can be further apart than their format holds. */
TC_INLINE int32_t tc_difference(int32_t a, int32_t b) {
    return tc_narrow_clip((int64_t)a - b, 0, INT32_MAX);
}

/* Turns forward and right into north and east, in place. The vector keeps its format. */
void tc_turn_to_world(int32_t v[3], tc_sine_cosine heading);

#endif
