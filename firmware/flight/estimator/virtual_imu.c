#include "flight/estimator/virtual_imu.h"

#include "flight/estimator/inertial.h"
#include "math/filter.h"
#include "math/quaternion.h"

#define FASTEST TC_RATIO(30, 1, 25)
#define LARGEST_SPIN TC_RATIO(8, 1, 25)
#define LARGEST_FORCE TC_RATIO(15, 1, 22)
#define LARGEST_ERROR                                                                              \
    TC_RATIO(2, 10, 29) /* rad: a wild sample of the compass counts for no more                    \
                         */
#define LARGEST_FIELD TC_RATIO(200, 1, 20)
#define COMPASS_AGE TC_MILLISECONDS(10)
#define LONGEST_INTERVAL TC_MILLISECONDS(40)
#define LONGEST_UNGUIDED TC_MILLISECONDS(1000)
#define LONGEST_GYROLESS TC_MILLISECONDS(10000)
#define NEARLY_VERTICAL TC_RATIO(95, 100, 29)
#define OVERTURNING TC_RATIO(34, 100, 30) /* the cosine of 70 degrees */

/* rad/s: the double pole with which the gyro is followed, and the triple one for the compass. */
enum { GYRO_POLE = 20, COMPASS_POLE = 10 };

void tc_virtual_imu_configure(tc_virtual_imu_settings *settings, tc_setup *setup) {
    const tc_real lag =
        tc_real_add(tc_setup_get(setup, TC_AF_MOTOR_LAG), tc_setup_get(setup, TC_AF_DELAY));
    const tc_real pace = tc_real_multiply(tc_real_whole(GYRO_POLE), setup->period);
    for (int i = 0; i < 3; i++) {
        tc_real_to_fixed(tc_real_multiply(setup->authority[i], setup->period), 25,
                         &settings->push[i]);
    }
    settings->motor_share = tc_lag_share(lag, setup->period);
    tc_real_to_fixed(pace, 33, &settings->rate_share);
    tc_real_to_fixed(tc_real_multiply(pace, pace), 32, &settings->spin_share);
    settings->force_share = settings->rate_share / 5; /* 0.4 s, in turns of three */
}

void tc_virtual_imu_drive(tc_virtual_imu *model, const int32_t torque[3], int32_t thrust,
                          bool flying, bool touching) {
    model->flying = flying;
    model->touching = touching;
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        model->torque[i] = tc_lag(model->torque[i], torque[i], model->settings.motor_share);
    }
    model->lift = tc_lag(model->lift, tc_round(tc_wide(thrust, TC_GRAVITY_Q22), 27),
                         model->settings.motor_share);
}

/* A sensor's axis in the body frame, Q29. The gyro's calibration is the mount's rotation alone. */
static void axis_of(int32_t direction[3], int axis, const tc_estimator_settings *settings) {
    for (int i = 0; i < 3; i++) {
        direction[i] = settings->gyro.matrix[i][axis];
    }
}

static TC_NOINLINE void replace(int32_t reading[3], const int32_t expected[3], unsigned failed,
                                const tc_estimator_settings *settings) {
    if (failed == TC_IMU_GYRO) {
        tc_copy(reading, expected, 3);
        return;
    }
    for (int axis = 0; axis < 3; axis++) {
        if ((failed >> axis & 1U) != 0U) {
            int32_t direction[3];
            axis_of(direction, axis, settings);
            const int32_t gap = tc_narrow_clip(
                tc_dot(direction, expected) - tc_dot(direction, reading), 29, INT32_MAX);
            for (int i = 0; i < 3; i++) {
                reading[i] = tc_narrow_clip(tc_widen(reading[i], 29) + tc_wide(direction[i], gap),
                                            29, INT32_MAX);
            }
        }
    }
}

static bool is_one_axis(unsigned axes) {
    return (axes & (axes - 1U)) == 0U;
}

static TC_NOINLINE void virtual_imu(tc_virtual_imu *model, tc_imu_reading *reading, uint16_t failed,
                                    const tc_estimator_settings *settings) {
    const unsigned gyro = failed & TC_IMU_GYRO;
    const int32_t down = model->touching ? -TC_GRAVITY_Q22 : model->force[2] - model->lift;
    replace(reading->gyro, model->rates, gyro, settings);
    replace(reading->accelerometer, (const int32_t[3]){model->force[0], model->force[1], down},
            failed >> 3, settings);
    model->unguided = gyro == 0U ? 0 : tc_min(model->unguided + settings->tick, LONGEST_UNGUIDED);
    model->gyroless =
        is_one_axis(gyro) ? 0 : tc_min(model->gyroless + settings->tick, LONGEST_GYROLESS);
}

