/* The algebra of a Kalman filter on the inertial solution's errors, in 32-bit integers and in
 * pieces of a few hundred instructions.
 *
 * Variances span some twenty decades, so each error has its own power of two:
 * covariance[i][j] = mantissa[i][j] 2^(exponent[i] + exponent[j]). Diagonal mantissas stay below
 * 2^28, and since a covariance is at most the product of two deviations, so does every other. */
#ifndef TC_FLIGHT_ESTIMATOR_KALMAN_H
#define TC_FLIGHT_ESTIMATOR_KALMAN_H

#include "math/fixed.h"

/* Each error is truth less estimate, in SI units, Q24. Vectors take three places. */
enum {
    TC_ERROR_ACCELEROMETER_BIAS = 0, /* body frame */
    TC_ERROR_GYRO_BIAS = 3,          /* body frame */
    TC_ERROR_DECLINATION = 6,
    TC_ERROR_BAROMETER_BIAS = 7,
    TC_ERROR_ATTITUDE = 8, /* a small rotation, world frame */
    TC_ERROR_HEADING = 10,
    TC_ERROR_VELOCITY = 11,
    TC_ERROR_POSITION = 14,
    TC_ERROR_HEIGHT = 16,
    TC_ERROR_COUNT = 17
};

typedef struct {
    int32_t mantissa[TC_ERROR_COUNT][TC_ERROR_COUNT];
    int32_t exponent[TC_ERROR_COUNT];
    int32_t error[TC_ERROR_COUNT]; /* what the measurements since the last correction say */
    int32_t gain[TC_ERROR_COUNT];  /* of the last measurement: mantissas of deviations, Q16 */
} tc_kalman;

/* A weighted sum of errors, plus independent noise. A measurement has only the first two terms. */
typedef struct {
    int32_t errors[4];
    int32_t weights[4]; /* Q24 */
    int64_t noise;      /* variance, Q48 */
} tc_blend;

/* Independent errors with these deviations, all above 0. */
void tc_kalman_start(tc_kalman *kalman, const int32_t deviations[TC_ERROR_COUNT]);

/* Makes an error's covariance that of a blend: one row of a time step. */
void tc_kalman_replace(tc_kalman *kalman, int target, const tc_blend *blend);

/* The same amid measurements, for a blend of two terms: the error's value is replaced too. */
void tc_kalman_restart(tc_kalman *kalman, int target, const tc_blend *blend);

/* The first half of a measurement whose residual is the blend: updates `error`. The first `frozen`
 * errors are allowed for but not corrected (a Schmidt filter). */
void tc_kalman_measure(tc_kalman *kalman, const tc_blend *blend, int32_t residual, int frozen);

/* The second half: updates the covariance. */
void tc_kalman_learn(tc_kalman *kalman, int frozen);

/* Q48, and at most 2^60. */
int64_t tc_kalman_variance(const tc_kalman *kalman, int error);

#endif
