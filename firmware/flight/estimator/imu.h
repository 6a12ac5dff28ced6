/* The gyro and accelerometer: calibration, health, and whether the vehicle is still. */
#ifndef TC_FLIGHT_ESTIMATOR_IMU_H
#define TC_FLIGHT_ESTIMATOR_IMU_H

#include "flight/estimator/settings.h"
#include "tables/records.h"

typedef struct {
    int32_t gyro[3];          /* rad/s, Q25 */
    int32_t accelerometer[3]; /* m/s^2, Q22 */
} tc_imu_reading;

/* Sets of the sensors' own axes, a bit for each. */
enum { TC_IMU_GYRO = 7, TC_IMU_ACCELEROMETER = 7 << 3 };

typedef struct {
    tc_imu_reading raw, calibrated; /* the last sample */
    int32_t silence;                /* s, Q20, since it came */
    int32_t repeats[6];             /* s, Q20, for which each axis has not changed */
    int32_t longest_repeat;

    /* A spike is far from the last sound sample of a gyro's axis, and does not last. */
    int32_t sound[3];  /* rad/s, Q25, during a streak */
    int16_t streak[3]; /* samples in a row that were far from `sound` and near each other */
    int32_t roughness; /* rad/s, Q23: what vibration has added to the least spike */
    bool wary;         /* a streak or a repeat is under way */
    uint16_t failed;   /* the axes whose last sample is not to be believed */
    bool heard;
    bool clipped; /* since the filter last cleared this */

    /* Vibration is averaged out over blocks of about 0.1 s. */
    tc_imu_reading sum; /* of this block's readings, each divided by 1024 */
    int32_t count;
    tc_imu_reading mean;   /* of the last block */
    tc_imu_reading steady; /* the mean of the still blocks */
    int32_t still_blocks;  /* how many in a row have agreed */
} tc_imu;

/* Every tick. Without a fresh sample, the last one stands. */
void tc_imu_sense(tc_imu *imu, const tc_estimator_settings *settings, const tc_flight_input *input);

/* Ends the block if it is long enough, and says whether it did. */
bool tc_imu_end_block(tc_imu *imu, const tc_estimator_settings *settings);

/* Whether the readings have been steady for 0.8 s or more. */
bool tc_imu_is_still(const tc_imu *imu);

/* An upper bound on the length of body rates in Q25. It is in rad/s, Q23. */
TC_INLINE int32_t tc_turn_rate(const int32_t rates[3]) {
    return tc_abs(rates[0]) / 4 + tc_abs(rates[1]) / 4 + tc_abs(rates[2]) / 4;
}

/* TC_ESTIMATOR_FAULT_ bits for a stale or stuck IMU. Its driver needs 90 ms to restart one. */
TC_INLINE uint16_t tc_imu_faults(const tc_imu *imu) {
    if (!imu->heard || imu->silence > TC_MILLISECONDS(100)) {
        return TC_ESTIMATOR_FAULT_IMU_STALE;
    }
    return imu->longest_repeat > TC_MILLISECONDS(100) ? TC_ESTIMATOR_FAULT_IMU_STUCK : 0U;
}

#endif
