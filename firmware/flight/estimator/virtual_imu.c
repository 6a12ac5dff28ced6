#include "flight/estimator/virtual_imu.h"

#include "math/filter.h"
#include "math/quaternion.h"

#define MAX_RATE TC_WHOLE(30, TC_Q_RATE)
#define MAX_DISTURBANCE TC_WHOLE(8, TC_Q_RATE)
#define MAX_FORCE TC_WHOLE(15, TC_Q_ACCELERATION)
#define MAX_FIELD TC_WHOLE(200, TC_Q_MAGNETIC_FIELD)
/* A wild sample of the compass, or one after a long gap, counts for no more than these. */
#define MAX_COMPASS_ERROR TC_MILLI(200, TC_Q_ANGLE)
#define MAX_COMPASS_INTERVAL TC_MILLISECONDS(40)
#define COMPASS_DELAY TC_MILLISECONDS(10)
/* How long the model can be flown on with no compass, and with no gyro. */
#define MAX_UNAIDED_TIME TC_MILLISECONDS(1000)
#define MAX_GYRO_OUTAGE TC_MILLISECONDS(10000)
#define NEARLY_VERTICAL TC_PERCENT(95, TC_Q_CALIBRATION) /* the cosine of 18 degrees */
#define OVERTURNING TC_PERCENT(34, TC_Q_UNIT)            /* the cosine of 70 degrees */

/* rad/s: the double pole of the observer that follows the gyro, and the triple pole of the one that
 * follows the compass. */
enum { GYRO_POLE = 20, COMPASS_POLE = 10 };

/* m/s^2, within 2048: room for a sum of specific forces. */
enum { Q_COARSE_FORCE = TC_Q_ACCELERATION - 2 };

void tc_virtual_imu_configure(tc_virtual_imu_settings *settings, tc_setup *setup) {
    const tc_real lag =
        tc_real_add(tc_setup_get(setup, TC_AF_MOTOR_LAG), tc_setup_get(setup, TC_AF_DELAY));
    const tc_real pole_per_tick = tc_real_multiply(tc_real_whole(GYRO_POLE), setup->period);
    for (int i = 0; i < 3; i++) {
        tc_real_to_fixed(tc_real_multiply(setup->authority[i], setup->period), TC_Q_RATE,
                         &settings->full_torque_step[i]);
    }
    settings->motor_share = tc_lag_share(lag, setup->period);
    /* A double pole p needs the gains 2 p and p^2. The extra bit is the factor of 2. */
    tc_real_to_fixed(pole_per_tick, TC_Q_FINE_SHARE + 1, &settings->rate_share);
    tc_real_to_fixed(tc_real_multiply(pole_per_tick, pole_per_tick), TC_Q_FINE_SHARE,
                     &settings->disturbance_share);
    /* An axis learns its force in every third tick, so this is a time constant of about 0.4 s. */
    settings->force_share = settings->rate_share / 5;
}

void tc_virtual_imu_drive(tc_virtual_imu *model, const int32_t torque[3], int32_t thrust,
                          bool flying, bool touching) {
    model->flying = flying;
    model->touching = touching;
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        model->torque[i] = tc_lag(model->torque[i], torque[i], model->settings.motor_share);
    }
    model->thrust = tc_lag(model->thrust, tc_round(tc_wide(thrust, TC_GRAVITY_Q22), TC_Q_THRUST),
                           model->settings.motor_share);
}

/* A sensor's axis in the body frame, in TC_Q_CALIBRATION. The gyro's matrix serves for both
 * sensors, since it is the mount's rotation alone. */
static void sensor_axis(int32_t direction[3], int axis, const tc_estimator_settings *settings) {
    for (int i = 0; i < 3; i++) {
        direction[i] = settings->gyro.matrix[i][axis];
    }
}

/* Replaces a body-frame reading with `modelled` along the sensor's `axes`, in bits 0 to 2. */
static TC_NOINLINE void replace_axes(int32_t reading[3], const int32_t modelled[3], unsigned axes,
                                     const tc_estimator_settings *settings) {
    if (axes == TC_IMU_GYRO) { /* all three */
        tc_copy(reading, modelled, 3);
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        if ((axes >> axis & 1U) != 0U) {
            int32_t direction[3];
            sensor_axis(direction, axis, settings);
            const int64_t wide_gap = tc_dot(direction, modelled) - tc_dot(direction, reading);
            const int32_t gap = tc_narrow_clip(wide_gap, TC_Q_CALIBRATION, INT32_MAX);
            for (int i = 0; i < 3; i++) {
                const int64_t sum =
                    tc_widen(reading[i], TC_Q_CALIBRATION) + tc_wide(direction[i], gap);
                reading[i] = tc_narrow_clip(sum, TC_Q_CALIBRATION, INT32_MAX);
            }
        }
    }
}

static bool is_at_most_one(unsigned axes) {
    return (axes & (axes - 1U)) == 0U;
}

/* The index of the one axis in a set: its bit is 1, 2 or 4. */
static unsigned only_axis(unsigned axes) {
    return axes >> 1;
}

