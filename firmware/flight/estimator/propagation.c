/* How the errors of the inertial solution grow, and how they are taken out of it again. With R the
 * attitude and f the specific force in the world frame, the errors obey:
 *
 *     attitude' = -R gyro_bias
 *     velocity' = attitude x f - R accelerometer_bias
 *     position' = velocity */
#include "flight/estimator/filter.h"
#include "math/quaternion.h"

#define UNIT TC_ONE(TC_Q_KALMAN)
#define MAX_INTERVAL TC_MILLISECONDS(500)
#define MAX_VELOCITY_CHANGE TC_WHOLE(100, TC_Q_VELOCITY) /* so that it fits TC_Q_KALMAN */

/* The gyro's errors of scale and alignment, as a noise density for each rad/s of rate. */
#define SCALE_ERROR TC_MILLI(4, TC_Q_KALMAN)
/* Noise densities, in rad/s and m/s^2 per sqrt(Hz), of an IMU that is clipping. */
#define CLIPPED_GYRO_NOISE TC_MILLI(20, TC_Q_KALMAN)
#define CLIPPED_ACCELEROMETER_NOISE TC_WHOLE(2, TC_Q_KALMAN)
#define CLIPPING_REPORT_TIME TC_MILLISECONDS(1000)
/* Those of the virtual IMU. Its gyro is far better with one axis out and the compass to aid it. */
#define AIDED_VIRTUAL_GYRO_NOISE TC_MILLI(20, TC_Q_KALMAN)
#define VIRTUAL_GYRO_NOISE TC_MILLI(300, TC_Q_KALMAN)
#define VIRTUAL_ACCELEROMETER_NOISE TC_WHOLE(1, TC_Q_KALMAN)
#define MAX_COMPASS_GAP TC_MILLISECONDS(100)
/* The virtual IMU bridges a shorter fault with no error to speak of. */
#define HARMLESS_FAULT_TIME TC_MILLISECONDS(20)
/* The standard deviations, in rad and m/s, that inflating the covariance adds. */
#define INFLATION_ATTITUDE TC_MILLI(50, TC_Q_KALMAN)
#define INFLATION_VELOCITY TC_WHOLE(1, TC_Q_KALMAN)
/* Random walks, in rad and m per sqrt(s). */
#define DECLINATION_DRIFT TC_MILLI(2, TC_Q_KALMAN)
#define BAROMETER_DRIFT TC_MILLI(30, TC_Q_KALMAN)

#define MAX_GYRO_BIAS TC_MILLI(400, TC_Q_RATE)
#define MAX_ACCELEROMETER_BIAS TC_WHOLE(2, TC_Q_ACCELERATION)
/* Whatever a correction has beyond this is published at once. */
#define MAX_POSITION_LAG TC_MILLI(100, TC_Q_POSITION)
#define MAX_POSITION ((int64_t)32000 << TC_Q_FINE_POSITION) /* so that it fits TC_Q_POSITION */

/* 1/s: how fast the published estimate follows a correction. Those from motion capture are small
 * and frequent, and so need less smoothing. */
enum { SMOOTHING_POLE = 8, MOCAP_SMOOTHING_POLE = 40 };
/* The errors before the attitude are all random walks. */
enum { BIAS_COUNT = TC_ERROR_ATTITUDE };
/* The prediction's rows come in groups of three axes, followed by one row for a bias. */
enum { POSITION_ROWS, VELOCITY_BY_TILT_ROWS, VELOCITY_BY_BIAS_ROWS, ATTITUDE_ROWS };
/* Within 8: a noise density times a duration, which is small and so needs the extra bits. */
enum { Q_DENSITY_TIME = 28 };

/* The variance that white noise of a density adds in a duration, both in TC_Q_KALMAN. */
static int64_t noise_variance(int32_t density, int32_t duration) {
    const int32_t product = tc_round(tc_wide(density, duration), 2 * TC_Q_KALMAN - Q_DENSITY_TIME);
    return tc_wide(density, product) >> (TC_Q_KALMAN + Q_DENSITY_TIME - TC_Q_VARIANCE);
}

/* The integral of specific force over the last `age`, in the world frame and in TC_Q_KALMAN. It is
 * the change of velocity less what gravity gave. */
