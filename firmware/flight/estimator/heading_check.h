/* Catches a heading that is too far wrong for the filter to correct.
 *
 * GPS and the IMU feel the same changes of velocity, but the IMU's are turned by the error of the
 * heading. Fused anyway, the difference would be taken for tilt, and the vehicle would fly away. */
#ifndef TC_FLIGHT_ESTIMATOR_COURSE_H
#define TC_FLIGHT_ESTIMATOR_COURSE_H

#include "math/fixed.h"

/* North and east, in m/s, Q22. */
typedef struct {
    uint32_t gps[2], imu[2];              /* velocities at the last fix; the IMU's is a total */
    int32_t gps_change[2], imu_change[2]; /* over about the last second */
    int32_t misses; /* fixes in a row at which the two were askew; negative after a spike */
} tc_course;

/* Takes a fix, `elapsed` s (Q20) after the last. True if the heading must be wrong. */
bool tc_course_is_askew(tc_course *course, const uint32_t gps[2], const uint32_t imu[2],
                        int32_t elapsed);

#endif
