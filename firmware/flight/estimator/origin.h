/* Where on Earth the world frame starts, and the map between the two.
 *
 * The map is linear, with WGS 84's scales at the origin. At mid latitudes it distorts by 0.1 m at
 * 1 km, but a point that is converted there and back is unchanged. A step is 1e-7 degrees, the unit
 * in which MAVLink and GPS receivers count. */
#ifndef TC_FLIGHT_ESTIMATOR_ORIGIN_H
#define TC_FLIGHT_ESTIMATOR_ORIGIN_H

#include "math/fixed.h"

enum {
    TC_Q_METRES_PER_STEP = 36,      /* within 1/32; a step is 0.011 m at most */
    TC_Q_STEPS_PER_METRE = 18,      /* within 8192; a metre east is 5150 steps at 89 degrees */
    TC_Q_METRES_PER_MILLIMETRE = 40 /* the finest that holds 0.001 */
};

#define TC_STEPS_PER_DEGREE INT32_C(10000000)
#define TC_METRES_PER_MILLIMETRE TC_MILLI(1, TC_Q_METRES_PER_MILLIMETRE)

typedef struct {
    int32_t latitude, longitude; /* steps */
    int32_t altitude;            /* mm above mean sea level */
} tc_location;

typedef struct {
    tc_location location;
    int32_t metres_per_step[2]; /* TC_Q_METRES_PER_STEP, north and east */
    int32_t steps_per_metre[2]; /* TC_Q_STEPS_PER_METRE: their reciprocals */
} tc_origin;

/* False, changing nothing, for a latitude beyond 89 degrees or a longitude beyond 180. */
bool tc_origin_set(tc_origin *origin, const tc_location *location);

/* Writes a location's position in the world frame, in TC_Q_POSITION. False if it is over 30 km away
 * on any axis. */
bool tc_origin_to_local(const tc_origin *origin, const tc_location *location, int32_t position[3]);

/* The reverse. */
tc_location tc_origin_to_global(const tc_origin *origin, const int32_t position[3]);

#endif
