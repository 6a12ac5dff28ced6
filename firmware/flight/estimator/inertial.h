/* Strapdown integration of the IMU, with a short history for measurements that arrive late. */
#ifndef TC_FLIGHT_ESTIMATOR_INERTIAL_H
#define TC_FLIGHT_ESTIMATOR_INERTIAL_H

#include "flight/estimator/estimate.h"
#include "flight/estimator/imu.h"

enum {
    TC_INERTIAL_HISTORY = 32, /* entries; a power of two */
    /* rad, within 128: room for the fastest spin over the whole history. */
    TC_Q_HEADING_CHANGE = 24,
    /* Within 512: room for the sum of a rotation matrix over that many ticks. */
    TC_Q_ROTATION_SUM = 22
};

/* Running totals of what the IMU alone has added. They wrap, and corrections leave them alone, so
 * the present estimate less a difference of totals is the best estimate of the past. */
typedef struct {
    uint32_t velocity[3]; /* TC_Q_VELOCITY, world frame */
    uint32_t heading;     /* TC_Q_HEADING_CHANGE: the turn about the vertical */
} tc_inertial_totals;

/* The difference of two sets of totals. */
typedef struct {
    int32_t velocity[3]; /* TC_Q_VELOCITY, world frame */
    int32_t heading;     /* TC_Q_HEADING_CHANGE */
} tc_inertial_change;

typedef struct {
    int32_t gyro_bias[3];          /* TC_Q_RATE, body frame */
    int32_t accelerometer_bias[3]; /* TC_Q_ACCELERATION, body frame */
    int64_t position[3];           /* TC_Q_FINE_POSITION, world frame */
    /* TC_Q_VELOCITY: the corrections that the published velocity has yet to follow. */
    int32_t velocity_lag[3];
    int32_t smoothing_share; /* TC_Q_FINE_SHARE: how much of a lag is made up in a tick */
    /* TC_Q_ROTATION_SUM: the sum of every tick's rotation matrix since the filter's epoch. */
    int32_t rotation_sum[3][3];
    tc_inertial_totals totals;
    int32_t newest;     /* the index of the history's latest entry */
    int32_t newest_age; /* TC_Q_CLOCK */
    int32_t spacing;    /* TC_Q_CLOCK: the time between entries, about 20 ms */
    tc_inertial_totals history[TC_INERTIAL_HISTORY]; /* a ring of earlier totals */
} tc_inertial;

/* Moves the estimate on by one tick. The position is integrated in `inertial`, which has more bits
 * for it, and the caller publishes it from there. */
void tc_inertial_step(tc_inertial *inertial, tc_estimate *estimate, const tc_imu_reading *reading,
                      const tc_estimator_settings *settings);

/* What the IMU would read if the vehicle were at rest in its estimated attitude. */
void tc_inertial_reading_at_rest(tc_imu_reading *reading, const tc_inertial *inertial,
                                 const tc_estimate *estimate);

/* What the IMU has added over the last `age` (TC_Q_CLOCK). The history reaches back 0.6 s. */
void tc_inertial_since(tc_inertial_change *change, const tc_inertial *inertial, int32_t age);

/* The best estimate of velocity along a world axis, with every correction so far. */
TC_INLINE int32_t tc_inertial_velocity(const tc_inertial *inertial, const tc_estimate *estimate,
                                       int axis) {
    return estimate->velocity[axis] + inertial->velocity_lag[axis];
}

/* Adds `change` (TC_Q_VELOCITY) to that velocity. The published one follows gradually, since a
 * controller would jolt the vehicle in answer to a step. */
void tc_inertial_correct_velocity(tc_inertial *inertial, tc_estimate *estimate, int axis,
                                  int64_t change);

#endif
