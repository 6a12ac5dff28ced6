/* How the errors of the inertial solution grow. With R the attitude and f the specific force in the
 * world frame:
 *
 *     attitude' = -R gyro_bias
 *     velocity' = attitude x f - R accelerometer_bias
 *     position' = velocity */
#include "flight/airframe.h"
#include "flight/estimator/filter.h"
#include "math/quaternion.h"

#define UNIT TC_ONE(24)
#define LONGEST_SPAN TC_MILLISECONDS(500)

/* Errors of scale and alignment, taken as noise in proportion to the motion; per sqrt(Hz). */
#define SCALE_ERROR TC_RATIO(4, 1000, 24)
/* Noise densities of a clipping IMU. */
#define CLIPPED_GYRO TC_RATIO(2, 100, 24)
#define CLIPPED_ACCELEROMETER TC_RATIO(2, 1, 24)
/* Noise densities of the model: for one axis that the compass steers, for more, and for a force. */
#define STEERED_GYRO TC_RATIO(2, 100, 24)
#define MODELLED_GYRO TC_RATIO(30, 100, 24)
#define MODELLED_ACCELEROMETER TC_RATIO(1, 1, 24)
/* Deviations that an upset adds. */
#define UPSET_ATTITUDE TC_RATIO(5, 100, 24)
#define UPSET_VELOCITY TC_RATIO(1, 1, 24)
/* Random walks, per sqrt(s). */
#define DECLINATION_DRIFT TC_RATIO(2, 1000, 24)
#define BAROMETER_DRIFT TC_RATIO(3, 100, 24)

#define LARGEST_GYRO_BIAS TC_RATIO(4, 10, 25)
#define LARGEST_ACCELEROMETER_BIAS TC_RATIO(2, 1, 22)
#define LARGEST_TURN TC_RATIO(4, 10, 30)
#define LARGEST_EASED_SHIFT TC_RATIO(1, 10, 16)
#define FARTHEST ((int64_t)32000 << 27)

/* 1/s: how fast the estimate follows a correction. Motion capture's are small and frequent. */
enum { EASING = 8, MOCAP_EASING = 40 };
enum { BIAS_COUNT = TC_ERROR_ATTITUDE };

/* The variance, Q48, that white noise of a density adds in a time, both Q24. */
static int64_t spread(int32_t density, int32_t duration) {
    return tc_wide(density, tc_round(tc_wide(density, duration), 20)) >> 4;
}

/* The integral of specific force over the last `age`: world frame, m/s, Q24. */
static void force_since(int32_t force[3], const tc_inertial *inertial, int32_t age) {
    tc_inertial_change change;
    tc_inertial_since(&change, inertial, age);
    for (int i = 0; i < 3; i++) {
        force[i] = 4 * tc_clip(change.velocity[i], TC_RATIO(100, 1, 22));
    }
    force[2] -= tc_round(tc_wide(TC_GRAVITY_Q22, age), 18);
}

static void allow_for_the_model(tc_span *span, const tc_estimator *estimator) {
    const uint16_t axes = tc_estimator_modelled_axes(estimator);
    const tc_virtual_imu *model = &estimator->virtual_imu;
    if ((axes & TC_IMU_GYRO) != 0U) {
        const bool steered = model->gyroless == 0 && (model->unguided < TC_MILLISECONDS(100) ||
                                                      !tc_virtual_imu_knows_heading(model));
        span->attitude_noise += spread(steered ? STEERED_GYRO : MODELLED_GYRO, span->duration);
    }
    if ((axes & TC_IMU_ACCELEROMETER) != 0U) {
        span->velocity_noise += spread(MODELLED_ACCELEROMETER, span->duration);
    }
}

static void find_noise(tc_span *span, const tc_estimator *estimator) {
    const tc_estimator_settings *settings = &estimator->settings;
    const int32_t rate = tc_turn_rate(estimator->imu.mean.gyro);
    const bool clipped = estimator->imu.clipped;
    span->attitude_noise = spread(clipped ? CLIPPED_GYRO : settings->gyro_noise, span->duration) +
                           spread(tc_round(tc_wide(rate, SCALE_ERROR), 23), span->duration);
    span->velocity_noise =
        spread(clipped ? CLIPPED_ACCELEROMETER : settings->accelerometer_noise, span->duration);
    if (estimator->imu.silence > TC_MILLISECONDS(20) ||
        estimator->imu.longest_repeat > TC_MILLISECONDS(20)) {
        allow_for_the_model(span, estimator);
    } else if (estimator->reeling > 0) { /* the gates stay open for the corrections to come */
        span->attitude_noise += spread(MODELLED_GYRO, span->duration);
    }
    if (estimator->upset) {
        span->attitude_noise += tc_wide(UPSET_ATTITUDE, UPSET_ATTITUDE);
        span->velocity_noise += tc_wide(UPSET_VELOCITY, UPSET_VELOCITY);
    }
}