static TC_NOINLINE void replace_failed(tc_virtual_imu *model, tc_imu_reading *reading,
                                       uint16_t failed, const tc_estimator_settings *settings) {
    const unsigned gyro_axes = failed & TC_IMU_GYRO;
    const int32_t down = model->touching ? -TC_GRAVITY_Q22 : model->force[2] - model->thrust;
    replace_axes(reading->gyro, model->rates, gyro_axes, settings);
    replace_axes(reading->accelerometer, (const int32_t[3]){model->force[0], model->force[1], down},
                 failed >> TC_IMU_ACCELEROMETER_BIT, settings);
    model->unaided_time =
        gyro_axes == 0U ? 0 : tc_min(model->unaided_time + settings->tick, MAX_UNAIDED_TIME);
    model->gyro_outage_time =
        is_at_most_one(gyro_axes)
            ? 0
            : tc_min(model->gyro_outage_time + settings->tick, MAX_GYRO_OUTAGE);
}

/* One tick of a rate and its disturbance. The sums are in TC_Q_COARSE_RATE, where they fit. On a
 * failed axis the reading is the model's own, so the error is zero and the model runs free. */
TC_INLINE void observe_rate(tc_virtual_imu *model, const tc_imu_reading *reading, int axis) {
    const tc_virtual_imu_settings *gains = &model->settings;
    const int shift = TC_Q_RATE - TC_Q_COARSE_RATE;
    const int32_t scale = TC_ONE(shift);
    const int32_t error = (reading->gyro[axis] >> shift) - (model->rates[axis] >> shift);
    const int32_t disturbance =
        model->disturbance[axis] + tc_multiply_high(error, gains->disturbance_share) * scale;
    model->disturbance[axis] = tc_clip(disturbance, MAX_DISTURBANCE);

    /* With the torque in this format, tc_multiply_high() by a rate gives a coarse rate. */
    const int32_t torque_scale = TC_ONE(TC_Q_FINE_SHARE - shift - TC_Q_TORQUE);
    const int32_t gained =
        tc_multiply_high(error, gains->rate_share) +
        tc_multiply_high(torque_scale * model->torque[axis], gains->full_torque_step[axis]);
    const int32_t coasted = (model->rates[axis] + model->disturbance[axis] + scale / 2) >> shift;
    model->rates[axis] = scale * tc_clip(coasted + gained, MAX_RATE / scale);
}

/* Forces change slowly, so the axes take turns. */
TC_INLINE void observe_force(tc_virtual_imu *model, const tc_imu_reading *reading) {
    const int32_t scale = TC_ONE(TC_Q_ACCELERATION - Q_COARSE_FORCE);
    const int axis = model->force_axis < 2 ? model->force_axis + 1 : 0;
    model->force_axis = (int16_t)axis;
    const int32_t measured =
        reading->accelerometer[axis] / scale + (axis == 2 ? model->thrust / scale : 0);
    const int32_t step =
        tc_multiply_high(measured - model->force[axis] / scale, model->settings.force_share);
    model->force[axis] = tc_clip(model->force[axis] + scale * step, MAX_FORCE);
}

void tc_virtual_imu_step(tc_virtual_imu *model, tc_imu_reading *reading, uint16_t failed,
                         const tc_estimator_settings *settings) {
    if (TC_UNLIKELY(failed != 0U) && model->flying) {
        replace_failed(model, reading, failed, settings);
    } else {
        model->unaided_time = model->gyro_outage_time = 0;
    }
    if (!model->flying) {
        for (int i = 0; i < 3; i++) {
            model->rates[i] = model->disturbance[i] = model->force[i] = 0;
        }
        return;
    }
    TC_UNROLL
    for (int axis = 0; axis < 3; axis++) {
        observe_rate(model, reading, axis);
    }
    observe_force(model, reading);
}

/* The turn about the failed axes, in TC_Q_ANGLE, that would make the expected direction of the
 * field agree with the measured one. A turn about the field itself cannot be seen. So a single axis
 * that lies near the field shows only part of its turn, which is scaled up, to twice at most. */
static void find_attitude_error(int32_t error[3], const int32_t measured[3],
                                const int32_t expected[3], unsigned gyro_axes,
                                const tc_estimator_settings *settings) {
    tc_saturations ignored = {0};
    tc_cross(error, measured, expected, 2 * TC_Q_UNIT - TC_Q_ANGLE, &ignored);
    int32_t about_failed[3] = {0, 0, 0};
    replace_axes(about_failed, error, gyro_axes, settings);
    int32_t visible_share = TC_ONE(TC_Q_CALIBRATION);
    if (is_at_most_one(gyro_axes)) {
        int32_t direction[3];
        sensor_axis(direction, (int)only_axis(gyro_axes), settings);
        const int32_t cosine = tc_round(tc_dot(direction, expected), TC_Q_UNIT);
        const int32_t sine_squared =
            TC_ONE(TC_Q_CALIBRATION) - tc_round(tc_square(cosine), TC_Q_CALIBRATION);
        visible_share = tc_max(sine_squared, TC_RATIO(1, 2, TC_Q_CALIBRATION));
    }
    for (int i = 0; i < 3; i++) {
        error[i] = tc_divide(about_failed[i], visible_share, TC_Q_CALIBRATION, &ignored);
    }
}

