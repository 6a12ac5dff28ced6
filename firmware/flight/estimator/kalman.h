/* The algebra of an error-state Kalman filter, in 32-bit integers and in pieces of a few hundred
 * instructions.
 *
 * Variances span some twenty decades, so each error has its own power of two. In TC_Q_VARIANCE,
 *
 *     covariance[i][j] = mantissa[i][j] 2^(exponent[i] + exponent[j]).
 *
 * Diagonal mantissas stay below 2^28. A covariance is at most the product of two standard
 * deviations, so every other mantissa does too. */
#ifndef TC_FLIGHT_ESTIMATOR_KALMAN_H
#define TC_FLIGHT_ESTIMATOR_KALMAN_H

#include "flight/estimator/formats.h"

/* The filter's states. Each is the truth less the estimate, and a vector takes three places. */
enum {
    TC_ERROR_ACCELEROMETER_BIAS = 0, /* m/s^2, body frame */
    TC_ERROR_GYRO_BIAS = 3,          /* rad/s, body frame */
    TC_ERROR_DECLINATION = 6,        /* rad */
    TC_ERROR_BAROMETER_BIAS = 7,     /* m */
    TC_ERROR_ATTITUDE = 8,           /* rad: a small rotation, world frame */
    TC_ERROR_HEADING = 10,           /* that rotation's part about the vertical */
    TC_ERROR_VELOCITY = 11,          /* m/s, world frame */
    TC_ERROR_POSITION = 14,          /* m, world frame */
    TC_ERROR_HEIGHT = 16,            /* the position's downward part */
    TC_ERROR_COUNT = 17
};

typedef struct {
    int32_t mantissa[TC_ERROR_COUNT][TC_ERROR_COUNT];
    int32_t exponent[TC_ERROR_COUNT];
    /* TC_Q_KALMAN: what the measurements since the last correction say that each error is. */
    int32_t error[TC_ERROR_COUNT];
    /* The last measurement's Kalman gain, times its innovation's standard deviation. It is kept
     * from the first half of the update for the second. */
    int32_t gain[TC_ERROR_COUNT];
} tc_kalman;

/* A sparse row of the transition or the measurement matrix: a weighted sum of errors, plus
 * independent noise. A measurement has only the first two terms. */
typedef struct {
    int32_t errors[4];  /* each a TC_ERROR_ */
    int32_t weights[4]; /* TC_Q_KALMAN */
    int64_t noise;      /* TC_Q_VARIANCE */
} tc_kalman_row;

/* Starts with independent errors that have these standard deviations, all above 0. */
void tc_kalman_start(tc_kalman *kalman, const int32_t deviations[TC_ERROR_COUNT]);

/* Gives the error `target` the covariances of `row`: one row of a prediction step. */
void tc_kalman_predict_row(tc_kalman *kalman, int target, const tc_kalman_row *row);

/* The same between measurements, when the errors are not zero, so the target's value is replaced
 * too. The row has two terms. */
void tc_kalman_reset_error(tc_kalman *kalman, int target, const tc_kalman_row *row);

/* The first half of fusing a measurement of `row`. The errors below `frozen` are allowed for but
 * not corrected, as in a Schmidt filter. */
void tc_kalman_update_errors(tc_kalman *kalman, const tc_kalman_row *row, int32_t residual,
                             int frozen);

/* The second half, with the same `frozen`. */
void tc_kalman_update_covariance(tc_kalman *kalman, int frozen);

/* In TC_Q_VARIANCE, and at most 2^60. */
int64_t tc_kalman_variance(const tc_kalman *kalman, int error);

#endif
