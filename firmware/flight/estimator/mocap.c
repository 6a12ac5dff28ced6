/* Motion capture gives position and heading. Tilt is left to the accelerometer, since a rigid body
 * is seldom defined level. Its frame is its own, so while it is in use GPS is not. */
#include "flight/estimator/observation.h"
#include "math/quaternion.h"

#define PATIENCE TC_MILLISECONDS(500)
#define HEADING_DEVIATION TC_RATIO(2, 100, 24)
#define WORST_TILT TC_RATIO(15, 100, 30) /* rad */
/* s, Q20. A sample's age is known no better than this. */
#define TIMING TC_MILLISECONDS(3)

/* Whether the turn from the estimate to a pose, in the world frame, tilts by more than it should.
 * Then the markers have been mistaken, or the rigid body's axes are not the vehicle's, and the
 * positions would be absorbed as a tilt of the same size or worse. */
static bool is_askew(const int32_t gap[4], const tc_estimate *estimate, int32_t age) {
    const int32_t half_limit =
        WORST_TILT / 2 +
        tc_narrow_clip(tc_wide(tc_turn_rate(estimate->rates), age), 14, TC_ONE(29));
    return tc_wide(gap[1], gap[1]) + tc_wide(gap[2], gap[2]) > tc_wide(half_limit, half_limit);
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
    estimator->mocap_askew = false;
    if (!take_up(estimator, has_attitude) || !has_attitude || !estimator->mocap_gives_heading) {
        return true;
    }
    const int32_t *own = estimate->attitude;
    int32_t gap[4];
    tc_quaternion_multiply(gap, attitude, (const int32_t[4]){own[0], -own[1], -own[2], -own[3]});
    const int32_t age =
        tc_estimator_age(estimator, sample->arrival.time) + estimator->settings.mocap_delay;
    estimator->mocap_askew = is_askew(gap, estimate, age);
    if (estimator->mocap_askew) {
        return true;
    }
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, age);
    const int32_t turned = tc_clip(change.heading, TC_ONE(25));
    const int32_t half = gap[0] < 0 ? tc_atan2(-gap[3], -gap[0]) : tc_atan2(gap[3], gap[0]);
    tc_observe_heading(estimator, estimate, tc_wrap_angle(2 * (int64_t)half + 32 * turned),
                       HEADING_DEVIATION + tc_abs(turned) / 4, false);
    return true;
}

bool tc_observe_mocap_position(tc_estimator *estimator, tc_estimate *estimate) {
    tc_mocap_sample *sample = &estimator->mocap;
    if (!sample->arrival.waiting) {
        return false;
    }
    sample->arrival.waiting = false;
    if (!estimator->uses_mocap || estimator->mocap_askew) {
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