void tc_virtual_imu_step(tc_virtual_imu *model, tc_imu_reading *reading, uint16_t failed,
                         const tc_estimator_settings *settings) {
    const tc_virtual_imu_settings *own = &model->settings;
    if (TC_UNLIKELY(failed != 0U) && model->flying) {
        virtual_imu(model, reading, failed, settings);
    } else {
        model->unguided = model->gyroless = 0;
    }
    if (!model->flying) {
        for (int i = 0; i < 3; i++) {
            model->rates[i] = model->spin[i] = model->force[i] = 0;
        }
        return;
    }
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int32_t error = (reading->gyro[i] >> 2) - (model->rates[i] >> 2);
        const int32_t spin = model->spin[i] + tc_multiply_high(error, own->spin_share) * 4;
        model->spin[i] = tc_clip(spin, LARGEST_SPIN);
        const int32_t gained = tc_multiply_high(error, own->rate_share) +
                               tc_multiply_high(8 * model->torque[i], own->push[i]);
        model->rates[i] =
            4 * tc_clip(((model->rates[i] + model->spin[i] + 2) >> 2) + gained, FASTEST / 4);
    }
    /* Forces change slowly, so the axes take turns. */
    const int axis = model->turn = (int16_t)(model->turn < 2 ? model->turn + 1 : 0);
    const int32_t felt = reading->accelerometer[axis] / 4 + (axis == 2 ? model->lift / 4 : 0);
    const int32_t learned = tc_multiply_high(felt - model->force[axis] / 4, own->force_share);
    model->force[axis] = tc_clip(model->force[axis] + 4 * learned, LARGEST_FORCE);
}

/* The turn, rad Q29, that would bring the expected field onto the measured one. About the field
 * itself there is no telling, so a single axis that lies near it is given more weight. */
static void find_error(int32_t error[3], const int32_t measured[3], const int32_t expected[3],
                       unsigned gyro, const tc_estimator_settings *settings) {
    tc_saturations clipped = {0};
    tc_cross(error, measured, expected, 31, &clipped);
    int32_t seen[3] = {0, 0, 0};
    replace(seen, error, gyro, settings);
    int32_t across = TC_ONE(29);
    if (is_one_axis(gyro)) {
        int32_t direction[3];
        axis_of(direction, (int)(gyro >> 1), settings);
        const int32_t along = tc_round(tc_dot(direction, expected), 30);
        across = tc_max(TC_ONE(29) - tc_round(tc_wide(along, along), 29), TC_ONE(28));
    }
    for (int i = 0; i < 3; i++) {
        error[i] = tc_divide(seen[i], across, 29, &clipped);
    }
}

void tc_virtual_imu_steer(tc_virtual_imu *model, tc_estimate *estimate, const int32_t field[3],
                          uint16_t failed, const tc_estimator_settings *settings) {
    tc_saturations clipped = {0};
    int32_t body[3], measured[3], expected[3], error[3], since[3];
    tc_rotate_back(body, &estimate->rotation, model->field, &clipped);
    const int32_t strength = tc_direction(expected, body);
    if (tc_abs(tc_direction(measured, field) - strength) >= strength / 4) {
        return;
    }
    /* The vehicle has turned since the sample was taken. */
    tc_cross(since, estimate->rates, expected, 30, &clipped);
    for (int i = 0; i < 3; i++) {
        expected[i] += tc_round(tc_wide(since[i], COMPASS_AGE), 15);
    }
    find_error(error, measured, expected, failed & TC_IMU_GYRO, settings);

    const int32_t pace = COMPASS_POLE * tc_min(model->unguided, LONGEST_INTERVAL);
    model->unguided = 0;
    int32_t turn[3];
    for (int i = 0; i < 3; i++) {
        const int32_t step = tc_round(tc_wide(tc_clip(error[i], LARGEST_ERROR), pace), 20);
        turn[i] = 6 * step;
        model->rates[i] = tc_clip(model->rates[i] + 3 * COMPASS_POLE * (step / 16), FASTEST);
        model->spin[i] += tc_round(tc_wide(step, COMPASS_POLE * COMPASS_POLE * settings->tick), 24);
    }
    tc_quaternion_turn(estimate->attitude, turn);
}

void tc_virtual_imu_correct(tc_virtual_imu *model, const tc_estimate *estimate,
                            const int32_t turn[3], const int32_t velocity[3], uint16_t failed) {
    tc_saturations clipped = {0};
    int32_t change[3];
    /* The field turns with the attitude, or the compass would undo the correction. */
    if ((failed & TC_IMU_GYRO) != 0U) {
        tc_cross(change, turn, model->field, 24, &clipped);
        for (int i = 0; i < 3; i++) {
            model->field[i] =
                tc_narrow_clip((int64_t)model->field[i] + change[i], 0, LARGEST_FIELD);
        }
    }
    /* A force that would have made up the velocity in half a second. Sound axes soon forget it. */
    if ((failed & TC_IMU_ACCELEROMETER) != 0U) {
        tc_rotate_back(change, &estimate->rotation, velocity, &clipped);
        for (int i = 0; i < 3; i++) {
            model->force[i] = tc_clip(model->force[i] + change[i] / 2, LARGEST_FORCE);
        }
    }
}

bool tc_virtual_imu_knows_heading(const tc_virtual_imu *model) {
    return model->unguided < LONGEST_UNGUIDED;
}

/* A gyro's vertical axis has little to do with the tilt. With no gyro, a turn about the field goes
 * unseen, and the vehicle is given up before it can fly far on a wrong attitude. */
bool tc_virtual_imu_holds(const tc_virtual_imu *model, const tc_estimate *estimate, uint16_t failed,
                          const tc_estimator_settings *settings) {
    const unsigned gyro = failed & TC_IMU_GYRO;
    if (!model->flying) {
        return false;
    }
    if (is_one_axis(gyro)) {
        return tc_virtual_imu_knows_heading(model) ||
               tc_abs(settings->gyro.matrix[2][gyro >> 1]) > NEARLY_VERTICAL;
    }
    return tc_virtual_imu_knows_heading(model) && model->gyroless < LONGEST_GYROLESS &&
           (model->gyroless < LONGEST_UNGUIDED || estimate->rotation.rows[2][2] > OVERTURNING);
}
