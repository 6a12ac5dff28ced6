#include "flight/estimator/origin.h"

#include "math/elementary.h"

enum { Q_RADIANS_PER_STEP = 60 }; /* the finest that holds 1.7e-9 */

#define RADIANS_PER_STEP TC_RATIO(TC_DEGREE_Q56, TC_STEPS_PER_DEGREE, Q_RADIANS_PER_STEP - 56)
/* WGS 84's ellipsoid. */
#define EQUATORIAL_RADIUS INT32_C(6378137) /* m */
#define ECCENTRICITY_SQUARED TC_RATIO(INT32_C(669438), INT32_C(100000000), TC_Q_UNIT)
#define MAX_DISTANCE TC_WHOLE(30000, TC_Q_POSITION)

static int32_t wrap_longitude(int64_t longitude) {
    const int64_t half_turn = 180 * (int64_t)TC_STEPS_PER_DEGREE;
    if (longitude > half_turn) {
        return (int32_t)(longitude - 2 * half_turn);
    }
    return (int32_t)(longitude < -half_turn ? longitude + 2 * half_turn : longitude);
}

/* Nearer to a pole, the steps in a metre east would not fit their format. */
static bool is_on_the_map(const tc_location *location) {
    return tc_abs(location->latitude) <= 89 * TC_STEPS_PER_DEGREE &&
           tc_abs(location->longitude) <= 180 * TC_STEPS_PER_DEGREE;
}

bool tc_origin_set(tc_origin *origin, const tc_location *location) {
    if (!is_on_the_map(location)) {
        return false;
    }
    /* The radii of the meridian and of the parallel, as shares of the equator's. To first order in
     * the squared eccentricity e2, and so within 5e-5, they are 1 - e2 + 3 b and (1 + b) cos, where
     * b = e2 sin^2 / 2. */
    const tc_sine_cosine latitude = tc_sincos(
        tc_round(tc_wide(location->latitude, RADIANS_PER_STEP), Q_RADIANS_PER_STEP - TC_Q_ANGLE));
    const int32_t sine_squared = tc_round(tc_square(latitude.sine), TC_Q_UNIT);
    const int32_t b = tc_round(tc_wide(sine_squared, ECCENTRICITY_SQUARED), TC_Q_UNIT + 1);
    const int32_t radii[2] = {
        TC_ONE(TC_Q_UNIT) - ECCENTRICITY_SQUARED + 3 * b,
        tc_round(tc_wide(TC_ONE(TC_Q_UNIT) + b, latitude.cosine), TC_Q_UNIT),
    };
    const int32_t at_equator = (int32_t)tc_round_wide(tc_wide(EQUATORIAL_RADIUS, RADIANS_PER_STEP),
                                                      Q_RADIANS_PER_STEP - TC_Q_METRES_PER_STEP);
    const int32_t one = TC_ONE(TC_Q_STEPS_PER_METRE + TC_Q_METRES_PER_STEP - TC_Q_UNIT);
    tc_saturations ignored = {0};
    origin->location = *location;
    for (int i = 0; i < 2; i++) {
        origin->metres_per_step[i] = tc_round(tc_wide(radii[i], at_equator), TC_Q_UNIT);
        origin->steps_per_metre[i] =
            tc_divide(one, origin->metres_per_step[i], TC_Q_UNIT, &ignored);
    }
    return true;
}

bool tc_origin_to_local(const tc_origin *origin, const tc_location *location, int32_t position[3]) {
    if (!is_on_the_map(location)) {
        return false;
    }
    const int32_t north = location->latitude - origin->location.latitude;
    const int32_t east = wrap_longitude((int64_t)location->longitude - origin->location.longitude);
    const int64_t down = (int64_t)origin->location.altitude - location->altitude;
    const int shift = TC_Q_METRES_PER_STEP - TC_Q_POSITION;
    position[0] = tc_narrow_clip(tc_wide(north, origin->metres_per_step[0]), shift, INT32_MAX);
    position[1] = tc_narrow_clip(tc_wide(east, origin->metres_per_step[1]), shift, INT32_MAX);
    position[2] = tc_narrow_clip(down * TC_METRES_PER_MILLIMETRE,
                                 TC_Q_METRES_PER_MILLIMETRE - TC_Q_POSITION, INT32_MAX);
    return tc_abs(position[0]) <= MAX_DISTANCE && tc_abs(position[1]) <= MAX_DISTANCE &&
           tc_abs(position[2]) <= MAX_DISTANCE;
}

tc_location tc_origin_to_global(const tc_origin *origin, const int32_t position[3]) {
    const int shift = TC_Q_POSITION + TC_Q_STEPS_PER_METRE;
    const int32_t north = tc_round(tc_wide(position[0], origin->steps_per_metre[0]), shift);
    const int64_t east = tc_round_wide(tc_wide(position[1], origin->steps_per_metre[1]), shift);
    const int64_t down = tc_round_wide(tc_wide(position[2], 1000), TC_Q_POSITION); /* mm */
    return (tc_location){
        .latitude = origin->location.latitude + north,
        .longitude = wrap_longitude(origin->location.longitude + east),
        .altitude = tc_narrow_clip(origin->location.altitude - down, 0, INT32_MAX),
    };
}
