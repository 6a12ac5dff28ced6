#include "flight/estimator/imu.h"

/* Just inside the +-2000 deg/s and +-16 g that the drivers set. */
#define GYRO_RANGE TC_RATIO(34, 1, 25)
#define ACCELEROMETER_RANGE TC_RATIO(152, 1, 22)

#define STILL_RATE TC_RATIO(2, 100, 25)
#define STILL_FORCE TC_RATIO(25, 100, 22)
#define LARGEST_BIAS TC_RATIO(35, 100, 25)

/* Sooner than these, a law hardly notices a reading that stands still. */
#define SUSPECT_REPEAT TC_MILLISECONDS(4)
#define SUSPECT_SILENCE TC_MILLISECONDS(8)

enum { STILL_BLOCKS = 8, SUM_SHIFT = 10, REAL_STREAK = 3, USUAL_STEPS = 8 };

TC_INLINE int32_t longer(int32_t duration, int32_t tick) {
    return tc_min(duration + tick, TC_MILLISECONDS(1000));
}

TC_INLINE bool beyond(const int32_t v[3], int32_t range) {
    return v[0] > range || v[0] < -range || v[1] > range || v[1] < -range || v[2] > range ||
           v[2] < -range;
}

TC_INLINE bool is_far(int32_t a, int32_t b, int32_t limit) {
    return tc_exceeds((a >> 2) - (b >> 2), limit);
}

static bool is_spike(tc_imu *imu, int axis, int32_t sample, int32_t limit) {
    const int32_t last = imu->raw.gyro[axis];
    int16_t *streak = &imu->streak[axis];
    imu->sound[axis] = *streak == 0 ? last : imu->sound[axis];
    const int length = is_far(sample, last, limit) ? 1 : *streak + 1;
    const bool spike = is_far(sample, imu->sound[axis], limit) && length < REAL_STREAK;
    *streak = (int16_t)(spike ? length : 0);
    return spike;
}

/* Noise moves every axis of a working sensor. */
static TC_NOINLINE void screen(tc_imu *imu, const tc_flight_input *input, int32_t limit,
                               bool real) {
    unsigned failed = 0;
    imu->longest_repeat = 0;
    for (int i = 0; i < 6; i++) {
        const bool same = i < 3 ? input->gyro[i] == imu->raw.gyro[i]
                                : input->accelerometer[i - 3] == imu->raw.accelerometer[i - 3];
        imu->repeats[i] = same && real ? longer(imu->repeats[i], imu->silence) : 0;
        imu->longest_repeat = tc_max(imu->longest_repeat, imu->repeats[i]);
        failed |= imu->repeats[i] >= SUSPECT_REPEAT ? 1U << i : 0U;
    }
    for (int i = 0; i < 3; i++) {
        failed |= is_spike(imu, i, input->gyro[i], limit) ? 1U << i : 0U;
    }
    imu->failed = (uint16_t)failed;
    imu->wary = imu->failed != 0U || imu->longest_repeat != 0;
}

/* rad/s, Q23, since the last sample. */
TC_INLINE int32_t largest_step(const tc_imu *imu, const int32_t gyro[3]) {
    int32_t largest = 0;
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        const int32_t step = (gyro[i] >> 2) - (imu->raw.gyro[i] >> 2);
        largest = tc_max(largest, step < 0 ? -step : step);
    }
    return largest;
}

/* Settles at USUAL_STEPS of the step that a third of the samples exceed, which spikes hardly move.
 * A limit that only the peaks of a vibration passed would cut those off, and so bias the gyro. */
TC_INLINE void follow_vibration(tc_imu *imu, int32_t step, int32_t least_spike) {
    const int32_t roughness = imu->roughness;
    imu->roughness = step > roughness / USUAL_STEPS
                         ? tc_min(roughness + (roughness >> 4) + (least_spike >> 6), TC_ONE(28))
                         : roughness - (roughness >> 5);
}