void tc_virtual_imu_take_compass(tc_virtual_imu *model, tc_estimate *estimate,
                                 const int32_t field[3], uint16_t failed,
                                 const tc_estimator_settings *settings) {
    tc_saturations ignored = {0};
    int32_t body[3], measured[3], expected[3], error[3], sweep[3];
    tc_rotate_back(body, &estimate->rotation, model->field, &ignored);
    const int32_t strength = tc_direction(expected, body);
    /* A field whose strength is a quarter off is disturbed. */
    if (tc_abs(tc_direction(measured, field) - strength) >= strength / 4) {
        return;
    }
    /* The vehicle has turned since the sample was taken, so the expected field is turned back. */
    tc_cross(sweep, estimate->rates, expected, TC_Q_UNIT, &ignored);
    for (int i = 0; i < 3; i++) {
        expected[i] +=
            tc_round(tc_wide(sweep[i], COMPASS_DELAY), TC_Q_RATE + TC_Q_CLOCK - TC_Q_UNIT);
    }
    find_attitude_error(error, measured, expected, failed & TC_IMU_GYRO, settings);

    /* A triple pole p needs the gains 3 p on the angle, 3 p^2 on the rate and p^3 on the
     * disturbance, each times the interval. `step` is the error times p and the interval. */
    const int32_t share = COMPASS_POLE * tc_min(model->unaided_time, MAX_COMPASS_INTERVAL);
    model->unaided_time = 0;
    int32_t turn[3];
    for (int i = 0; i < 3; i++) {
        const int32_t step =
            tc_round(tc_wide(tc_clip(error[i], MAX_COMPASS_ERROR), share), TC_Q_CLOCK);
        turn[i] = 3 * TC_ONE(TC_Q_UNIT - TC_Q_ANGLE) * step;
        const int32_t rate =
            model->rates[i] + 3 * COMPASS_POLE * (step / TC_ONE(TC_Q_ANGLE - TC_Q_RATE));
        model->rates[i] = tc_clip(rate, MAX_RATE);
        model->disturbance[i] +=
            tc_round(tc_wide(step, COMPASS_POLE * COMPASS_POLE * settings->tick),
                     TC_Q_ANGLE + TC_Q_CLOCK - TC_Q_RATE);
    }
    tc_quaternion_turn(estimate->attitude, turn);
}

void tc_virtual_imu_correct(tc_virtual_imu *model, const tc_estimate *estimate,
                            const int32_t turn[3], const int32_t velocity[3], uint16_t failed) {
    tc_saturations ignored = {0};
    int32_t change[3];
    /* The learned field turns with the attitude, or the compass would undo the correction. */
    if ((failed & TC_IMU_GYRO) != 0U) {
        tc_cross(change, turn, model->field, TC_Q_KALMAN, &ignored);
        for (int i = 0; i < 3; i++) {
            model->field[i] = tc_narrow_clip((int64_t)model->field[i] + change[i], 0, MAX_FIELD);
        }
    }
    /* Adds the force that would have made up the velocity in half a second. An axis that still
     * works soon learns its true force again. */
    if ((failed & TC_IMU_ACCELEROMETER) != 0U) {
        const int32_t half_second = TC_RATIO(1, 2, TC_Q_KALMAN - TC_Q_ACCELERATION);
        tc_rotate_back(change, &estimate->rotation, velocity, &ignored);
        for (int i = 0; i < 3; i++) {
            model->force[i] = tc_clip(model->force[i] + change[i] / half_second, MAX_FORCE);
        }
    }
}

bool tc_virtual_imu_knows_heading(const tc_virtual_imu *model) {
    return model->unaided_time < MAX_UNAIDED_TIME;
}

bool tc_virtual_imu_knows_tilt(const tc_virtual_imu *model, const tc_estimate *estimate,
                               uint16_t failed, const tc_estimator_settings *settings) {
    const unsigned gyro_axes = failed & TC_IMU_GYRO;
    if (!model->flying) {
        return false;
    }
    /* The gyro's vertical axis has little to do with the tilt, and so needs no compass. */
    if (is_at_most_one(gyro_axes)) {
        return tc_virtual_imu_knows_heading(model) ||
               tc_abs(settings->gyro.matrix[2][only_axis(gyro_axes)]) > NEARLY_VERTICAL;
    }
    /* With more of the gyro out, a turn about the field goes unseen. The attitude is given up
     * before the vehicle can fly far on a wrong one, and sooner if it seems to be overturning. */
    return tc_virtual_imu_knows_heading(model) && model->gyro_outage_time < MAX_GYRO_OUTAGE &&
           (model->gyro_outage_time < MAX_UNAIDED_TIME ||
            estimate->rotation.rows[2][2] > OVERTURNING);
}