static void force_since(int32_t force[3], const tc_inertial *inertial, int32_t age) {
    tc_inertial_change change;
    tc_inertial_since(&change, inertial, age);
    for (int i = 0; i < 3; i++) {
        force[i] =
            TC_ONE(TC_Q_KALMAN - TC_Q_VELOCITY) * tc_clip(change.velocity[i], MAX_VELOCITY_CHANGE);
    }
    force[2] -=
        tc_round(tc_wide(TC_GRAVITY_Q22, age), TC_Q_ACCELERATION + TC_Q_CLOCK - TC_Q_KALMAN);
}

static void add_virtual_imu_noise(tc_imu_interval *interval, const tc_estimator *estimator) {
    const uint16_t axes = tc_estimator_virtual_axes(estimator);
    const tc_virtual_imu *model = &estimator->virtual_imu;
    if ((axes & TC_IMU_GYRO) != 0U) {
        /* A vehicle that flies on with its heading lost lacks only the vertical axis, which hardly
         * affects the tilt. So the lower noise holds then too. */
        const bool aided = model->gyro_outage_time == 0 && (model->unaided_time < MAX_COMPASS_GAP ||
                                                            !tc_virtual_imu_knows_heading(model));
        const int32_t density = aided ? AIDED_VIRTUAL_GYRO_NOISE : VIRTUAL_GYRO_NOISE;
        interval->attitude_noise += noise_variance(density, interval->duration);
    }
    if ((axes & TC_IMU_ACCELEROMETER) != 0U) {
        interval->velocity_noise += noise_variance(VIRTUAL_ACCELEROMETER_NOISE, interval->duration);
    }
}

static void find_process_noise(tc_imu_interval *interval, const tc_estimator *estimator) {
    const tc_estimator_settings *settings = &estimator->settings;
    const int32_t rate = tc_rate_bound(estimator->imu.mean.gyro);
    const bool clipped = estimator->imu.clipped;
    interval->attitude_noise =
        noise_variance(clipped ? CLIPPED_GYRO_NOISE : settings->gyro_noise, interval->duration) +
        noise_variance(tc_round(tc_wide(rate, SCALE_ERROR), TC_Q_COARSE_RATE), interval->duration);
    interval->velocity_noise = noise_variance(
        clipped ? CLIPPED_ACCELEROMETER_NOISE : settings->accelerometer_noise, interval->duration);
    if (estimator->imu.sample_age > HARMLESS_FAULT_TIME ||
        estimator->imu.longest_repeat > HARMLESS_FAULT_TIME) {
        add_virtual_imu_noise(interval, estimator);
    } else if (estimator->gyro_recovery_timer > 0) {
        /* The gyro is back, but the gates must stay wide for the large corrections to come. */
        interval->attitude_noise += noise_variance(VIRTUAL_GYRO_NOISE, interval->duration);
    }
    if (estimator->inflate_covariance) {
        interval->attitude_noise += tc_square(INFLATION_ATTITUDE);
        interval->velocity_noise += tc_square(INFLATION_VELOCITY);
    }
}

static int32_t epoch_age(const tc_estimator *estimator) {
    return tc_clamp(tc_estimator_age(estimator, estimator->epoch), 0, MAX_INTERVAL);
}

void tc_estimator_begin_epoch(tc_estimator *estimator) {
    tc_imu_interval *interval = &estimator->interval;
    tc_inertial *inertial = &estimator->inertial;
    const int32_t age = epoch_age(estimator);
    estimator->epoch = estimator->now;
    interval->duration = age * TC_ONE(TC_Q_KALMAN - TC_Q_CLOCK);
    force_since(interval->force, inertial, age);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            const int64_t integral =
                tc_wide(inertial->rotation_sum[i][j], estimator->settings.period);
            interval->rotation[i][j] =
                (int32_t)(integral >> (TC_Q_ROTATION_SUM + TC_Q_FINE_PERIOD - TC_Q_KALMAN));
            inertial->rotation_sum[i][j] = 0;
        }
    }
    find_process_noise(interval, estimator);

    const int32_t period = estimator->settings.period / TC_ONE(TC_Q_FINE_PERIOD - TC_Q_FINE_SHARE);
    inertial->smoothing_share =
        period * (estimator->uses_mocap ? MOCAP_SMOOTHING_POLE : SMOOTHING_POLE);
    if (estimator->imu.clipped) {
        estimator->clipping_timer = CLIPPING_REPORT_TIME;
    }
    estimator->imu.clipped = false;
    estimator->inflate_covariance = false;
}

