/* Strapdown integration of the IMU, with a short memory for late measurements. */
#ifndef TC_FLIGHT_ESTIMATOR_INERTIAL_H
#define TC_FLIGHT_ESTIMATOR_INERTIAL_H

#include "flight/estimator/estimate.h"
#include "flight/estimator/imu.h"

enum { TC_INERTIAL_MEMORY = 32 };

/* Running totals of what the IMU alone has added. They wrap, and corrections leave them alone, so
 * the present estimate less a difference of totals is the best estimate of the past. */
typedef struct {
    uint32_t velocity[3]; /* m/s, Q22, world frame */
    uint32_t heading;     /* rad, Q24, about the vertical */
} tc_inertial_totals;

typedef struct {
    int32_t velocity[3]; /* m/s, Q22, world frame */
    int32_t heading;     /* rad, Q24 */
} tc_inertial_change;

typedef struct {
    int32_t gyro_bias[3];          /* rad/s, Q25 */
    int32_t accelerometer_bias[3]; /* m/s^2, Q22 */
    int64_t position[3];           /* m, Q27, world frame */
    int32_t velocity_lag[3];       /* m/s, Q22: corrections that the estimate has yet to follow */
    int32_t easing;                /* Q32: the share of a lag that it follows in a tick */
    int32_t rotation_sum[3][3];    /* Q22: of every tick's rotation since the filter last took it */
    tc_inertial_totals totals;
    int32_t newest, newest_age; /* index into the memory; s, Q20 */
    int32_t spacing;            /* s, Q20, between its entries: about 20 ms */
    tc_inertial_totals memory[TC_INERTIAL_MEMORY];
} tc_inertial;

/* Moves the estimate on by one tick, all but its position, which it keeps in more bits. */
void tc_inertial_step(tc_inertial *inertial, tc_estimate *estimate, const tc_imu_reading *reading,
                      const tc_estimator_settings *settings);

/* What the IMU would read if the vehicle were at rest in its estimated attitude. */
void tc_inertial_rest(tc_imu_reading *reading, const tc_inertial *inertial,
                      const tc_estimate *estimate);

/* What the IMU has added over the last `age` s, Q20. The memory reaches back 0.6 s. */
void tc_inertial_since(tc_inertial_change *change, const tc_inertial *inertial, int32_t age);

/* The best estimate of a world axis of velocity, in m/s, Q22. */
TC_INLINE int32_t tc_inertial_velocity(const tc_inertial *inertial, const tc_estimate *estimate,
                                       int axis) {
    return estimate->velocity[axis] + inertial->velocity_lag[axis];
}

/* Adds to that velocity. The estimate follows gradually, since a controller would answer a step. */
void tc_inertial_correct_velocity(tc_inertial *inertial, tc_estimate *estimate, int axis,
                                  int64_t change);

TC_INLINE int32_t tc_wrapped_difference(uint32_t later, uint32_t earlier) {
    return (int32_t)(later - earlier);
}

#endif
