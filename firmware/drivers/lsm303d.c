/* ST's LSM303D: a compass at 100 Hz, and an accelerometer at 1600 Hz. */
#include "drivers/sensor.h"

enum {
    HIDDEN_ACCESS = 0x02,
    HIDDEN_INTERFACE = 0x15,
    STATUS_M = 0x07,
    WHO_AM_I = 0x0F,
    CTRL1 = 0x20,
    CTRL2 = 0x21,
    CTRL5 = 0x24,
    CTRL6 = 0x25,
    CTRL7 = 0x26,
    STATUS_A = 0x27,
    READ = 0x80,
    INCREMENT = 0x40,
    DATA_READY = 0x08,
    FIELD_COUNT = TC_MILLI(16, TC_Q_MAGNETIC_FIELD),
    FORCE_COUNT = TC_ACCELEROMETER_COUNT(732, 1000000),
    HERTZ = 8000000
};

static const tc_setting settings[] = {
    {CTRL1, 0xAF, 0xFF, 0},  /* 1600 Hz, and the two bytes of a count kept together */
    {CTRL2, 0x60, 0xF8, 0},  /* 16 g, behind 194 Hz */
    {CTRL5, 0x74, 0xFC, 0},  /* high resolution, 100 Hz */
    {CTRL6, 0x20, 0x60, 0},  /* 400 uT */
    {CTRL7, 0x00, 0x07, 10}, /* continuous */
};

/* While it is not selected, the chip takes its neighbours' SPI traffic for I2C. The datasheet has
 * no cure; these are the undocumented bits that PX4 and ArduPilot change. */
static void disable_i2c(tc_sensor *sensor) {
    tc_sensor_change_bits(sensor, HIDDEN_ACCESS, 0, 0x10);
    tc_sensor_change_bits(sensor, HIDDEN_ACCESS, 0x08, 0);
    tc_sensor_change_bits(sensor, HIDDEN_INTERFACE, 0, 0x80);
    tc_sensor_change_bits(sensor, HIDDEN_ACCESS, 0x18, 0);
}

static bool read_sample(const tc_sensor *sensor, uint8_t status_address, uint8_t data[7]) {
    return tc_device_read(&sensor->mounting->device, HERTZ, READ | INCREMENT | status_address, data,
                          7) &&
           !tc_device_is_silent(data, 7);
}

static bool sample_accelerometer(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[7]; /* status, force */
    if (!read_sample(sensor, STATUS_A, data)) {
        return false;
    }
    tc_sensor_to_body(sensor, data + 1, false, FORCE_COUNT, input->accelerometer);
    return true;
}

static bool sample_compass(tc_sensor *sensor, tc_flight_input *input) {
    uint8_t data[7]; /* status, field */
    if (!read_sample(sensor, STATUS_M, data)) {
        return false;
    }
    const bool ready = (data[0] & DATA_READY) != 0;
    if (ready) {
        tc_sensor_to_body(sensor, data + 1, false, FIELD_COUNT, input->compass);
        input->fresh |= TC_FRESH_COMPASS;
    }
    return tc_sensor_check_timeout(sensor, ready);
}

#define LSM303D(function)                                                                          \
    {.id_address = WHO_AM_I,                                                                       \
     .ids = {0x49},                                                                                \
     .read_flag = READ,                                                                            \
     .hertz = HERTZ,                                                                               \
     .settings = settings,                                                                         \
     .setting_count = TC_COUNT(settings),                                                          \
     .sample = (function),                                                                         \
     .prepare = disable_i2c}

/* Either may set the whole chip up, at any time: that does not disturb the other. */
const tc_chip tc_lsm303d_compass = LSM303D(sample_compass);
const tc_chip tc_lsm303d_accelerometer = LSM303D(sample_accelerometer);
