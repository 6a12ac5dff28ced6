/* The compass gives the heading alone, so that no magnet can tilt the vehicle. */
#include "flight/estimator/observation.h"

#define INTERVAL TC_MILLISECONDS(90)
#define DEVIATION TC_RATIO(1, 10, 24)
#define WEAKEST_LEVEL_FIELD TC_RATIO(4, 1, 20) /* uT */
/* s, Q20. A sample's age is known no better than this. */
#define TIMING TC_MILLISECONDS(20)

bool tc_observe_compass(tc_estimator *estimator, tc_estimate *estimate) {
    tc_compass_sample *sample = &estimator->compass;
    const tc_estimator_settings *settings = &estimator->settings;
    const tc_track *track = &estimator->tracks.heading;
    if (!sample->arrival.waiting || estimator->mocap_gives_heading || estimator->heading_wrong ||
        (settings->field == 0 && !sample->simulated) ||
        (track->anchored && (uint32_t)tc_estimator_age(estimator, track->judged) < INTERVAL)) {
        return false;
    }
    sample->arrival.waiting = false;

    tc_saturations clipped = {0};
    int32_t body[3], world[3];
    if (sample->simulated) {
        tc_copy(body, sample->field, 3);
    } else {
        tc_calibrate(body, &settings->compass, sample->field);
    }
    tc_rotate(world, &estimate->rotation, body, &clipped);
    estimator->compass_strange =
        tc_max(tc_abs(world[0]), tc_abs(world[1])) < WEAKEST_LEVEL_FIELD ||
        (!sample->simulated && tc_abs(tc_length(body) - settings->field) > settings->field / 4);
    if (estimator->compass_strange) {
        return true;
    }

    const int32_t age = tc_clamp(tc_estimator_age(estimator, sample->arrival.time), 0, TC_ONE(19));
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, age);
    const int32_t bearing = tc_wrap_angle((int64_t)tc_atan2(world[1], world[0]) -
                                          32 * tc_clip(change.heading, TC_ONE(25)));
    const int32_t rate = tc_turn_rate(estimate->rates);
    const int32_t blur = tc_narrow_clip(tc_wide(rate, age + TIMING), 19, TC_ONE(24));
    tc_observe_heading(estimator, estimate,
                       tc_wrap_angle((int64_t)estimator->declination - bearing), DEVIATION + blur,
                       true);
    return true;
}
