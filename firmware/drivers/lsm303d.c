/* The compass in ST's LSM303D, at 100 Hz. */
#include "drivers/sensor.h"

enum {
    STATUS_M = 0x07,
    WHO_AM_I = 0x0F,
    CTRL1 = 0x20,
    CTRL5 = 0x24,
    CTRL6 = 0x25,
    CTRL7 = 0x26,
    READ = 0x80,
    INCREMENT = 0x40,
    DATA_READY = 0x08,
    COUNT = 16777, /* 0.016 uT, Q20 */
    HERTZ = 8000000
};

static const tc_setting settings[] = {
    /* The compass reaches 100 Hz only with the accelerometer above 50 Hz, or off. Bit 3 keeps the
     * two octets of a count together. */
    {CTRL1, 0x6F, 0xFF, 0},
    {CTRL5, 0x74, 0xFC, 0},  /* high resolution, 100 Hz */
    {CTRL6, 0x20, 0x60, 0},  /* 400 uT */
    {CTRL7, 0x00, 0x07, 10}, /* continuous */
};

static bool sample(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[7]; /* status, field */
    if (!tc_device_read(&sensor->mounting->device, HERTZ, READ | INCREMENT | STATUS_M, data,
                        sizeof data) ||
        tc_device_is_silent(data, sizeof data)) {
        return false;
    }
    if ((data[0] & DATA_READY) != 0) {
        tc_sensor_to_body(sensor, data + 1, false, COUNT, input->compass);
        input->fresh |= TC_FRESH_COMPASS;
    }
    return true;
}

const tc_chip tc_lsm303d = {
    .id_address = WHO_AM_I,
    .ids = {0x49},
    .read_flag = READ,
    .hertz = HERTZ,
    .settings = settings,
    .setting_count = TC_COUNT(settings),
    .sample = sample,
};
