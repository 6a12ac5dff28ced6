/* Motion capture gives position and heading. Tilt is left to the accelerometer, since a rigid body
 * is seldom defined exactly level. The room's frame is its own, so GPS is not used beside it. */
#include "flight/estimator/observation.h"
#include "math/quaternion.h"

#define TIMEOUT TC_MILLISECONDS(500)
#define HEADING_DEVIATION TC_MILLI(20, TC_Q_KALMAN) /* rad */
#define MAX_TILT_ERROR TC_MILLI(150, TC_Q_UNIT)     /* rad */
#define AGE_UNCERTAINTY TC_MILLISECONDS(3)

_Static_assert((int)TC_Q_HEADING_CHANGE == (int)TC_Q_KALMAN, "a turn is added to a deviation");

/* Whether `gap`, the turn from the estimate to a pose in the world frame, has more tilt in it than
 * the pose's age explains. Then the markers have been mistaken, or the rigid body's axes are not
 * the vehicle's, and the filter would absorb the positions as a tilt of the same size or worse. */
static bool tilt_disagrees(const int32_t gap[4], const tc_estimate *estimate, int32_t age) {
    /* A quaternion holds half angles; the extra bit of shift halves the turn. */
    const int32_t half_turn =
        tc_narrow_clip(tc_wide(tc_rate_bound(estimate->rates), age),
                       TC_Q_COARSE_RATE + TC_Q_CLOCK - TC_Q_UNIT + 1, TC_RATIO(1, 2, TC_Q_UNIT));
    const int32_t half_limit = MAX_TILT_ERROR / 2 + half_turn;
    return tc_wide(gap[1], gap[1]) + tc_wide(gap[2], gap[2]) > tc_square(half_limit);
}

/* Changes over to motion capture, but only while disarmed, since the position and heading jump.
 * Returns whether it is in use. */
static bool switch_to_mocap(tc_estimator *estimator, bool has_attitude) {
    if (!estimator->uses_mocap && !estimator->armed) {
        estimator->uses_mocap = true;
        estimator->has_origin = tc_estimator_origin_is_given(&estimator->settings);
        estimator->aiding.velocity.active = false;
        estimator->aiding.position.active = false;
        estimator->aiding.height.active = false;
    }
    if (has_attitude && !estimator->mocap_gives_heading && !estimator->armed) {
        estimator->mocap_gives_heading = true;
        estimator->aiding.heading.active = false;
    }
    return estimator->uses_mocap;
}

bool tc_observe_mocap_heading(tc_estimator *estimator, tc_estimate *estimate) {
    tc_mocap_sample *sample = &estimator->mocap;
    if (!sample->arrival.pending) {
        return false;
    }
    int32_t attitude[4];
    const bool has_attitude = tc_quaternion_accept(attitude, sample->attitude);
    estimator->mocap_tilt_wrong = false;
    if (!switch_to_mocap(estimator, has_attitude) || !has_attitude ||
        !estimator->mocap_gives_heading) {
        return true;
    }
    const int32_t *own = estimate->attitude;
    int32_t gap[4]; /* the pose times the estimate's conjugate */
    tc_quaternion_multiply(gap, attitude, (const int32_t[4]){own[0], -own[1], -own[2], -own[3]});
    const int32_t age =
        tc_estimator_age(estimator, sample->arrival.time) + estimator->settings.mocap_delay;
    estimator->mocap_tilt_wrong = tilt_disagrees(gap, estimate, age);
    if (estimator->mocap_tilt_wrong) {
        return true;
    }

    /* The estimate has turned on since the pose was taken. That turn is added back, and a quarter
     * of it is in doubt, as the delay is. */
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, age);
    const int32_t turned = tc_limited_turn(&change);
    const int32_t half_gap = gap[0] < 0 ? tc_atan2(-gap[3], -gap[0]) : tc_atan2(gap[3], gap[0]);
    const int32_t residual =
        tc_wrap_angle(2 * (int64_t)half_gap + TC_ONE(TC_Q_ANGLE - TC_Q_HEADING_CHANGE) * turned);
    tc_observe_heading(estimator, estimate, residual, HEADING_DEVIATION + tc_abs(turned) / 4,
                       false);
    return true;
}

static bool was_reset(tc_gate_result result) {
    return result >= TC_GATE_FIRST;
}

bool tc_observe_mocap_position(tc_estimator *estimator, tc_estimate *estimate) {
    tc_mocap_sample *sample = &estimator->mocap;
    if (!sample->arrival.pending) {
        return false;
    }
    sample->arrival.pending = false;
    if (!estimator->uses_mocap || estimator->mocap_tilt_wrong) {
        return false;
    }
    tc_delayed_state delayed;
    tc_find_delayed_state(&delayed, estimator, estimate, &sample->arrival,
                          estimator->settings.mocap_delay);
    /* At speed, not knowing exactly when a pose was taken matters more than its noise. */
    const int32_t *velocity = delayed.velocity;
    const int32_t speed =
        tc_max(tc_max(tc_abs(velocity[0]), tc_abs(velocity[1])), tc_abs(velocity[2]));
    const int32_t deviation =
        estimator->settings.mocap_noise +
        tc_round(tc_wide(speed, AGE_UNCERTAINTY), TC_Q_VELOCITY + TC_Q_CLOCK - TC_Q_KALMAN);

    /* No velocity is measured here, so after a reset of position it is in doubt too. */
    if (estimator->aiding.heading.active &&
        was_reset(tc_observe_position(estimator, &delayed, sample->position, deviation, TIMEOUT))) {
        estimator->inflate_covariance = true;
    }
    if (was_reset(
            tc_observe_height(estimator, &delayed, sample->position[2], deviation, TIMEOUT))) {
        estimator->inflate_covariance = true;
    }
    return true;
}
