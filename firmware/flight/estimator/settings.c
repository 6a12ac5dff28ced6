#include "flight/estimator/settings.h"

#include "math/quaternion.h"

bool tc_estimator_settings_use(uint16_t index) {
    return index == TC_LOOP_RATE || (index >= TC_EST_SOURCE && index <= TC_CAL_MAG_FIELD);
}

static void read_axes(int32_t values[3], tc_setup *setup, int first, int q) {
    for (int axis = 0; axis < 3; axis++) {
        values[axis] = tc_setup_fixed(setup, first + axis, q);
    }
}

static int32_t read_in_steps(tc_setup *setup, int index, int32_t steps_per_unit) {
    const tc_real steps =
        tc_real_multiply(tc_setup_get(setup, index), tc_real_whole(steps_per_unit));
    return tc_setup_fit(setup, steps, 0, index);
}

/* Makes the matrix the mount's rotation times a symmetric matrix, whose parts are in Q29. */
static void mount(tc_calibration *calibration, tc_setup *setup, const int32_t gain[3],
                  const int32_t skew[3]) {
    int32_t euler[3], attitude[4];
    tc_rotation rotation;
    read_axes(euler, setup, TC_BOARD_MOUNT, 29);
    tc_quaternion_from_euler(attitude, euler);
    tc_rotation_from_quaternion(&rotation, attitude);
    const int32_t shape[3][3] = {
        {gain[0], skew[2], skew[1]},
        {skew[2], gain[1], skew[0]},
        {skew[1], skew[0], gain[2]},
    };
    for (int i = 0; i < 3; i++) {
        for (int j = 0; j < 3; j++) {
            calibration->matrix[i][j] = tc_round(tc_dot(rotation.rows[i], shape[j]), 30);
        }
    }
}

static void configure_filter(tc_estimator_settings *settings, tc_setup *setup) {
    settings->always_onboard = tc_setup_fixed(setup, TC_EST_SOURCE, 0) != 0;
    settings->period = tc_setup_fit(setup, setup->period, 37, TC_LOOP_RATE);
    settings->tick = tc_round(settings->period, 17);
    settings->least_spike = 4000 * settings->tick; /* 500 rad/s^2 */
    settings->gyro_noise = tc_setup_fixed(setup, TC_EST_GYRO_NOISE, 24);
    settings->gyro_drift = tc_setup_fixed(setup, TC_EST_GYRO_DRIFT, 24);
    settings->accelerometer_noise = tc_setup_fixed(setup, TC_EST_ACC_NOISE, 24);
    settings->accelerometer_drift = tc_setup_fixed(setup, TC_EST_ACC_DRIFT, 24);
    settings->barometer_noise = tc_setup_fixed(setup, TC_EST_BARO_NOISE, 24);
    settings->mocap_noise = tc_setup_fixed(setup, TC_EST_MOCAP_NOISE, 24);
    settings->barometer_delay = tc_setup_fixed(setup, TC_EST_BARO_DELAY, 20);
    settings->gps_delay = tc_setup_fixed(setup, TC_EST_GPS_DELAY, 20);
    settings->mocap_delay = tc_setup_fixed(setup, TC_EST_MOCAP_DELAY, 20);
    settings->declination = tc_setup_fixed(setup, TC_EST_DECLINATION, 29);
    settings->field = tc_setup_fixed(setup, TC_CAL_MAG_FIELD, 20);
    settings->gps_limit = read_in_steps(setup, TC_EST_GPS_LIMIT, 1000);
    settings->origin = (tc_location){
        .latitude = read_in_steps(setup, TC_EST_ORIGIN_LAT, INT32_C(10000000)),
        .longitude = read_in_steps(setup, TC_EST_ORIGIN_LON, INT32_C(10000000)),
        .altitude = read_in_steps(setup, TC_EST_ORIGIN_ALT, 1000),
    };
}

void tc_estimator_settings_configure(tc_estimator_settings *settings, tc_setup *setup, int step) {
    int32_t gain[3] = {TC_ONE(29), TC_ONE(29), TC_ONE(29)}, skew[3] = {0, 0, 0};
    switch (step) {
    case 0:
        read_axes(settings->gyro.offset, setup, TC_CAL_GYRO_OFF, 25);
        mount(&settings->gyro, setup, gain, skew);
        break;
    case 1:
        read_axes(settings->accelerometer.offset, setup, TC_CAL_ACC_OFF, 22);
        read_axes(gain, setup, TC_CAL_ACC_GAIN, 29);
        mount(&settings->accelerometer, setup, gain, skew);
        break;
    case 2:
        read_axes(settings->compass.offset, setup, TC_CAL_MAG_OFF, 20);
        read_axes(gain, setup, TC_CAL_MAG_GAIN, 29);
        read_axes(skew, setup, TC_CAL_MAG_SKEW, 29);
        mount(&settings->compass, setup, gain, skew);
        break;
    default:
        configure_filter(settings, setup);
    }
}
