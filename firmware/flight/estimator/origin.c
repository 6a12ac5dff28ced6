#include "flight/estimator/origin.h"

#include "math/elementary.h"

#define DEGREE INT32_C(10000000)
#define RADIANS_PER_STEP_Q60 INT32_C(2012227627)
#define EQUATOR_METRES_PER_STEP_Q36 INT32_C(764981716)
#define ECCENTRICITY_SQUARED_Q30 INT32_C(7188036)
#define METRES_PER_MILLIMETRE_Q40 INT32_C(1099511628)
#define REACH (INT32_C(30000) * TC_ONE(16))

static int32_t wrap_longitude(int64_t longitude) {
    const int64_t half_turn = 180 * (int64_t)DEGREE;
    if (longitude > half_turn) {
        return (int32_t)(longitude - 2 * half_turn);
    }
    return (int32_t)(longitude < -half_turn ? longitude + 2 * half_turn : longitude);
}

static bool on_the_map(const tc_location *location) {
    return tc_abs(location->latitude) <= 89 * DEGREE && tc_abs(location->longitude) <= 180 * DEGREE;
}

bool tc_origin_set(tc_origin *origin, const tc_location *location) {
    if (!on_the_map(location)) {
        return false;
    }
    /* The radii of curvature, to first order in the squared eccentricity: within 5e-5. */
    const tc_sine_cosine latitude =
        tc_sincos(tc_round(tc_wide(location->latitude, RADIANS_PER_STEP_Q60), 31));
    const int32_t sine_squared = tc_round(tc_wide(latitude.sine, latitude.sine), 30);
    const int32_t bulge = tc_round(tc_wide(sine_squared, ECCENTRICITY_SQUARED_Q30), 31);
    const int32_t radii[2] = {
        TC_ONE(30) - ECCENTRICITY_SQUARED_Q30 + 3 * bulge,
        tc_round(tc_wide(TC_ONE(30) + bulge, latitude.cosine), 30),
    };
    tc_saturations none = {0};
    origin->location = *location;
    for (int i = 0; i < 2; i++) {
        origin->metres_per_step[i] = tc_round(tc_wide(radii[i], EQUATOR_METRES_PER_STEP_Q36), 30);
        origin->steps_per_metre[i] = tc_divide(TC_ONE(24), origin->metres_per_step[i], 30, &none);
    }
    return true;
}

bool tc_origin_to_local(const tc_origin *origin, const tc_location *location, int32_t position[3]) {
    if (!on_the_map(location)) {
        return false;
    }
    const int32_t north = location->latitude - origin->location.latitude;
    const int32_t east = wrap_longitude((int64_t)location->longitude - origin->location.longitude);
    const int64_t down = (int64_t)origin->location.altitude - location->altitude;
    position[0] = tc_narrow_clip(tc_wide(north, origin->metres_per_step[0]), 20, INT32_MAX);
    position[1] = tc_narrow_clip(tc_wide(east, origin->metres_per_step[1]), 20, INT32_MAX);
    position[2] = tc_narrow_clip(down * METRES_PER_MILLIMETRE_Q40, 24, INT32_MAX);
    return tc_abs(position[0]) <= REACH && tc_abs(position[1]) <= REACH &&
           tc_abs(position[2]) <= REACH;
}

tc_location tc_origin_to_global(const tc_origin *origin, const int32_t position[3]) {
    const int32_t north = tc_round(tc_wide(position[0], origin->steps_per_metre[0]), 34);
    const int64_t east = tc_round_wide(tc_wide(position[1], origin->steps_per_metre[1]), 34);
    const int64_t down = tc_round_wide(tc_wide(position[2], 1000), 16);
    return (tc_location){
        .latitude = origin->location.latitude + north,
        .longitude = wrap_longitude(origin->location.longitude + east),
        .altitude = tc_narrow_clip(origin->location.altitude - down, 0, INT32_MAX),
    };
}