void tc_estimator_take_span(tc_estimator *estimator) {
    tc_span *span = &estimator->span;
    tc_inertial *inertial = &estimator->inertial;
    const int32_t age = tc_clamp(tc_estimator_age(estimator, estimator->epoch), 0, LONGEST_SPAN);
    estimator->epoch = estimator->now;
    span->duration = age * 16;
    force_since(span->force, inertial, age);
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            span->rotation[i][j] =
                (int32_t)(tc_wide(inertial->rotation_sum[i][j], estimator->settings.period) >> 35);
            inertial->rotation_sum[i][j] = 0;
        }
    }
    find_noise(span, estimator);
    inertial->easing =
        estimator->settings.period / 32 * (estimator->uses_mocap ? MOCAP_EASING : EASING);
    if (estimator->imu.clipped) {
        estimator->clipping = TC_MILLISECONDS(1000);
    }
    estimator->imu.clipped = false;
    estimator->upset = false;
}

/* Sets the last two terms to one axis of attitude x force. Unless position is measured, nothing
 * that is said of the velocity is true enough to teach the heading. */
static void add_tilt_terms(tc_blend *blend, const tc_estimator *estimator, int axis,
                           int32_t share) {
    const int next = axis == 2 ? 0 : axis + 1, last = axis == 0 ? 2 : axis - 1;
    const bool teaches = estimator->tracks.position.anchored && !tc_estimator_at_rest(estimator);
    const int32_t *force = estimator->span.force;
    blend->errors[2] = TC_ERROR_ATTITUDE + next;
    blend->errors[3] = TC_ERROR_ATTITUDE + last;
    blend->weights[2] = next == 2 && !teaches ? 0 : (int32_t)(tc_wide(force[last], share) >> 24);
    blend->weights[3] = last == 2 && !teaches ? 0 : (int32_t)(tc_wide(force[next], -share) >> 24);
}

static void add_bias_terms(tc_blend *blend, const tc_span *span, int axis, int bias) {
    TC_UNROLL
    for (int k = 0; k < 3; k++) {
        blend->errors[k + 1] = bias + k;
        blend->weights[k + 1] = -span->rotation[axis][k];
    }
}

static int32_t bias_drift(const tc_estimator_settings *settings, int bias) {
    if (bias < TC_ERROR_DECLINATION) {
        return bias < TC_ERROR_GYRO_BIAS ? settings->accelerometer_drift : settings->gyro_drift;
    }
    return bias == TC_ERROR_DECLINATION ? DECLINATION_DRIFT : BAROMETER_DRIFT;
}

/* The transition matrix as a product of steps that each change one error, in an order in which each
 * reads only old values. */
void tc_estimator_predict(tc_estimator *estimator, int row) {
    const tc_span *span = &estimator->span;
    const int axis = row % 3;
    tc_blend blend;
    int target = TC_ERROR_VELOCITY + axis;
    blend.weights[0] = UNIT;
    blend.weights[1] = 0;
    blend.errors[1] = target;
    blend.noise = 0;
    switch (row / 3) {
    case 0:
        if (!tc_estimator_aided(estimator, axis)) {
            return;
        }
        target = TC_ERROR_POSITION + axis;
        blend.weights[1] = span->duration;
        add_tilt_terms(&blend, estimator, axis, span->duration / 2);
        break;
    case 1:
        add_tilt_terms(&blend, estimator, axis, UNIT);
        break;
    case 2:
        add_bias_terms(&blend, span, axis, TC_ERROR_ACCELEROMETER_BIAS);
        blend.noise = span->velocity_noise;
        break;
    case 3:
        target = TC_ERROR_ATTITUDE + axis;
        add_bias_terms(&blend, span, axis, TC_ERROR_GYRO_BIAS);
        blend.noise = span->attitude_noise;
        /* With no reference, the heading is right by definition. */
        blend.weights[0] = axis < 2 || estimator->tracks.heading.anchored ? UNIT : 0;
        break;
    default: /* the biases take turns */
        target = estimator->next_bias;
        estimator->next_bias = (int16_t)((target + 1) % BIAS_COUNT);
        blend.errors[1] = blend.errors[2] = blend.errors[3] = target;
        blend.weights[2] = blend.weights[3] = 0;
        blend.noise = BIAS_COUNT * spread(bias_drift(&estimator->settings, target), span->duration);
    }
    blend.errors[0] = target;
    tc_kalman_replace(&estimator->kalman, target, &blend);
}

