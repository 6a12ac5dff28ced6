/* Detects a heading that is too far wrong for the Kalman filter to correct.
 *
 * GPS and the IMU measure the same changes of velocity, but the IMU's are turned by the error of
 * the heading. If they were fused anyway, the filter would take the difference for tilt, and the
 * vehicle would fly away. */
#ifndef TC_FLIGHT_ESTIMATOR_HEADING_CHECK_H
#define TC_FLIGHT_ESTIMATOR_HEADING_CHECK_H

#include "flight/estimator/formats.h"

/* Each pair is north and east, in TC_Q_VELOCITY. */
typedef struct {
    uint32_t gps[2];       /* the velocity of the last fix */
    uint32_t imu[2];       /* the IMU's wrapping total of velocity when that fix was taken */
    int32_t gps_change[2]; /* how GPS velocity has changed over about the last second */
    int32_t imu_change[2]; /* the same by the IMU */
    /* Fixes in a row at which the two changes pointed different ways. It is negative while a spike
     * of the GPS fades from them. */
    int32_t failures;
} tc_heading_check;

/* Takes a fix that is `elapsed` (TC_Q_CLOCK) after the last. True if the heading must be wrong. */
bool tc_heading_check_fails(tc_heading_check *check, const uint32_t gps[2], const uint32_t imu[2],
                            int32_t elapsed);

#endif