TC_INLINE int32_t weight_product(int32_t a, int32_t b) {
    return (int32_t)(tc_wide(a, b) >> TC_Q_KALMAN);
}

/* Sets the row's last two terms to one axis of attitude x force, times `factor`. The heading's term
 * is left out unless position is measured in motion: a pseudo-measurement of velocity is too rough
 * to correct the heading. */
static void add_tilt_terms(tc_kalman_row *row, const tc_estimator *estimator, int axis,
                           int32_t factor) {
    const int next = axis == 2 ? 0 : axis + 1;
    const int last = axis == 0 ? 2 : axis - 1;
    const bool with_heading = estimator->aiding.position.active && !tc_estimator_at_rest(estimator);
    const int32_t *force = estimator->interval.force;
    row->errors[2] = TC_ERROR_ATTITUDE + next;
    row->errors[3] = TC_ERROR_ATTITUDE + last;
    row->weights[2] = next == 2 && !with_heading ? 0 : weight_product(force[last], factor);
    row->weights[3] = last == 2 && !with_heading ? 0 : weight_product(force[next], -factor);
}

/* Sets the row's last three terms to one axis of -R bias, integrated over the interval. */
static void add_bias_terms(tc_kalman_row *row, const tc_imu_interval *interval, int axis,
                           int bias) {
    TC_UNROLL
    for (int k = 0; k < 3; k++) {
        row->errors[k + 1] = bias + k;
        row->weights[k + 1] = -interval->rotation[axis][k];
    }
}

static int32_t bias_drift(const tc_estimator_settings *settings, int bias) {
    if (bias < TC_ERROR_DECLINATION) {
        return bias < TC_ERROR_GYRO_BIAS ? settings->accelerometer_drift : settings->gyro_drift;
    }
    return bias == TC_ERROR_DECLINATION ? DECLINATION_DRIFT : BAROMETER_DRIFT;
}

/* The transition matrix is applied as a product of steps that each change one error. They come in
 * an order in which each reads only errors that no step has changed yet. */
void tc_estimator_predict(tc_estimator *estimator, int step) {
    const tc_imu_interval *interval = &estimator->interval;
    const int axis = step % 3;
    tc_kalman_row row;
    int target = TC_ERROR_VELOCITY + axis;
    row.weights[0] = UNIT;
    row.weights[1] = 0;
    row.errors[1] = target;
    row.noise = 0;
    switch (step / 3) {
    case POSITION_ROWS:
        /* A position that nothing measures is held, so its variance must not grow without end. */
        if (!tc_estimator_aided(estimator, axis)) {
            return;
        }
        target = TC_ERROR_POSITION + axis;
        row.weights[1] = interval->duration;
        add_tilt_terms(&row, estimator, axis, interval->duration / 2);
        break;
    case VELOCITY_BY_TILT_ROWS:
        add_tilt_terms(&row, estimator, axis, UNIT);
        break;
    case VELOCITY_BY_BIAS_ROWS:
        add_bias_terms(&row, interval, axis, TC_ERROR_ACCELEROMETER_BIAS);
        row.noise = interval->velocity_noise;
        break;
    case ATTITUDE_ROWS:
        target = TC_ERROR_ATTITUDE + axis;
        add_bias_terms(&row, interval, axis, TC_ERROR_GYRO_BIAS);
        row.noise = interval->attitude_noise;
        /* With no source of heading, the estimate's own defines north, so its error is dropped. */
        row.weights[0] = axis < 2 || estimator->aiding.heading.active ? UNIT : 0;
        break;
    default:
        /* The biases drift slowly, so they take turns, each with the noise of a whole round. */
        target = estimator->next_bias;
        estimator->next_bias = (int16_t)((target + 1) % BIAS_COUNT);
        row.errors[1] = row.errors[2] = row.errors[3] = target;
        row.weights[2] = row.weights[3] = 0;
        row.noise = BIAS_COUNT *
                    noise_variance(bias_drift(&estimator->settings, target), interval->duration);
    }
    row.errors[0] = target;
    tc_kalman_predict_row(&estimator->kalman, target, &row);
}

TC_INLINE int64_t limit_position(int64_t position) {
    if (position > MAX_POSITION) {
        return MAX_POSITION;
    }
    return position < -MAX_POSITION ? -MAX_POSITION : position;
}

/* The errors are those at the epoch. Since then the attitude's error has added to the velocity's,
 * and the velocity's to the position's. */
