/* Finding the attitude at rest, and starting the filter from it. */
#include "flight/airframe.h"
#include "flight/estimator/filter.h"
#include "math/quaternion.h"

#define WEIGHT_TOLERANCE TC_RATIO(15, 10, 22) /* m/s^2 */
#define FAR_OFF_RATE TC_RATIO(3, 100, 25)     /* rad/s */
#define FAR_OFF_FORCE TC_RATIO(12, 10, 22)    /* m/s^2: 7 degrees of tilt */

#define THOUSANDTHS(count) TC_RATIO(count, 1000, 24)

static const int32_t first_deviations[TC_ERROR_COUNT] = {
    THOUSANDTHS(100),  THOUSANDTHS(100), THOUSANDTHS(200), /* accelerometer bias */
    THOUSANDTHS(2),    THOUSANDTHS(2),   THOUSANDTHS(2),   /* gyro bias */
    THOUSANDTHS(100),                                      /* declination */
    THOUSANDTHS(1000),                                     /* barometer bias */
    THOUSANDTHS(25),   THOUSANDTHS(25),  THOUSANDTHS(200), /* attitude */
    THOUSANDTHS(200),  THOUSANDTHS(200), THOUSANDTHS(200), /* velocity */
    THOUSANDTHS(20),   THOUSANDTHS(20),  THOUSANDTHS(20),  /* position */
};

bool tc_estimator_should_align(tc_estimator *estimator, const tc_estimate *estimate) {
    const tc_imu_reading *steady = &estimator->imu.steady;
    estimator->weight_wrong =
        tc_abs(tc_length(steady->accelerometer) - TC_GRAVITY_Q22) > WEIGHT_TOLERANCE;
    if (estimator->weight_wrong) {
        estimator->aligned = false;
        return false;
    }
    tc_imu_reading expected;
    tc_inertial_rest(&expected, &estimator->inertial, estimate);
    for (int i = 0; i < 3; i++) {
        if (tc_abs(steady->gyro[i] - expected.gyro[i]) > FAR_OFF_RATE ||
            tc_abs(steady->accelerometer[i] - expected.accelerometer[i]) > FAR_OFF_FORCE) {
            estimator->aligned = false;
        }
    }
    return !estimator->aligned;
}

void tc_estimator_align(tc_estimator *estimator, tc_estimate *estimate) {
    const tc_imu_reading *steady = &estimator->imu.steady;
    const int32_t *force = steady->accelerometer;
    const int32_t level = tc_length((const int32_t[3]){0, force[1], force[2]});
    const int32_t angles[3] = {tc_atan2(-force[1], -force[2]), tc_atan2(force[0], level), 0};
    tc_quaternion_from_euler(estimate->attitude, angles);

    /* All that the reading lacks of 1 g is bias; across gravity, bias cannot be told from tilt. */
    int32_t up[3];
    const int32_t excess = tc_direction(up, force) - TC_GRAVITY_Q22;
    for (int i = 0; i < 3; i++) {
        estimator->inertial.gyro_bias[i] = steady->gyro[i];
        estimator->inertial.accelerometer_bias[i] = tc_round(tc_wide(up[i], excess), 30);
    }
    estimator->tracks.heading = (tc_track){0};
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
    tc_kalman_start(&estimator->kalman, first_deviations);
    for (int i = 0; i < 3; i++) {
        estimate->velocity[i] = estimator->inertial.velocity_lag[i] = 0;
    }
    estimator->tracks.velocity = (tc_track){0};
    estimator->tracks.position = (tc_track){0};
    estimator->tracks.height = (tc_track){0};
    estimator->tracks.barometer = (tc_track){0};
    estimator->declination = estimator->settings.declination;
    estimator->queued = estimator->taken = 0;
    estimator->distrust = 0;
    estimator->upset = false;
    estimator->aligned = true;
}