static void correct_motion(tc_estimator *estimator, tc_estimate *estimate) {
    const int32_t *error = estimator->kalman.error;
    const int32_t age = tc_clamp(tc_estimator_age(estimator, estimator->epoch), 0, LONGEST_SPAN);
    tc_saturations clipped = {0};
    int32_t force[3], gained[3];
    force_since(force, &estimator->inertial, age);
    tc_cross(gained, &error[TC_ERROR_ATTITUDE], force, 26, &clipped);
    for (int i = 0; i < 3; i++) {
        const int32_t velocity = tc_round(error[TC_ERROR_VELOCITY + i], 2);
        const int32_t later = tc_add(velocity, gained[i], &clipped);
        tc_inertial_correct_velocity(&estimator->inertial, estimate, i, later);
        const int64_t shift = tc_widen(error[TC_ERROR_POSITION + i], 3) +
                              ((tc_wide(velocity, age) + tc_wide(later, age)) >> 16);
        const int32_t lag = estimator->lag[i];
        const int32_t room = tc_max(tc_abs(lag), LARGEST_EASED_SHIFT);
        estimator->lag[i] = estimator->armed ? tc_narrow_clip(lag + (shift >> 11), 0, room) : 0;
        const int64_t position = estimator->inertial.position[i] + shift;
        estimator->inertial.position[i] = position > FARTHEST    ? FARTHEST
                                          : position < -FARTHEST ? -FARTHEST
                                                                 : position;
    }
}

static void correct_biases(tc_estimator *estimator) {
    const int32_t *error = estimator->kalman.error;
    tc_inertial *inertial = &estimator->inertial;
    for (int i = 0; i < 3; i++) {
        inertial->gyro_bias[i] =
            tc_clip(inertial->gyro_bias[i] + 2 * tc_clip(error[TC_ERROR_GYRO_BIAS + i], UNIT),
                    LARGEST_GYRO_BIAS);
        inertial->accelerometer_bias[i] = tc_clip(
            inertial->accelerometer_bias[i] + tc_round(error[TC_ERROR_ACCELEROMETER_BIAS + i], 2),
            LARGEST_ACCELEROMETER_BIAS);
    }
    estimator->declination = tc_wrap_angle((int64_t)estimator->declination +
                                           32 * tc_clip(error[TC_ERROR_DECLINATION], UNIT));
    tc_saturations clipped = {0};
    estimator->barometer_bias =
        tc_add(estimator->barometer_bias, tc_round(error[TC_ERROR_BAROMETER_BIAS], 8), &clipped);
}

void tc_estimator_correct(tc_estimator *estimator, tc_estimate *estimate) {
    int32_t *error = estimator->kalman.error;
    correct_motion(estimator, estimate);
    correct_biases(estimator);
    if (TC_UNLIKELY(tc_estimator_modelled_axes(estimator) != 0U)) {
        tc_virtual_imu_correct(&estimator->virtual_imu, estimate, &error[TC_ERROR_ATTITUDE],
                               &error[TC_ERROR_VELOCITY], estimator->imu.failed);
    }

    tc_saturations clipped = {0};
    int32_t turn[3];
    tc_rotate_back(turn, &estimate->rotation, &error[TC_ERROR_ATTITUDE], &clipped);
    for (int i = 0; i < 3; i++) {
        turn[i] = 64 * tc_clip(turn[i], LARGEST_TURN / 64);
    }
    tc_quaternion_turn(estimate->attitude, turn);
    tc_rotation_from_quaternion(&estimate->rotation, estimate->attitude);
    for (int i = 0; i < TC_ERROR_COUNT; i++) {
        error[i] = 0;
    }
}