TC_INLINE bool repeats_an_axis(const tc_imu *imu, const tc_flight_input *input) {
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        if (input->gyro[i] == imu->raw.gyro[i] ||
            input->accelerometer[i] == imu->raw.accelerometer[i]) {
            return true;
        }
    }
    return false;
}

TC_INLINE void take(tc_imu *imu, const tc_estimator_settings *settings,
                    const tc_flight_input *input) {
    const bool real = (input->fresh & TC_FRESH_SIMULATED) == 0;
    const int32_t limit = settings->least_spike + imu->roughness;
    const int32_t step = largest_step(imu, input->gyro);
    if (TC_UNLIKELY(imu->wary || step > limit || repeats_an_axis(imu, input))) {
        screen(imu, input, limit, real);
    }
    follow_vibration(imu, step, settings->least_spike);
    imu->silence = 0;
    imu->heard = true;
    if (beyond(input->gyro, GYRO_RANGE) || beyond(input->accelerometer, ACCELEROMETER_RANGE)) {
        imu->clipped = true;
    }
    tc_copy(imu->raw.gyro, input->gyro, 3);
    tc_copy(imu->raw.accelerometer, input->accelerometer, 3);
    if (real) {
        tc_calibrate(imu->calibrated.gyro, &settings->gyro, input->gyro);
        tc_calibrate(imu->calibrated.accelerometer, &settings->accelerometer, input->accelerometer);
    } else {
        imu->calibrated = imu->raw;
    }
}

void tc_imu_sense(tc_imu *imu, const tc_estimator_settings *settings,
                  const tc_flight_input *input) {
    imu->silence = longer(imu->silence, settings->tick);
    if ((input->fresh & TC_FRESH_IMU) != 0) {
        take(imu, settings, input);
    } else if (imu->silence > SUSPECT_SILENCE) {
        imu->failed = TC_IMU_GYRO | TC_IMU_ACCELEROMETER;
        imu->wary = true;
    }
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        imu->sum.gyro[i] += imu->calibrated.gyro[i] >> SUM_SHIFT;
        imu->sum.accelerometer[i] += imu->calibrated.accelerometer[i] >> SUM_SHIFT;
    }
    imu->count++;
}

/* Takes a block's mean and clears its sum. Returns whether the mean is near the steady value. */
static bool average(int32_t mean[3], int32_t sum[3], int32_t count, const int32_t steady[3],
                    int32_t tolerance) {
    bool near = true;
    for (int i = 0; i < 3; i++) {
        mean[i] = sum[i] / count * TC_ONE(SUM_SHIFT);
        sum[i] = 0;
        near = near && tc_abs((mean[i] >> 1) - (steady[i] >> 1)) <= tolerance / 2;
    }
    return near;
}

bool tc_imu_end_block(tc_imu *imu, const tc_estimator_settings *settings) {
    if (imu->count * settings->tick < TC_MILLISECONDS(95)) {
        return false;
    }
    tc_imu_reading *mean = &imu->mean, *steady = &imu->steady;
    const bool same_rate = average(mean->gyro, imu->sum.gyro, imu->count, steady->gyro, STILL_RATE);
    const bool same_force = average(mean->accelerometer, imu->sum.accelerometer, imu->count,
                                    steady->accelerometer, STILL_FORCE);
    imu->count = 0;
    if (!same_rate || !same_force || beyond(mean->gyro, LARGEST_BIAS) || tc_imu_faults(imu) != 0U) {
        *steady = *mean;
        imu->still_blocks = 0;
        return true;
    }
    imu->still_blocks = tc_min(imu->still_blocks + 1, STILL_BLOCKS);
    for (int i = 0; i < 3; i++) {
        steady->gyro[i] += (mean->gyro[i] - steady->gyro[i]) / imu->still_blocks;
        steady->accelerometer[i] +=
            (mean->accelerometer[i] - steady->accelerometer[i]) / imu->still_blocks;
    }
    return true;
}

bool tc_imu_is_still(const tc_imu *imu) {
    return imu->still_blocks == STILL_BLOCKS;
}
