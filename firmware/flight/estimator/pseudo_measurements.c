/* What holds the estimate when nothing measures position.
 *
 * A vehicle at rest has no velocity and no rates. One in flight is taken to go nowhere in the long
 * run. That is said in the world frame, where the acceleration of a sustained turn averages out; in
 * the body frame it would not, and would be taken for gravity. */
#include "flight/estimator/observation.h"

#define RESTING_RATE TC_RATIO(2, 1000, 24)
#define RESTING_SPEED TC_RATIO(5, 100, 24)
/* The deviation of a flying vehicle's velocity, for an observation every 0.1 s and every 0.3 s. */
#define ROAMING_SPEED TC_RATIO(20, 1, 24)
#define SELDOM_ROAMING_SPEED TC_RATIO(12, 1, 24)
#define CLIMBING_SPEED TC_RATIO(5, 1, 24)
#define TURNING TC_RATIO(5, 100, 24) /* rad in 0.5 s */

/* In a steady turn, velocity is constant in the body frame, just as the biases are. */
static int frozen_in_flight(const tc_estimator *estimator) {
    tc_inertial_change change;
    tc_inertial_since(&change, &estimator->inertial, TC_MILLISECONDS(500));
    return tc_abs(change.heading) > TURNING ? TC_ERROR_ATTITUDE : TC_ERROR_GYRO_BIAS;
}

bool tc_observe_assumptions(tc_estimator *estimator, tc_estimate *estimate) {
    if (!estimator->block_waiting) {
        return false;
    }
    estimator->block_waiting = false;
    const bool resting = tc_estimator_at_rest(estimator);
    const int frozen = resting ? 0 : frozen_in_flight(estimator);
    const int32_t roaming =
        estimator->span.duration > TC_RATIO(15, 100, 24) ? SELDOM_ROAMING_SPEED : ROAMING_SPEED;
    for (int i = 0; i < 3; i++) {
        if (resting) {
            const int32_t rate = estimator->imu.mean.gyro[i] - estimator->inertial.gyro_bias[i];
            tc_observe(estimator, TC_ERROR_GYRO_BIAS + i, rate / 2, RESTING_RATE);
        }
        if (!tc_estimator_aided(estimator, i)) {
            const int32_t residual =
                -4 * tc_clip(tc_inertial_velocity(&estimator->inertial, estimate, i), TC_ONE(28));
            const int32_t flying = i < 2 ? roaming : CLIMBING_SPEED;
            tc_observe(estimator, TC_ERROR_VELOCITY + i, residual, resting ? RESTING_SPEED : flying)
                ->frozen = frozen;
        }
    }
    return true;
}
