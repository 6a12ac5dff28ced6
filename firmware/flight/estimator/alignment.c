/* Finding the attitude at rest, and starting the filter from it. */
#include "flight/estimator/filter.h"
#include "math/quaternion.h"

#define GRAVITY_TOLERANCE TC_MILLI(1500, TC_Q_ACCELERATION)
/* If the still IMU is further than this from what the estimate expects, it aligns again. */
#define MAX_RATE_ERROR TC_MILLI(30, TC_Q_RATE)
#define MAX_FORCE_ERROR TC_MILLI(1200, TC_Q_ACCELERATION) /* 7 degrees of tilt */

#define MILLI(count) TC_MILLI(count, TC_Q_KALMAN)

/* The standard deviation of each error after an alignment. */
static const int32_t initial_deviations[TC_ERROR_COUNT] = {
    MILLI(100),  MILLI(100), MILLI(200), /* accelerometer bias, m/s^2 */
    MILLI(2),    MILLI(2),   MILLI(2),   /* gyro bias, rad/s */
    MILLI(100),                          /* declination, rad */
    MILLI(1000),                         /* barometer bias, m */
    MILLI(25),   MILLI(25),  MILLI(200), /* attitude, rad */
    MILLI(200),  MILLI(200), MILLI(200), /* velocity, m/s */
    MILLI(20),   MILLI(20),  MILLI(20),  /* position, m */
};

bool tc_estimator_should_align(tc_estimator *estimator, const tc_estimate *estimate) {
    const tc_imu_reading *steady = &estimator->imu.steady;
    estimator->gravity_wrong =
        tc_abs(tc_length(steady->accelerometer) - TC_GRAVITY_Q22) > GRAVITY_TOLERANCE;
    if (estimator->gravity_wrong) {
        estimator->aligned = false;
        return false;
    }
    tc_imu_reading expected;
    tc_inertial_reading_at_rest(&expected, &estimator->inertial, estimate);
    for (int i = 0; i < 3; i++) {
        if (tc_abs(steady->gyro[i] - expected.gyro[i]) > MAX_RATE_ERROR ||
            tc_abs(steady->accelerometer[i] - expected.accelerometer[i]) > MAX_FORCE_ERROR) {
            estimator->aligned = false;
        }
    }
    return !estimator->aligned;
}

void tc_estimator_align(tc_estimator *estimator, tc_estimate *estimate) {
    const tc_imu_reading *steady = &estimator->imu.steady;
    const int32_t *force = steady->accelerometer;
    const int32_t in_yz_plane = tc_length((const int32_t[3]){0, force[1], force[2]});
    const int32_t angles[3] = {tc_atan2(-force[1], -force[2]), tc_atan2(force[0], in_yz_plane), 0};
    tc_quaternion_from_euler(estimate->attitude, angles);

    /* Along gravity, whatever the reading differs from 1 g by is bias. Across gravity a bias cannot
     * be told from a tilt, so it starts at zero. */
    int32_t up[3];
    const int32_t excess = tc_direction(up, force) - TC_GRAVITY_Q22;
    for (int i = 0; i < 3; i++) {
        estimator->inertial.gyro_bias[i] = steady->gyro[i];
        estimator->inertial.accelerometer_bias[i] = tc_round(tc_wide(up[i], excess), TC_Q_UNIT);
    }
    /* The heading is now 0, and its source's next sample resets it. */
    estimator->aiding.heading = (tc_aiding){0};
}

void tc_estimator_turn_heading(tc_estimator *estimator, tc_estimate *estimate, int32_t angle) {
    const tc_sine_cosine half = tc_sincos(angle / 2);
    const int32_t turn[4] = {half.cosine, 0, 0, half.sine};
    int32_t before[4];
    tc_copy(before, estimate->attitude, 4);
    tc_quaternion_multiply(estimate->attitude, turn, before);
    estimator->valid = 0;
    estimator->stage = TC_STAGE_START;
}

void tc_estimator_start(tc_estimator *estimator, tc_estimate *estimate) {
    tc_kalman_start(&estimator->kalman, initial_deviations);
    for (int i = 0; i < 3; i++) {
        estimate->velocity[i] = estimator->inertial.velocity_lag[i] = 0;
    }
    estimator->aiding.velocity = (tc_aiding){0};
    estimator->aiding.position = (tc_aiding){0};
    estimator->aiding.height = (tc_aiding){0};
    estimator->aiding.barometer = (tc_aiding){0};
    estimator->declination = estimator->settings.declination;
    estimator->queued = estimator->fused = 0;
    estimator->gps_lockout_timer = 0;
    estimator->inflate_covariance = false;
    estimator->aligned = true;
}