static void correct_motion(tc_estimator *estimator, tc_estimate *estimate) {
    const int32_t *error = estimator->kalman.error;
    const int32_t age = epoch_age(estimator);
    tc_saturations ignored = {0};
    int32_t force[3], gained[3];
    force_since(force, &estimator->inertial, age);
    tc_cross(gained, &error[TC_ERROR_ATTITUDE], force, 2 * TC_Q_KALMAN - TC_Q_VELOCITY, &ignored);
    for (int i = 0; i < 3; i++) {
        const int32_t then = tc_round(error[TC_ERROR_VELOCITY + i], TC_Q_KALMAN - TC_Q_VELOCITY);
        const int32_t now = tc_add(then, gained[i], &ignored);
        tc_inertial_correct_velocity(&estimator->inertial, estimate, i, now);

        /* By the trapezoid rule; the extra bit of shift halves the sum. */
        const int64_t change =
            tc_widen(error[TC_ERROR_POSITION + i], TC_Q_FINE_POSITION - TC_Q_KALMAN) +
            ((tc_wide(then, age) + tc_wide(now, age)) >>
             (TC_Q_VELOCITY + TC_Q_CLOCK - TC_Q_FINE_POSITION + 1));
        /* A larger lag, which a reset has left, may stay but not grow. */
        const int32_t lag = estimator->position_lag[i];
        const int32_t max_lag = tc_max(tc_abs(lag), MAX_POSITION_LAG);
        estimator->position_lag[i] =
            estimator->armed
                ? tc_narrow_clip(lag + (change >> (TC_Q_FINE_POSITION - TC_Q_POSITION)), 0, max_lag)
                : 0;
        estimator->inertial.position[i] = limit_position(estimator->inertial.position[i] + change);
    }
}

/* An error is clipped to 1 before it goes to a finer format, so that it fits. */
static void correct_biases(tc_estimator *estimator) {
    const int32_t *error = estimator->kalman.error;
    tc_inertial *inertial = &estimator->inertial;
    for (int i = 0; i < 3; i++) {
        const int32_t gyro =
            inertial->gyro_bias[i] +
            TC_ONE(TC_Q_RATE - TC_Q_KALMAN) * tc_clip(error[TC_ERROR_GYRO_BIAS + i], UNIT);
        inertial->gyro_bias[i] = tc_clip(gyro, MAX_GYRO_BIAS);
        const int32_t accelerometer =
            inertial->accelerometer_bias[i] +
            tc_round(error[TC_ERROR_ACCELEROMETER_BIAS + i], TC_Q_KALMAN - TC_Q_ACCELERATION);
        inertial->accelerometer_bias[i] = tc_clip(accelerometer, MAX_ACCELEROMETER_BIAS);
    }
    estimator->declination = tc_wrap_angle((int64_t)estimator->declination +
                                           TC_ONE(TC_Q_ANGLE - TC_Q_KALMAN) *
                                               tc_clip(error[TC_ERROR_DECLINATION], UNIT));
    tc_saturations ignored = {0};
    estimator->barometer_bias =
        tc_add(estimator->barometer_bias,
               tc_round(error[TC_ERROR_BAROMETER_BIAS], TC_Q_KALMAN - TC_Q_POSITION), &ignored);
}

void tc_estimator_correct(tc_estimator *estimator, tc_estimate *estimate) {
    int32_t *error = estimator->kalman.error;
    correct_motion(estimator, estimate);
    correct_biases(estimator);
    if (TC_UNLIKELY(tc_estimator_virtual_axes(estimator) != 0U)) {
        tc_virtual_imu_correct(&estimator->virtual_imu, estimate, &error[TC_ERROR_ATTITUDE],
                               &error[TC_ERROR_VELOCITY], estimator->imu.failed);
    }

    /* The attitude's error is in the world frame, and a quaternion is turned in the body frame. */
    tc_saturations ignored = {0};
    int32_t turn[3];
    tc_rotate_back(turn, &estimate->rotation, &error[TC_ERROR_ATTITUDE], &ignored);
    const int32_t scale = TC_ONE(TC_Q_UNIT - TC_Q_KALMAN);
    for (int i = 0; i < 3; i++) {
        turn[i] = scale * tc_clip(turn[i], TC_QUATERNION_MAX_TURN / scale);
    }
    tc_quaternion_turn(estimate->attitude, turn);
    tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        error[i] = 0;
    }
}
