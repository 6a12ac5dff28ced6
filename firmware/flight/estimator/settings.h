/* The estimator's settings, and the calibration of its sensors. */
#ifndef TC_FLIGHT_ESTIMATOR_SETTINGS_H
#define TC_FLIGHT_ESTIMATOR_SETTINGS_H

#include "flight/estimator/origin.h"
#include "laws/setup.h"
#include "math/vector.h"

/* The estimator counts time in s, Q20. Its clock wraps, so only differences mean anything. */
#define TC_MILLISECONDS(count) TC_RATIO(count, 1000, 20)

enum { TC_ESTIMATOR_SETTINGS_STEPS = 4 };

/* calibrated = matrix (raw - offset). The matrix also turns the sensor's axes into the body's. */
typedef struct {
    int32_t offset[3];    /* in the sensor's own format */
    int32_t matrix[3][3]; /* Q29 */
} tc_calibration;

typedef struct {
    tc_calibration gyro, accelerometer, compass;
    int32_t field;                  /* uT, Q20; 0 if the compass is uncalibrated */
    int32_t declination;            /* rad, Q29 */
    int32_t period;                 /* s, Q37 */
    int32_t tick;                   /* the same in s, Q20 */
    int32_t least_spike;            /* rad/s, Q23: no vehicle gains so much in a tick */
    int32_t gyro_noise, gyro_drift; /* SI, Q24 */
    int32_t accelerometer_noise, accelerometer_drift; /* SI, Q24 */
    int32_t barometer_noise, mocap_noise;             /* m, Q24 */
    int32_t barometer_delay, gps_delay, mocap_delay;  /* s, Q20 */
    int32_t gps_limit;                                /* mm */
    tc_location origin;                               /* at 0, 0 if the first fix is to be it */
    bool always_onboard;
} tc_estimator_settings;

/* Whether the settings depend on a parameter. */
bool tc_estimator_settings_use(uint16_t index);

void tc_estimator_settings_configure(tc_estimator_settings *settings, tc_setup *setup, int step);

TC_INLINE bool tc_estimator_origin_is_given(const tc_estimator_settings *settings) {
    return settings->origin.latitude != 0 || settings->origin.longitude != 0;
}

TC_INLINE void tc_calibrate(int32_t result[3], const tc_calibration *calibration,
                            const int32_t raw[3]) {
    /* Halved, no reading can overflow. The bit lost is far below any sensor's noise. */
    const int32_t centred[3] = {
        (raw[0] >> 1) - (calibration->offset[0] >> 1),
        (raw[1] >> 1) - (calibration->offset[1] >> 1),
        (raw[2] >> 1) - (calibration->offset[2] >> 1),
    };
    tc_saturations clipped = {0};
    TC_UNROLL
    for (int i = 0; i < 3; i++) {
        result[i] = tc_narrow(tc_dot(calibration->matrix[i], centred), 28, &clipped);
    }
}

#endif
