/* Pseudo-measurements: what is assumed about the motion, to keep the estimate from drifting where
 * no sensor measures position.
 *
 * A vehicle at rest has no velocity and no rates. One in flight is taken to have no velocity in the
 * long run. That is applied in the world frame, where the acceleration of a sustained turn averages
 * out. In the body frame it would not, and would be taken for gravity. */
#include "flight/estimator/observation.h"

/* Standard deviations, in rad/s and m/s. */
#define RESTING_RATE TC_MILLI(2, TC_Q_KALMAN)
#define RESTING_SPEED TC_MILLI(50, TC_Q_KALMAN)
#define VERTICAL_SPEED TC_WHOLE(5, TC_Q_KALMAN)
#define HORIZONTAL_SPEED TC_WHOLE(20, TC_Q_KALMAN)
/* A slow loop observes every 0.3 s and not every 0.1 s, so each observation must count for more. */
#define SLOW_CYCLE TC_MILLI(150, TC_Q_KALMAN)
#define SLOW_CYCLE_HORIZONTAL_SPEED TC_WHOLE(12, TC_Q_KALMAN)

#define MAX_SPEED TC_WHOLE(64, TC_Q_VELOCITY) /* so that it fits TC_Q_KALMAN */

/* The vehicle is turning if its heading has changed by this much in this time. */
#define MIN_TURN TC_MILLI(50, TC_Q_HEADING_CHANGE)
#define TURN_TIME TC_MILLISECONDS(500)

/* So weak an assumption never corrects the accelerometer's bias. In a turn it corrects no bias at
 * all: the velocity is then constant in the body frame, just as a bias is, and looks like one. */
static int frozen_in_flight(const tc_estimator *estimator) {
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, TURN_TIME);
    return tc_abs(change.heading) > MIN_TURN ? TC_ERROR_ATTITUDE : TC_ERROR_GYRO_BIAS;
}

bool tc_observe_pseudo_measurements(tc_estimator *estimator, tc_estimate *estimate) {
    if (!estimator->block_pending) {
        return false;
    }
    estimator->block_pending = false;
    const bool resting = tc_estimator_at_rest(estimator);
    const int frozen = resting ? 0 : frozen_in_flight(estimator);
    const int32_t horizontal_speed =
        estimator->interval.duration > SLOW_CYCLE ? SLOW_CYCLE_HORIZONTAL_SPEED : HORIZONTAL_SPEED;
    for (int i = 0; i < 3; i++) {
        if (resting) {
            const int32_t rate = estimator->imu.mean.gyro[i] - estimator->inertial.gyro_bias[i];
            tc_queue_observation(estimator, TC_ERROR_GYRO_BIAS + i,
                                 rate / TC_ONE(TC_Q_RATE - TC_Q_KALMAN), RESTING_RATE);
        }
        if (!tc_estimator_aided(estimator, i)) {
            const int32_t velocity = tc_inertial_velocity(&estimator->inertial, estimate, i);
            const int32_t residual =
                -TC_ONE(TC_Q_KALMAN - TC_Q_VELOCITY) * tc_clip(velocity, MAX_SPEED);
            const int32_t flying_speed = i < 2 ? horizontal_speed : VERTICAL_SPEED;
            tc_observation *observation = tc_queue_observation(
                estimator, TC_ERROR_VELOCITY + i, residual, resting ? RESTING_SPEED : flying_speed);
            observation->frozen = frozen;
        }
    }
    return true;
}
