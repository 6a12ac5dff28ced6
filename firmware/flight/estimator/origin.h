/* Where on Earth the world frame starts. The map is linear, with WGS 84's scales at the origin: at
 * mid latitudes it distorts by 0.1 m at 1 km, but a point converted there and back is unchanged. */
#ifndef TC_FLIGHT_ESTIMATOR_ORIGIN_H
#define TC_FLIGHT_ESTIMATOR_ORIGIN_H

#include "math/fixed.h"

typedef struct {
    int32_t latitude, longitude; /* 1e-7 deg */
    int32_t altitude;            /* mm above mean sea level */
} tc_location;

typedef struct {
    tc_location location;
    int32_t metres_per_step[2]; /* Q36, north and east, for a step of 1e-7 deg */
    int32_t steps_per_metre[2]; /* Q18 */
} tc_origin;

/* False, changing nothing, for a latitude beyond 89 degrees or a longitude beyond 180. */
bool tc_origin_set(tc_origin *origin, const tc_location *location);

/* Writes a location's position in m, Q16, world frame. False if it is over 30 km away on any axis.
 */
bool tc_origin_to_local(const tc_origin *origin, const tc_location *location, int32_t position[3]);

tc_location tc_origin_to_global(const tc_origin *origin, const int32_t position[3]);

#endif
