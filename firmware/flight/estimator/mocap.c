/* Motion capture gives position and heading. Tilt is left to the accelerometer, since a rigid body
 * is seldom defined level. Its frame is its own, so once it has been heard GPS is not used. */
#include "flight/estimator/observation.h"
#include "math/quaternion.h"

#define PATIENCE TC_MILLISECONDS(500)
#define HEADING_DEVIATION TC_RATIO(2, 100, 24)
/* s, Q20. A sample's age is known no better than this. */
#define TIMING TC_MILLISECONDS(3)

/* How far `measured` is turned from the estimate about the vertical, in rad, Q29. */
static int32_t heading_gap(const int32_t measured[4], const int32_t own[4]) {
    const int32_t inverse[4] = {own[0], -own[1], -own[2], -own[3]};
    int32_t gap[4];
    tc_quaternion_multiply(gap, measured, inverse);
    return 2 * (gap[0] < 0 ? tc_atan2(-gap[3], -gap[0]) : tc_atan2(gap[3], gap[0]));
}

static bool take_up(tc_estimator *estimator, bool has_attitude) {
    if (!estimator->uses_mocap && !estimator->armed) {
        estimator->uses_mocap = true;
        estimator->has_origin = tc_estimator_origin_is_given(&estimator->settings);
        estimator->tracks.velocity.anchored = false;
        estimator->tracks.position.anchored = false;
        estimator->tracks.height.anchored = false;
    }
    if (has_attitude && !estimator->mocap_gives_heading && !estimator->armed) {
        estimator->mocap_gives_heading = true;
        estimator->tracks.heading.anchored = false;
    }
    return estimator->uses_mocap;
}

bool tc_observe_mocap_heading(tc_estimator *estimator, tc_estimate *estimate) {
    tc_mocap_sample *sample = &estimator->mocap;
    if (!sample->arrival.waiting) {
        return false;
    }
    int32_t attitude[4];
    const bool has_attitude = tc_quaternion_accept(attitude, sample->attitude);
    if (take_up(estimator, has_attitude) && has_attitude && estimator->mocap_gives_heading) {
        tc_past past;
        tc_recall(&past, estimator, estimate, &sample->arrival, estimator->settings.mocap_delay);
        const int32_t turned = tc_clip(past.change.heading, TC_ONE(25));
        const int32_t residual =
            tc_wrap_angle((int64_t)heading_gap(attitude, estimate->attitude) + 32 * turned);
        tc_observe_heading(estimator, estimate, residual, HEADING_DEVIATION + tc_abs(turned) / 4,
                           false);
    }
    return true;
}

bool tc_observe_mocap_position(tc_estimator *estimator, tc_estimate *estimate) {
    tc_mocap_sample *sample = &estimator->mocap;
    if (!sample->arrival.waiting) {
        return false;
    }
    sample->arrival.waiting = false;
    if (!estimator->uses_mocap) {
        return false;
    }
    tc_past past;
    tc_recall(&past, estimator, estimate, &sample->arrival, estimator->settings.mocap_delay);
    const int32_t *velocity = past.velocity;
    const int32_t speed =
        tc_max(tc_max(tc_abs(velocity[0]), tc_abs(velocity[1])), tc_abs(velocity[2]));
    const int32_t deviation =
        estimator->settings.mocap_noise + tc_round(tc_wide(speed, TIMING), 18);
    if (estimator->tracks.heading.anchored &&
        tc_observe_position(estimator, &past, sample->position, deviation, PATIENCE) >=
            TC_JUDGED_FIRST) {
        estimator->upset = true;
    }
    if (tc_observe_height(estimator, &past, sample->position[2], deviation, PATIENCE) >=
        TC_JUDGED_FIRST) {
        estimator->upset = true;
    }
    return true;
}
